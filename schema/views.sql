-- The views, for both databases. The comment above a view describes it, and each column has one
-- line with a description. fragments.sql defines the @pieces.
--
-- LOOKUP is a LEFT JOIN that finds at most one row. A query pays only for the lookups whose columns
-- it uses: PostgreSQL sees to that itself, and for SQLite they become subqueries.
--
-- A column that version_1.txt does not list is placed after those that it does, wherever it stands
-- here. PostgreSQL can then replace the view while users' own views depend on it.

-- One row per frame of each stack, inlined frames included. Filter it by stack_id or profile_id.
CREATE VIEW stack_frames AS SELECT
    p.id AS profile_id, -- The profile.
    s.id AS stack_id, -- The stack, as samples names it.
    j.key AS depth, -- 0 is the innermost frame. Inlined frames count.
    d.name AS dso, -- The binary's name; NULL where nothing was mapped.
    d.path AS dso_path, -- Its path, as recorded.
    l.id AS location_id, -- The code address, which inlined frames share with their caller.
    l.file_offset AS file_offset, -- Its offset in the binary.
    l.address AS address, -- Its ELF virtual address; NULL until the binary is found.
    @hex(l.address) AS address_hex, -- The same, as addr2line takes it.
    l.mode AS mode, -- user, kernel, hypervisor, guest user or guest kernel.
    f.function_id AS function_id, -- The function.
    fn.name AS function, -- Its name; NULL for unnamed code.
@frame_name()
    fi.path AS file, -- The source file.
    f.line AS line, -- The line being run.
    coalesce(f.is_inlined, FALSE) AS is_inlined, -- Whether the function was inlined into the next frame.
FROM stacks s
@by_profile(stacks, s)
CROSS JOIN @each(
    WITH RECURSIVE path(level, parent_id, location_id) AS (
        SELECT 0, s.parent_id, s.location_id
        UNION ALL
        SELECT path.level + 1, caller.parent_id, caller.location_id
        FROM path JOIN @by_index(stacks, caller, caller.id = path.parent_id))
    -- A frame's id, or minus the id of a location that has no frames.
    SELECT coalesce(active.id, -path.location_id) AS item
    FROM path LEFT JOIN @by_index(frames, active, active.location_id = path.location_id)
    ORDER BY path.level, active.inline_depth) j
LEFT JOIN @by_index(frames, f, f.id = j.value)
LOOKUP locations l ON l.id = coalesce(f.location_id, -j.value)
LOOKUP dsos d ON d.id = l.dso_id
LOOKUP functions fn ON fn.id = f.function_id
LOOKUP files fi ON fi.id = f.file_id;

-- One row per event that reports take unless told otherwise: those of the newest profile with samples.
CREATE VIEW default_events AS SELECT
    e.id AS id, -- The event.
    e.id AS event_id, -- The same, under the name that the other views have for it.
    e.profile_id AS profile_id, -- Its profile.
    e.name AS name, -- As perf names it.
    e.quantity AS quantity, -- What it counts.
    e.unit AS unit, -- What its periods count.
    e.sample_count AS sample_count, -- Its samples.
    e.total_period AS total_period, -- The sum of their periods.
    e.weighted_period AS weighted_period, -- As in events.
    e.recording_count AS recording_count, -- In a merged profile, how many recordings had it; else NULL.
FROM events e
WHERE e.is_default AND e.profile_id = (SELECT p.id FROM profiles p WHERE p.sample_count > 0 ORDER BY coalesce(p.last_replaced_id, p.id) DESC LIMIT 1);

-- One row per stack in stack_paths and distinct function in it, inlined ones included. Functions go by name and binary name, as in function_costs.
CREATE VIEW stack_functions AS SELECT
    s.profile_id AS profile_id, -- The profile.
    s.stack_id AS stack_id, -- The stack, as samples and stack_costs name it.
    d.name AS dso, -- The binary's name; NULL where nothing was mapped.
    @unguessed(c.name) AS function, -- The function's name; NULL for unnamed code.
    fi.path AS file, -- The source file of the function's outermost frame in the stack.
    nullif(@directory(fi.path), '') AS directory, -- That file's directory, with a slash at its end.
FROM stack_paths s@in_profile_stacks(s)
JOIN function_bitmaps b ON b.block_id = s.block_id AND @has_bit(b.bits, s.bit_number)
JOIN path_functions c ON c.id = b.path_function_id@same_profile(c, s)
LOOKUP dsos d ON d.id = c.dso_id
LOOKUP files fi ON fi.id = c.file_id;

-- One row per stack in stack_paths, with its path as text. Group by path_hash, and read path only for the rows that you show.
CREATE VIEW stack_names AS SELECT
    s.profile_id AS profile_id, -- The profile.
    s.stack_id AS stack_id, -- The stack, as samples and stack_costs name it.
    s.path_hash AS path_hash, -- The same for stacks with the same cut_mark and path, in every profile and database.
    CASE WHEN en.is_cut THEN '[stack cut: ' || en.reason || ']' END AS cut_mark, -- Such as [stack cut: no_cfi] if outer callers are known to be missing; else NULL. Reports show it before the path.
    @joined_names(s.stack_id) AS path, -- The names of its frames, outermost first, with ` > ` between them.
FROM stack_paths s@in_profile_stacks(s)
LOOKUP stacks k ON k.id = s.stack_id
LOOKUP stack_endings en ON en.id = k.ending_id;

-- One row per code address and frame at it, inlined frames included. An address of which nothing is known has one.
CREATE VIEW location_frames AS SELECT
    p.id AS profile_id, -- The profile.
    l.id AS location_id, -- The code address, as stacks and branches name it.
    coalesce(f.inline_depth, 0) AS inline_depth, -- 0 is the innermost frame.
    coalesce(f.is_inlined, FALSE) AS is_inlined, -- Whether the function was inlined into the next frame.
@function_columns()
@frame_name()
    fi.path AS file, -- The source file.
    f.line AS line, -- The line being run.
FROM locations l
@by_profile(locations, l)
LEFT JOIN frames f ON f.location_id = l.id
LEFT JOIN dsos d ON d.id = l.dso_id
LEFT JOIN functions fn ON fn.id = f.function_id
LOOKUP files fi ON fi.id = f.file_id;

-- One flat row per sample.
CREATE VIEW sample_details AS SELECT
    s.id AS sample_id, -- The sample.
@event_columns()
    s.period AS period, -- The sample's cost, in that unit.
@time_columns(s.time_ns)
    s.cpu AS cpu, -- The processor, if recorded.
@thread_columns(s)
    cg.path AS cgroup, -- The control group, if recorded.
    s.stack_id AS stack_id, -- The stack; stack_frames has its frames.
    en.reason AS stack_ending, -- Why the stack ends where it does: root if it is whole.
    l.mode AS mode, -- user, kernel, hypervisor, guest user or guest kernel.
@code_columns()
FROM samples s
@by_event(samples, s)
@thread_lookups(s)
LOOKUP sample_cgroups sc ON sc.sample_id = s.id
LOOKUP cgroups cg ON cg.id = sc.cgroup_id
@code_lookups(s)
LOOKUP stack_endings en ON en.id = k.ending_id;

-- One row per event, binary name and function name. Self costs add up to the event's total.
CREATE VIEW function_costs AS SELECT
@event_columns()
@function_columns()
@cost_columns(the function)
FROM @rollups(function_rollups)
@function_lookups();

-- The rows of function_costs, once for each label of their profile. Filter it by key. If one recording was imported several times with different filters and the same label, only the fullest import is shown.
CREATE VIEW label_costs AS SELECT
    la.key AS key, -- The label's key, such as commit.
    la.value AS value, -- Its value.
@event_columns()
@function_columns()
@cost_columns(the function)
FROM @rollups(function_rollups)
JOIN labels la ON la.profile_id = r.profile_id AND (p.filters IS NULL OR NOT EXISTS (
    SELECT 1 FROM profiles other CROSS JOIN labels same
    WHERE substr(other.lineage, 1, 40) = substr(p.lineage, 1, 40)
        AND same.profile_id = other.id AND same.key = la.key AND same.value = la.value
        AND (other.filters IS NULL OR (other.sample_count, p.id) > (p.sample_count, other.id))))
@function_lookups();

-- One row per event, function and source line.
CREATE VIEW line_costs AS SELECT
@event_columns()
@function_columns()
    fi.path AS file, -- The source file.
    c.line AS line, -- The line in it.
@cost_columns(the line)
FROM @rollups(line_rollups)
@function_lookups()
LOOKUP files fi ON fi.id = c.file_id;

-- One row per event, caller and callee.
CREATE VIEW call_edges AS SELECT
@event_columns()
    d.name AS caller_dso, -- The caller's binary.
    fn.name AS caller, -- The calling function; NULL for unnamed code.
    callee_d.name AS callee_dso, -- The callee's binary.
    callee_fn.name AS callee, -- The called function, inlined or not; NULL for unnamed code.
@cost_columns(the callee under this caller)
FROM @rollups(call_rollups)
LOOKUP dsos d ON d.id = c.caller_dso_id
LOOKUP functions fn ON fn.id = c.caller_function_id
LOOKUP dsos callee_d ON callee_d.id = c.callee_dso_id
LOOKUP functions callee_fn ON callee_fn.id = c.callee_function_id;

-- One row per event, inlined function and call site.
CREATE VIEW inline_costs AS SELECT
@event_columns()
@function_columns()
    caller_fn.name AS caller, -- The function it was inlined into.
    fi.path AS file, -- The source file of the call.
    c.line AS line, -- The line of the call.
@cost_columns(the function as inlined here)
FROM @rollups(inline_rollups)
@function_lookups()
LOOKUP functions caller_fn ON caller_fn.id = c.caller_function_id
LOOKUP files fi ON fi.id = c.file_id;

-- One row per event and binary name.
CREATE VIEW dso_costs AS SELECT
@event_columns()
    d.name AS dso, -- The binary's name; NULL where nothing was mapped.
@cost_columns(code of the binary)
FROM @rollups(dso_rollups)
LOOKUP dsos d ON d.id = c.dso_id;

-- One row per event and sampled stack. stack_frames has its frames.
CREATE VIEW stack_costs AS SELECT
@event_columns()
    c.stack_id AS stack_id, -- The stack; NULL if no address was recorded.
    en.reason AS stack_ending, -- Why the stack ends where it does: root if it is whole.
@code_columns()
    c.samples AS samples, -- Samples with exactly this stack.
    c.period AS period, -- The sum of their periods.
    @ratio(c.period, e.total_period) AS share, -- That sum as a share of the event's, from 0 to 1.
FROM @rollups(stack_rollups)
@code_lookups(c)
LOOKUP stack_endings en ON en.id = k.ending_id;

-- One row per event and sampled thread.
CREATE VIEW thread_costs AS SELECT
@event_columns()
@thread_columns(c)
    c.samples AS samples, -- The thread's samples.
    c.period AS period, -- The sum of their periods.
    @ratio(c.period, e.total_period) AS share, -- That sum as a share of the event's, from 0 to 1.
FROM @rollups(thread_rollups)
@thread_lookups(c);

-- One row per event, branch instruction, target and type (`perf record -b`).
CREATE VIEW branch_costs AS SELECT
@profile_columns()
    e.id AS event_id, -- The event whose samples hold the branches.
    e.name AS event, -- Its name.
    d.name AS dso, -- The binary of the branch instruction.
    fn.name AS function, -- Its innermost function.
    fi.path AS file, -- Its source file.
    f.line AS line, -- Its line.
    @hex(l.address) AS address_hex, -- Its ELF virtual address.
    to_d.name AS to_dso, -- The binary of the target.
    to_fn.name AS to_function, -- Its innermost function.
    to_fi.path AS to_file, -- Its source file.
    to_f.line AS to_line, -- Its line.
    @hex(to_l.address) AS to_address_hex, -- Its ELF virtual address.
    c.type AS type, -- Such as conditional, call or return, if recorded.
    c.branches AS branches, -- How often the branch was seen taken.
    c.not_taken AS not_taken, -- How often it was seen not taken, which few processors record.
    c.predicted AS predicted, -- How often it is known to have been predicted.
    c.mispredicted AS mispredicted, -- How often it is known to have been mispredicted.
    @ratio(c.mispredicted, c.predicted + c.mispredicted) AS misprediction_rate, -- From 0 to 1; NULL if the processor does not say.
    c.aborts AS aborts, -- How often it aborted a transaction.
    @ratio(c.cycles, c.timed) AS average_cycles, -- Mean cycles since the branch before.
FROM @rollups(branch_rollups)
LOOKUP locations l ON l.id = c.from_location_id
LOOKUP dsos d ON d.id = l.dso_id
LOOKUP frames f ON f.location_id = c.from_location_id AND f.inline_depth = 0
LOOKUP functions fn ON fn.id = f.function_id
LOOKUP files fi ON fi.id = f.file_id
LOOKUP locations to_l ON to_l.id = c.to_location_id
LOOKUP dsos to_d ON to_d.id = to_l.dso_id
LOOKUP frames to_f ON to_f.location_id = c.to_location_id AND to_f.inline_depth = 0
LOOKUP functions to_fn ON to_fn.id = to_f.function_id
LOOKUP files to_fi ON to_fi.id = to_f.file_id;

-- One row per sample of a tracepoint or probe, and field.
CREATE VIEW tracepoint_fields AS SELECT
    s.id AS sample_id, -- The sample.
@event_columns()
@time_columns(s.time_ns)
    s.cpu AS cpu, -- The processor, if recorded.
@thread_columns(s)
    s.stack_id AS stack_id, -- The stack; stack_frames has its frames.
    j.key AS field, -- The field's name.
    @field_text(j) AS value, -- Its value as text.
    @field_integer(j) AS number, -- Its value, if that is an integer.
FROM samples s
@by_event(samples, s)
JOIN sample_tracepoints x ON x.sample_id = s.id
CROSS JOIN json_each(x.fields) j
@thread_lookups(s);

-- One flat row per sample with a data address, weight or data source (`perf mem record`, `-d`, `-W`).
CREATE VIEW memory_details AS SELECT
    s.id AS sample_id, -- The sample.
@event_columns()
    s.period AS period, -- The sample's cost, in that unit.
@time_columns(s.time_ns)
    s.cpu AS cpu, -- The processor, if recorded.
@thread_columns(s)
    s.stack_id AS stack_id, -- The stack; stack_frames has its frames.
@code_columns()
    m.data_address AS data_address, -- The virtual address that was accessed.
    @hex(m.data_address) AS data_address_hex, -- The same in hex.
    @hex(m.physical_address) AS physical_address_hex, -- Its physical address in hex.
    m.mapping_id AS mapping_id, -- The mapping that held the data; NULL for the kernel's memory.
    md.path AS mapping, -- Its file, or such as [heap], [stack] or //anon.
    m.data_page_size AS data_page_size, -- Size of the page that was accessed.
    m.weight AS weight, -- Usually the access's latency in cycles.
    m.instruction_latency AS instruction_latency, -- Cycles from dispatch to completion.
    m.issue_latency AS issue_latency, -- Cycles from dispatch to issue (ARM SPE).
    m.translation_latency AS translation_latency, -- Cycles to translate the address (ARM SPE).
    m.operation AS operation, -- load, store, prefetch or execute.
    m.level AS level, -- Such as L1, L3 or RAM.
    m.is_hit AS is_hit, -- Whether that level had the data.
    m.is_remote AS is_remote, -- Whether that level is on another node.
    m.snoop AS snoop, -- Such as none, hit, miss or hit modified.
    m.tlb AS tlb, -- Such as L1 hit or L2 miss.
    m.is_locked AS is_locked, -- Whether the access was a locked one.
FROM samples s
@by_event(samples, s)
JOIN sample_memory m ON m.sample_id = s.id
LOOKUP mappings mp ON mp.id = m.mapping_id
LOOKUP dsos md ON md.id = mp.dso_id
@thread_lookups(s)
@code_lookups(s);

-- One flat row per stretch that a thread spent off the processor (`perf record --switch-events`, or sched:sched_switch). Its times are those of the start.
CREATE VIEW off_cpu_details AS SELECT
    o.id AS interval_id, -- The row of off_cpu_intervals.
@profile_columns()
@time_columns(o.start_ns)
    o.end_ns - o.start_ns AS duration_ns, -- How long it lasted; NULL if the recording does not say.
    o.reason AS reason, -- blocked or preempted.
    o.state AS state, -- How it was blocked, if sched:sched_switch says: sleeping, uninterruptible, stopped or idle.
    o.runnable_since_ns - o.start_ns AS blocked_ns, -- How long until it was runnable: 0 if preempted, and NULL if the wake-up was not recorded.
    o.end_ns - o.runnable_since_ns AS runnable_ns, -- How long it was runnable but had no processor.
    o.is_before_samples AS is_before_samples, -- True if it began while perf was starting and took no samples yet.
@derived_event_columns(off-cpu, o, NOT o.is_before_samples AND o.end_ns IS NOT NULL)
    CASE WHEN NOT o.is_before_samples THEN o.end_ns - o.start_ns END AS period, -- What it adds to the event off-cpu: duration_ns, or NULL if it is left out.
    en.reason AS stack_ending, -- Why the stack ends where it does: root if it is whole.
    l.mode AS mode, -- The mode of the stack's innermost frame, which is usually kernel.
    o.cpu AS cpu, -- The processor that the thread left.
@thread_columns(o)
    o.stack_id AS stack_id, -- Where it stopped, if a sample was taken at the switch.
@code_columns()
FROM off_cpu_intervals o
@by_profile(off_cpu_intervals, o)
@thread_lookups(o)
@code_lookups(o)
LOOKUP stack_endings en ON en.id = k.ending_id;

-- One flat row per slice of the event on-cpu. Its times are those of the end.
CREATE VIEW on_cpu_details AS SELECT
    o.id AS slice_id, -- The row of on_cpu_slices.
@profile_columns()
@derived_event_columns(on-cpu, o, TRUE)
    o.period AS period, -- Nanoseconds that the thread had run since its last slice.
@time_columns(o.time_ns)
    o.cpu AS cpu, -- The processor.
@thread_columns(o)
    o.stack_id AS stack_id, -- The stack of the sample of cpu-clock or cycles that ended it, if there was one.
    en.reason AS stack_ending, -- Why the stack ends where it does: root if it is whole.
    l.mode AS mode, -- user or kernel.
@code_columns()
FROM on_cpu_slices o
@by_profile(on_cpu_slices, o)
@thread_lookups(o)
@code_lookups(o)
LOOKUP stack_endings en ON en.id = k.ending_id;

-- One flat row per wake-up that ended a wait or started a thread. Columns without waker in their name are about the thread that was woken.
CREATE VIEW wakeup_details AS SELECT
    w.id AS wakeup_id, -- The row of wakeups.
@profile_columns()
@time_columns(w.time_ns)
@thread_columns(w)
    w.stack_id AS stack_id, -- Where it waited.
    w.cpu AS cpu, -- The processor on which it then ran.
    w.blocked_ns AS blocked_ns, -- From the start of the wait to the wake-up; NULL if the start is not in the recording.
    w.runnable_ns AS runnable_ns, -- From the wake-up until it ran; NULL if the recording does not say.
    w.is_new_thread AS is_new_thread, -- True if the thread had just been created.
    w.woken_by AS woken_by, -- thread, interrupt or softirq; NULL if unknown.
    w.waker_thread_id AS waker_thread_id, -- The waking thread; NULL unless woken_by is thread.
    waker.pid AS waker_pid, -- Its process id.
    waker.tid AS waker_tid, -- Its thread id.
    waker.comm AS waker_comm, -- Its name.
    CASE WHEN w.woken_by = 'thread' THEN w.waker_stack_id END AS waker_stack_id, -- Its stack.
    CASE WHEN w.woken_by <> 'thread' THEN w.waker_stack_id END AS interrupt_stack_id, -- The stack of the interrupt or softirq. Its outer frames are those of the code that it interrupted.
FROM wakeups w
@by_profile(wakeups, w)
@thread_lookups(w)
LOOKUP threads waker ON waker.id = w.waker_thread_id;

-- One flat row per system call. Its times are those of the entry, or else of the exit.
CREATE VIEW syscall_details AS SELECT
    s.id AS syscall_id, -- The row of syscalls.
@profile_columns()
@time_columns(coalesce(s.start_ns,s.end_ns))
@thread_columns(s)
    s.name AS syscall, -- Its name on the recorded machine; NULL if the number is unknown.
    s.number AS number, -- The system call number, which depends on the architecture.
    s.start_ns AS start_ns, -- When it was entered; NULL if the recording does not say.
    s.end_ns - s.start_ns AS duration_ns, -- How long it took; NULL unless entry and exit are both there.
    s.result AS result, -- What it returned: for an error, minus its errno.
    s.error AS error, -- Such as ENOENT; NULL unless it failed.
    s.cpu AS cpu, -- The processor.
    s.stack_id AS stack_id, -- The stack; stack_frames has its frames.
FROM syscalls s
@by_profile(syscalls, s)
@thread_lookups(s);

-- One row per stack at which a thread waited or woke another, with what the queries off-cpu and wakers show of it. Group by path_hash, and read path only for the rows that you show.
CREATE VIEW wait_sites AS SELECT
    s.profile_id AS profile_id, -- The profile.
    s.stack_id AS stack_id, -- The stack, as off_cpu_details and wakeup_details name it.
    s.function AS function, -- The function by which the thread entered the C library, as in wait_stacks.
    s.called_from AS called_from, -- Its caller.
    s.line AS line, -- The line of that call.
    s.kernel_function AS kernel_function, -- The innermost kernel function outside the scheduler, such as hrtimer_wakeup.
    s.path_hash AS path_hash, -- The same for stacks with the same path, in every profile and database.
    coalesce(@joined_frames(SELECT frame_name FROM stack_frames WHERE stack_id = s.stack_id AND mode = 'user' ORDER BY depth DESC), @joined_names(s.stack_id)) AS path, -- The names of its user frames, outermost first; of all frames if it has none.
FROM wait_stacks s@in_profile_stacks(s);

-- One flat row per call in an Intel PT trace. Its times are those of the start.
CREATE VIEW call_details AS SELECT
    c.id AS call_id, -- The row of calls.
@profile_columns()
@time_columns(c.start_ns)
    c.start_ns AS start_ns, -- The same as time_ns.
    c.end_ns - c.start_ns AS duration_ns, -- How long it lasted, with callees and waits; NULL unless the trace shows both ends.
    c.instructions AS instructions, -- The traced instructions of the call and its callees; NULL unless the trace shows both ends.
    c.cpu AS cpu, -- The processor on which it began, if the trace's buffers are by processor.
@thread_columns(c)
    d.name AS dso, -- The binary of the function.
    @symbol(k.location_id) AS function, -- The function that was called.
    caller_d.name AS caller_dso, -- The binary of its caller.
    @symbol(site.location_id) AS caller, -- The out-of-line function that called it; NULL if that is not known.
    fi.path AS call_file, -- The source file of the call.
    f.line AS call_line, -- The line of the call.
    c.depth AS depth, -- How many of its callers the trace shows.
    c.number AS number, -- Numbers the profile's calls in the order in which they were first seen.
    c.parent_number AS parent_number, -- The number of the call that made it, if the trace shows that.
    c.started_by AS started_by, -- call, tail call, system call, interrupt or signal; NULL if the start was not seen.
    c.ended_by AS ended_by, -- return, unwind (by longjmp or an exception) or tail call; NULL if the end was not seen.
    c.is_recursive AS is_recursive, -- Whether it lies within another call of the same function.
    c.stack_id AS stack_id, -- The stack at its first traced instruction; stack_frames has the frames.
FROM calls c
@by_profile(calls, c)
@thread_lookups(c)
LOOKUP stacks k ON k.id = c.stack_id
LOOKUP locations l ON l.id = k.location_id
LOOKUP dsos d ON d.id = l.dso_id
LOOKUP stacks site ON site.id = k.parent_id
LOOKUP locations caller_l ON caller_l.id = site.location_id
LOOKUP dsos caller_d ON caller_d.id = caller_l.dso_id
LOOKUP frames f ON f.location_id = site.location_id AND f.inline_depth = 0
LOOKUP files fi ON fi.id = f.file_id;

-- One flat row per memory mapping. Its times are those at which it was made: NULL if before the recording.
CREATE VIEW mapping_details AS SELECT
    m.id AS mapping_id, -- The row of mappings.
@profile_columns()
    m.process_id AS process_id, -- The process that made it; NULL for the kernel's.
    pr.pid AS pid, -- Its process id.
    pr.name AS process, -- Its name.
    d.name AS dso, -- The name of what was mapped.
    d.path AS dso_path, -- Its path, as recorded.
    d.build_id AS build_id, -- Its build id.
    @hex(m.start_address) AS start_address_hex, -- The first run-time address.
    m.size AS size, -- In bytes.
    @hex(m.file_offset) AS file_offset_hex, -- The file offset of the first byte.
    m.is_executable AS is_executable, -- False for the data mappings of `perf record -d`.
@time_columns(m.start_ns)
    @timestamp(m.end_ns + p.wall_offset_ns) AS ended_at, -- When the last of it was mapped over, or the process ended.
FROM mappings m
@by_profile(mappings, m)
LOOKUP processes pr ON pr.id = m.process_id
LOOKUP dsos d ON d.id = m.dso_id;
