-- Each perf2db view over all shards. Ids are unique within one shard only, so a profile is named
-- by shard and profile_id together. For another shard, add a catalog file and a line to each view.

CREATE OR REPLACE VIEW fleet.default.profiles AS
SELECT 'shard1' AS shard, * FROM shard1.public.profiles
UNION ALL SELECT 'shard2', * FROM shard2.public.profiles;

CREATE OR REPLACE VIEW fleet.default.labels AS
SELECT 'shard1' AS shard, * FROM shard1.public.labels
UNION ALL SELECT 'shard2', * FROM shard2.public.labels;

CREATE OR REPLACE VIEW fleet.default.merged_recordings AS
SELECT 'shard1' AS shard, * FROM shard1.public.merged_recordings
UNION ALL SELECT 'shard2', * FROM shard2.public.merged_recordings;

CREATE OR REPLACE VIEW fleet.default.events AS
SELECT 'shard1' AS shard, * FROM shard1.public.events
UNION ALL SELECT 'shard2', * FROM shard2.public.events;

CREATE OR REPLACE VIEW fleet.default.diagnostics AS
SELECT 'shard1' AS shard, * FROM shard1.public.diagnostics
UNION ALL SELECT 'shard2', * FROM shard2.public.diagnostics;

CREATE OR REPLACE VIEW fleet.default.stack_frames AS
SELECT 'shard1' AS shard, * FROM shard1.public.stack_frames
UNION ALL SELECT 'shard2', * FROM shard2.public.stack_frames;

CREATE OR REPLACE VIEW fleet.default.default_events AS
SELECT 'shard1' AS shard, * FROM shard1.public.default_events
UNION ALL SELECT 'shard2', * FROM shard2.public.default_events;

CREATE OR REPLACE VIEW fleet.default.stack_functions AS
SELECT 'shard1' AS shard, * FROM shard1.public.stack_functions
UNION ALL SELECT 'shard2', * FROM shard2.public.stack_functions;

CREATE OR REPLACE VIEW fleet.default.stack_names AS
SELECT 'shard1' AS shard, * FROM shard1.public.stack_names
UNION ALL SELECT 'shard2', * FROM shard2.public.stack_names;

CREATE OR REPLACE VIEW fleet.default.location_frames AS
SELECT 'shard1' AS shard, * FROM shard1.public.location_frames
UNION ALL SELECT 'shard2', * FROM shard2.public.location_frames;

CREATE OR REPLACE VIEW fleet.default.sample_details AS
SELECT 'shard1' AS shard, * FROM shard1.public.sample_details
UNION ALL SELECT 'shard2', * FROM shard2.public.sample_details;

CREATE OR REPLACE VIEW fleet.default.function_costs AS
SELECT 'shard1' AS shard, * FROM shard1.public.function_costs
UNION ALL SELECT 'shard2', * FROM shard2.public.function_costs;

CREATE OR REPLACE VIEW fleet.default.label_costs AS
SELECT 'shard1' AS shard, * FROM shard1.public.label_costs
UNION ALL SELECT 'shard2', * FROM shard2.public.label_costs;

CREATE OR REPLACE VIEW fleet.default.line_costs AS
SELECT 'shard1' AS shard, * FROM shard1.public.line_costs
UNION ALL SELECT 'shard2', * FROM shard2.public.line_costs;

CREATE OR REPLACE VIEW fleet.default.call_edges AS
SELECT 'shard1' AS shard, * FROM shard1.public.call_edges
UNION ALL SELECT 'shard2', * FROM shard2.public.call_edges;

CREATE OR REPLACE VIEW fleet.default.inline_costs AS
SELECT 'shard1' AS shard, * FROM shard1.public.inline_costs
UNION ALL SELECT 'shard2', * FROM shard2.public.inline_costs;

CREATE OR REPLACE VIEW fleet.default.dso_costs AS
SELECT 'shard1' AS shard, * FROM shard1.public.dso_costs
UNION ALL SELECT 'shard2', * FROM shard2.public.dso_costs;

CREATE OR REPLACE VIEW fleet.default.stack_costs AS
SELECT 'shard1' AS shard, * FROM shard1.public.stack_costs
UNION ALL SELECT 'shard2', * FROM shard2.public.stack_costs;

CREATE OR REPLACE VIEW fleet.default.thread_costs AS
SELECT 'shard1' AS shard, * FROM shard1.public.thread_costs
UNION ALL SELECT 'shard2', * FROM shard2.public.thread_costs;

CREATE OR REPLACE VIEW fleet.default.branch_costs AS
SELECT 'shard1' AS shard, * FROM shard1.public.branch_costs
UNION ALL SELECT 'shard2', * FROM shard2.public.branch_costs;

CREATE OR REPLACE VIEW fleet.default.tracepoint_fields AS
SELECT 'shard1' AS shard, * FROM shard1.public.tracepoint_fields
UNION ALL SELECT 'shard2', * FROM shard2.public.tracepoint_fields;

CREATE OR REPLACE VIEW fleet.default.memory_details AS
SELECT 'shard1' AS shard, * FROM shard1.public.memory_details
UNION ALL SELECT 'shard2', * FROM shard2.public.memory_details;

CREATE OR REPLACE VIEW fleet.default.off_cpu_details AS
SELECT 'shard1' AS shard, * FROM shard1.public.off_cpu_details
UNION ALL SELECT 'shard2', * FROM shard2.public.off_cpu_details;

CREATE OR REPLACE VIEW fleet.default.on_cpu_details AS
SELECT 'shard1' AS shard, * FROM shard1.public.on_cpu_details
UNION ALL SELECT 'shard2', * FROM shard2.public.on_cpu_details;

CREATE OR REPLACE VIEW fleet.default.wakeup_details AS
SELECT 'shard1' AS shard, * FROM shard1.public.wakeup_details
UNION ALL SELECT 'shard2', * FROM shard2.public.wakeup_details;

CREATE OR REPLACE VIEW fleet.default.syscall_details AS
SELECT 'shard1' AS shard, * FROM shard1.public.syscall_details
UNION ALL SELECT 'shard2', * FROM shard2.public.syscall_details;

CREATE OR REPLACE VIEW fleet.default.wait_sites AS
SELECT 'shard1' AS shard, * FROM shard1.public.wait_sites
UNION ALL SELECT 'shard2', * FROM shard2.public.wait_sites;

CREATE OR REPLACE VIEW fleet.default.call_details AS
SELECT 'shard1' AS shard, * FROM shard1.public.call_details
UNION ALL SELECT 'shard2', * FROM shard2.public.call_details;

CREATE OR REPLACE VIEW fleet.default.mapping_details AS
SELECT 'shard1' AS shard, * FROM shard1.public.mapping_details
UNION ALL SELECT 'shard2', * FROM shard2.public.mapping_details;
