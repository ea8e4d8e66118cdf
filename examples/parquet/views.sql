-- Views over a Parquet folder, for all three engines; lake.py fills in what is in braces. Joins
-- also compare export_id, which keeps two exports apart for certain, and lets engines skip files.

-- One row per stack and location in it. Position 1 is the innermost.
CREATE VIEW stack_locations AS
{stack_locations};

-- One row per stack and frame in it, inlined ones included.
CREATE VIEW stack_frames AS
SELECT s.export_id, s.stack_id, s.position, f.inline_depth, f.is_inlined,
    s.position = 1 AND f.inline_depth = 0 AS is_innermost, f.dso, f.function, f.file, f.line
FROM stack_locations s
JOIN frames f ON f.export_id = s.export_id AND f.location_id = s.location_id;

-- One row per stack and distinct function in it.
CREATE VIEW stack_functions AS
SELECT export_id, stack_id, dso, function, bool_or(is_innermost) AS is_innermost
FROM stack_frames GROUP BY export_id, stack_id, dso, function;

-- One row per sample, with its profile, event, thread and innermost frame.
CREATE VIEW sample_details AS
SELECT s.date, s.export_id, s.id AS sample_id, s.profile_id, p.name AS profile, p.hostname,
    s.event_id, e.name AS event, e.quantity, e.unit, t.pid, t.tid, t.comm, s.time_ns,
    s.time_ns + p.wall_offset_ns AS wall_time_ns, s.wall_second, s.cpu, s.period, s.stack_id,
    f.dso, f.function, f.file, f.line
FROM samples s
JOIN profiles p ON p.export_id = s.export_id AND p.id = s.profile_id
JOIN events e ON e.export_id = s.export_id AND e.id = s.event_id
LEFT JOIN threads t ON t.export_id = s.export_id AND t.id = s.thread_id
LEFT JOIN stack_frames f ON f.export_id = s.export_id AND f.stack_id = s.stack_id
    AND f.is_innermost;

-- One row per stretch that a thread spent off the processor.
CREATE VIEW off_cpu_details AS
SELECT w.date, w.export_id, w.profile_id, p.name AS profile, p.hostname, t.pid, t.tid, t.comm,
    w.start_ns, w.end_ns - w.start_ns AS duration_ns, w.wall_second, w.reason, w.state, w.stack_id
FROM off_cpu_intervals w
JOIN profiles p ON p.export_id = w.export_id AND p.id = w.profile_id
JOIN threads t ON t.export_id = w.export_id AND t.id = w.thread_id;

-- One row per event and stack, whether the profile has single samples or only their sums. A
-- fleet's periods add up to more than 64 bits hold.
CREATE VIEW stack_costs AS
SELECT export_id, profile_id, event_id, stack_id, CAST(sum(samples) AS BIGINT) AS samples,
    CAST(sum(period) AS DECIMAL(38, 0)) AS period
FROM (
    SELECT export_id, profile_id, event_id, stack_id, 1 AS samples, period FROM samples
    UNION ALL
    SELECT export_id, profile_id, event_id, stack_id, samples, period FROM thread_stack_rollups
) costs
WHERE event_id IN (SELECT id FROM events)
GROUP BY export_id, profile_id, event_id, stack_id;

-- One row per event, binary name and function name. Samples without a stack have neither name.
CREATE VIEW function_costs AS
SELECT c.profile_id, c.event_id, f.dso, f.function,
    CAST(sum(CASE WHEN NOT f.is_innermost THEN 0 ELSE c.samples END) AS BIGINT) AS self_samples,
    sum(CASE WHEN NOT f.is_innermost THEN 0 ELSE c.period END) AS self_period,
    CAST(sum(c.samples) AS BIGINT) AS total_samples, sum(c.period) AS total_period
FROM stack_costs c
LEFT JOIN stack_functions f ON f.export_id = c.export_id AND f.stack_id = c.stack_id
GROUP BY c.profile_id, c.event_id, f.dso, f.function;
