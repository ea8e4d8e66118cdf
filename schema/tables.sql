-- The tables, for both databases. generate.py reads this file, so keep its shape: the comment
-- above a table describes it, and each column has one line with a description.
--
-- Types: INTEGER (32 bits), BIGINT (64 bits; unsigned values keep their bit pattern), TEXT (always
-- valid UTF-8), BOOLEAN, TIMESTAMP (UTC) and JSON. Unknown is NULL. Columns that end in _ns are
-- nanoseconds. Points in time are on the recording's own clock, unless they say "since 1970".
--
-- Where two columns say PRIMARY KEY, they are the key together. ONLY SQLITE or ONLY POSTGRESQL
-- ends an index that is for one database.
--
-- SINCE 2 marks what format version 2 added: it ends a column or an index, or follows a table's
-- closing parenthesis. The upgrade is generated from these marks. A column that is added to an
-- older table must allow NULL, and is placed after the older columns.
--
-- A table's traits also follow its closing parenthesis:
--   LATE       Its rows may be added after the last sample, while symbols are resolved.
--   NAMED      It depends on symbols, so `perf2db symbolize` writes it anew.
--   KEEPS_IDS  Its rows keep their ids then, because tables that stay refer to them.
--   DERIVED    What version 2 added to it is worked out for each older profile by the upgrade.
--   SUMMED     A merged profile keeps its rows, and adds up those that differ only in their BIGINTs.

-- One row per recording, or per set of recordings that were merged.
CREATE TABLE profiles (
    id BIGINT PRIMARY KEY, -- Never reused in one database.
    fingerprint TEXT NOT NULL UNIQUE, -- Identifies the recording and the filters it was imported with.
    name TEXT NOT NULL, -- From --name, or else the input's file name, with as much of its path as tells it from the other inputs.
    hostname TEXT, -- The machine that was recorded.
    arch TEXT, -- Its architecture, as `uname -m` gives it.
    started_at TIMESTAMP, -- Wall-clock time of start_ns.
    started_at_is_exact BOOLEAN NOT NULL, -- False if wall times are guessed from the file's time: the recording has no wall clock (no `-k`), and was not shown to be from the importing machine's boot.
    imported_at TIMESTAMP NOT NULL, -- When the profile was stored.
    is_complete BOOLEAN NOT NULL, -- False if the recording was damaged or cut short; diagnostics says where.
    sample_count BIGINT NOT NULL, -- Rows of this profile in samples, over all events. A merged profile has none there, and counts those of its recordings.
    start_ns BIGINT, -- Time of the recording's first sample.
    duration_ns BIGINT, -- From the recording's first sample to its last. For a merged profile, the sum over its recordings.
    wall_offset_ns BIGINT, -- Add to a recorded time to get nanoseconds since 1970.
    file_time_ns BIGINT NOT NULL, -- When the recording was last written, in nanoseconds since 1970. A file without a build id that changed later is not trusted.
    clock TEXT, -- The clock chosen with `perf record -k`.
    kernel_release TEXT, -- As `uname -r` gives it.
    cpu_model TEXT, -- The processor's description.
    cpu_count INTEGER, -- Processors that were online.
    memory_bytes BIGINT, -- The machine's memory.
    command_line TEXT, -- The command that made the recording, with *** for passwords and tokens.
    recorder_version TEXT, -- Version of perf or simpleperf.
    input_path TEXT, -- Where the recording was read from; NULL for standard input.
    filters TEXT, -- The import options that left out samples or frames.
    disorder_ns BIGINT SINCE 2, -- How far its samples are out of order: none is earlier than one with a lower id by more than this. NULL if unknown.
    no_inline BOOLEAN SINCE 2, -- True if it was imported with --no-inline, which `perf2db symbolize` then keeps to.
    recording_count INTEGER SINCE 2, -- How many recordings were merged into it; NULL unless it is merged. Where they differ in a column, such as hostname, that column is NULL.
    last_replaced_id BIGINT SINCE 2, -- If `perf2db compact` made it, the id of the newest profile that it replaced. Profiles are in the order of import by coalesce(last_replaced_id, id).
    perf2db_version TEXT NOT NULL, -- The version that converted the recording.
    lineage TEXT NOT NULL -- Digests by which perf2db recognises a part of this recording. Not for queries.
) LATE;

-- One row per label of a profile.
CREATE TABLE labels (
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The labelled profile.
    key TEXT NOT NULL, -- Such as commit. A profile has one value a key.
    value TEXT NOT NULL -- Such as abc123.
) LATE;

-- One row per table in which a profile has rows with ids. These ids are consecutive, so the range finds a profile's rows without an index.
CREATE TABLE id_ranges (
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile that owns the ids.
    table_name TEXT NOT NULL, -- Such as samples.
    first_id BIGINT NOT NULL, -- The profile's lowest id there.
    last_id BIGINT NOT NULL -- Its highest.
) LATE;

-- One row per recording in a merged profile.
CREATE TABLE merged_recordings (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The merged profile.
    fingerprint TEXT NOT NULL, -- Identifies the recording and the filters it was imported with.
    name TEXT NOT NULL, -- The name that it had as a profile.
    hostname TEXT, -- The machine that was recorded.
    arch TEXT, -- Its architecture.
    kernel_release TEXT, -- As `uname -r` gives it.
    kernel_build_id TEXT, -- In hex, as recorded.
    started_at TIMESTAMP, -- Wall-clock time of its first sample.
    started_at_is_exact BOOLEAN NOT NULL, -- False if that is guessed from the file's time.
    duration_ns BIGINT, -- From its first sample to its last.
    wall_offset_ns BIGINT, -- Add to its recorded times to get nanoseconds since 1970. Recordings of one boot have nearly the same.
    file_time_ns BIGINT NOT NULL, -- When it was last written, in nanoseconds since 1970.
    is_complete BOOLEAN NOT NULL, -- False if it was damaged or cut short.
    sample_count BIGINT NOT NULL, -- Its samples, over all events.
    input_path TEXT, -- Where it was read from; NULL for standard input.
    lineage TEXT NOT NULL -- Digests by which perf2db recognises a part of this recording. Not for queries.
) SINCE 2 LATE;

-- One row per recorded event, and per event that is derived from context switches: off-cpu and on-cpu.
CREATE TABLE events (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    name TEXT NOT NULL, -- As perf names it, such as cycles:u or sched:sched_switch.
    unit TEXT NOT NULL, -- What the period counts, such as nanoseconds, cycles or events; samples if no period was recorded.
    sample_count BIGINT NOT NULL, -- Its rows in samples, or in a merged profile its recordings' samples. For off-cpu it counts waits, and for on-cpu rows of on_cpu_slices.
    total_period BIGINT NOT NULL, -- The sum of their periods: the whole that shares are of.
    weighted_period BIGINT NOT NULL, -- sum(period * period) / sum(period) over its samples. The sampling error of a cost is about sqrt(cost * weighted_period). 0 for off-cpu, which is not sampled. For on-cpu, only the slices that took their stack from a sample are squared.
    pmu TEXT, -- The unit that counted it, such as cpu_core or software; derived for off-cpu and on-cpu.
    group_leader_id BIGINT REFERENCES events, -- The leader of its group, which may be itself.
    sample_frequency BIGINT, -- Samples a second that were asked for (`-F`).
    sample_period BIGINT, -- The fixed period that was asked for (`-c`).
    recording_count INTEGER SINCE 2, -- In a merged profile, how many of its recordings had an event of this quantity; else NULL.
    quantity TEXT SINCE 2, -- One name for all events that count the same thing: cycles for cycles:P and cpu_core/cycles/, and cpu-clock for task-clock.
    is_wall_time BOOLEAN SINCE 2, -- True for the two events whose sum is wall-clock time, as in `--event wall`: one for time on the processor, and one for time off it. False for all if the profile lacks either.
    is_default BOOLEAN SINCE 2 -- Whether reports on its profile take it unless told otherwise. A hybrid processor has one for each kind of core.
) DERIVED;

-- One row per process and program: an exec starts a new row.
CREATE TABLE processes (
    id BIGINT PRIMARY KEY, -- Unique in the database, unlike pid.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    pid INTEGER, -- Process id in the recorder's namespace.
    name TEXT, -- The last name of its main thread.
    parent_id BIGINT REFERENCES processes, -- The process that forked it.
    parent_pid INTEGER, -- That process's pid.
    start_ns BIGINT, -- When it started; NULL if before the recording.
    end_ns BIGINT, -- When it ended; NULL if after the recording.
    started_by TEXT, -- fork or exec.
    ended_by TEXT, -- exit or exec.
    machine_pid INTEGER SINCE 2 -- For a process in a guest (`perf inject --guest-data`), the host's pid of that guest.
);

-- One row per thread lifetime and name: a rename or an exec starts a new row.
CREATE TABLE threads (
    id BIGINT PRIMARY KEY, -- Unique in the database, unlike tid.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    process_id BIGINT NOT NULL REFERENCES processes, -- Its process.
    pid INTEGER, -- Process id in the recorder's namespace.
    tid INTEGER, -- Thread id in the recorder's namespace.
    comm TEXT, -- The thread's name.
    start_ns BIGINT, -- When it started or took this name; NULL if before the recording.
    end_ns BIGINT -- When it ended or lost this name; NULL if after the recording.
);

-- One row per namespace that a thread was seen to enter (`perf record --namespaces`).
CREATE TABLE namespaces (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT NOT NULL REFERENCES threads, -- The thread, as it was named then.
    time_ns BIGINT, -- When it entered; NULL if before the recording.
    kind TEXT NOT NULL, -- net, uts, ipc, pid, user, mnt or cgroup.
    device BIGINT NOT NULL, -- Device of the namespace file.
    inode BIGINT NOT NULL -- Its inode, as in /proc/PID/ns.
);

-- One row per control group (`perf record --all-cgroups`).
CREATE TABLE cgroups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    kernel_id BIGINT NOT NULL, -- The kernel's id for it.
    path TEXT -- Its path below the cgroup root.
);

-- One row per binary, kernel, module or JIT region.
CREATE TABLE dsos (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    path TEXT NOT NULL, -- As recorded.
    name TEXT NOT NULL, -- The path's last part, or such as [kernel.kallsyms] or [jit]. Builds are compared by it.
    kind TEXT NOT NULL, -- file, vdso, kernel, module, bpf, ksymbol, perf_map, jitdump, guest or other.
    build_id TEXT, -- In hex, as recorded. NULL if perf read it from a file that had replaced this one.
    symbol_source TEXT, -- Where its names came from; NULL if from nowhere, or if no stack touches it.
    symbol_path TEXT, -- The file that gave the names or lines.
    problem TEXT, -- Why names or lines are missing.
    remedy TEXT, -- How to get them.
    device BIGINT, -- Recorded device number: major * 2^32 + minor.
    inode BIGINT, -- Recorded inode.
    inode_generation BIGINT, -- Recorded inode generation.
    map_offset BIGINT, -- File offset of its first executable mapping. With map_size it lets a debug file alone place the code.
    map_size BIGINT, -- Size of that mapping.
    map_address BIGINT SINCE 2, -- The start address of that mapping if it is below 1 GiB, as that of a program which is not position-independent is; else NULL.
    replaced_at_ns BIGINT SINCE 2, -- When the file at the path was overwritten or replaced, in nanoseconds since 1970. NULL unless the import saw that this happened after it was mapped.
    anchor_symbol TEXT, -- For a kernel, the symbol that file offsets count from.
    anchor_address BIGINT, -- For kernel code, the run-time address of file offset 0.
    pid INTEGER, -- The first process that mapped it.
    recording_id BIGINT REFERENCES merged_recordings SINCE 2, -- In a merged profile, the earliest recording that had it.
    process_ended_at_ns BIGINT SINCE 2, -- For a perf map or jitdump, when that process and its forked children had ended at the latest, in nanoseconds since 1970. A newer file belongs to another process.
    process_start_ns BIGINT -- For a perf map, when that process began. An older file is another process's.
) LATE NAMED KEEPS_IDS;

-- One row per memory mapping that a process made. A forked child also has its parent's, which are not repeated.
CREATE TABLE mappings (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    process_id BIGINT REFERENCES processes, -- The process that made it; NULL for the kernel's.
    dso_id BIGINT NOT NULL REFERENCES dsos, -- What was mapped.
    start_address BIGINT NOT NULL, -- Its first run-time address.
    size BIGINT NOT NULL, -- In bytes.
    file_offset BIGINT NOT NULL, -- The file offset of its first byte.
    is_executable BOOLEAN NOT NULL, -- False for the data mappings of `perf record -d`.
    start_ns BIGINT, -- When it was made; NULL if before the recording.
    end_ns BIGINT -- When the last of it was mapped over, or the process ended. perf does not record munmap.
);

-- One row per source file.
CREATE TABLE files (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    path TEXT NOT NULL -- As the compiler saw it.
) LATE NAMED;

-- One row per function, whether inlined, out of line or both.
CREATE TABLE functions (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    dso_id BIGINT NOT NULL REFERENCES dsos, -- The binary that holds it.
    name TEXT NOT NULL, -- Qualified and demangled, without clone suffix, symbol version, hash or JIT tier. It has parameters, a file or a number only where the binary has another function of that name.
    linkage_name TEXT -- The raw symbol.
) LATE NAMED;

-- One row per distinct code address.
CREATE TABLE locations (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    dso_id BIGINT REFERENCES dsos, -- The binary; NULL if nothing was mapped there.
    file_offset BIGINT, -- Offset in that binary. For a return address it is one less, which lies in the call.
    address BIGINT, -- The ELF virtual address that was looked up, as addr2line takes it. NULL until the binary is found.
    unmapped_address BIGINT, -- The run-time address, where nothing was mapped.
    mode TEXT -- user, kernel, hypervisor, guest user or guest kernel.
) LATE NAMED KEEPS_IDS;

-- One row per function active at a location. A location of which nothing is known has none.
CREATE TABLE frames (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    location_id BIGINT NOT NULL REFERENCES locations, -- The code address.
    inline_depth INTEGER NOT NULL, -- 0 is the innermost function; the highest is the one that is out of line.
    is_inlined BOOLEAN NOT NULL, -- True for all but that outermost one.
    function_id BIGINT REFERENCES functions, -- NULL where only the line is known.
    file_id BIGINT REFERENCES files, -- The source file of the line.
    line INTEGER -- The line being run: in an outer frame, that of the inlined call.
) LATE NAMED;

-- One row per reason for which stacks of a profile end where they do.
CREATE TABLE stack_endings (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    reason TEXT NOT NULL, -- root, dump_too_small, not_copied, depth_limit, no_cfi, no_mapping, bad_frame, stack_switch, possible_gap (it reaches the root, but may lack a caller), not_traced (the callers were entered before a trace or in a gap), as_recorded (the recorded chain gives no reason) or no_callchain.
    sample_count BIGINT NOT NULL, -- Samples whose stack ends so.
    remedy TEXT, -- How to get whole stacks.
    is_cut BOOLEAN SINCE 2 -- Whether outer callers are known to be missing. False for root, possible_gap, as_recorded and no_callchain.
) DERIVED;

-- One row per node of the call tree. A node stands for the stack from it to the root.
CREATE TABLE stacks (
    id BIGINT PRIMARY KEY, -- Unique in the database, and greater than its parent's.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    parent_id BIGINT REFERENCES stacks, -- The caller; NULL for the outermost frame.
    location_id BIGINT NOT NULL REFERENCES locations, -- The code address.
    ending_id BIGINT NOT NULL REFERENCES stack_endings -- Why nothing is known beyond the outermost frame.
);

-- One row per sample.
CREATE TABLE samples (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    thread_id BIGINT REFERENCES threads, -- The thread, as it was named then.
    stack_id BIGINT REFERENCES stacks, -- The innermost node of its stack; NULL if no address was recorded.
    time_ns BIGINT, -- When it was taken.
    cpu INTEGER, -- The processor, if recorded (`-a` or `--sample-cpu`).
    period BIGINT NOT NULL -- Its cost, in the event's unit.
);

-- One row per sample that names its control group.
CREATE TABLE sample_cgroups (
    sample_id BIGINT PRIMARY KEY REFERENCES samples, -- The sample.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    cgroup_id BIGINT NOT NULL REFERENCES cgroups -- Its control group.
);

-- One row per sample of a tracepoint or probe, or of a ptwrite or power event in an Intel PT trace.
CREATE TABLE sample_tracepoints (
    sample_id BIGINT PRIMARY KEY REFERENCES samples, -- The sample.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    fields JSON NOT NULL -- The event's fields by name: fields ->> 'next_comm'.
);

-- One row per sample with a data address, weight or data source.
CREATE TABLE sample_memory (
    sample_id BIGINT PRIMARY KEY REFERENCES samples, -- The sample.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    data_address BIGINT, -- The virtual address that was accessed.
    mapping_id BIGINT REFERENCES mappings SINCE 2, -- What was mapped there at that time; NULL for the kernel's memory.
    physical_address BIGINT, -- Its physical address.
    data_page_size BIGINT, -- Size of the page that was accessed.
    code_page_size BIGINT, -- Size of the page that held the instruction.
    weight BIGINT, -- Usually the access's latency in cycles.
    instruction_latency INTEGER, -- Cycles from dispatch to completion.
    retire_latency INTEGER, -- Cycles to retire (x86) or in the pipeline (POWER).
    issue_latency INTEGER SINCE 2, -- Cycles from dispatch to issue (ARM SPE).
    translation_latency INTEGER SINCE 2, -- Cycles to translate the address (ARM SPE).
    data_source BIGINT, -- perf's raw data_src, decoded in the columns that follow.
    operation TEXT, -- load, store, prefetch or execute.
    level TEXT, -- Such as L1, L3 or RAM.
    is_hit BOOLEAN, -- Whether that level had the data.
    is_remote BOOLEAN, -- Whether that level is on another node.
    snoop TEXT, -- Such as none, hit, miss or hit modified.
    tlb TEXT, -- Such as L1 hit or L2 miss.
    is_locked BOOLEAN -- Whether the access was a locked one.
);

-- One row per entry of a sample's branch stack (`perf record -b`), or per sample that is a branch (`perf inject --itrace=b`).
CREATE TABLE branches (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    sample_id BIGINT NOT NULL REFERENCES samples, -- The sample.
    position INTEGER NOT NULL, -- 0 is the most recent branch.
    from_location_id BIGINT REFERENCES locations, -- The branch instruction.
    to_location_id BIGINT REFERENCES locations, -- Its target.
    is_mispredicted BOOLEAN, -- False if predicted; NULL if the processor does not say.
    is_abort BOOLEAN NOT NULL, -- Whether it aborted a transaction.
    is_taken BOOLEAN SINCE 2, -- False if it fell through, or ran only on a mispredicted path.
    cycles INTEGER, -- Cycles since the branch before.
    type TEXT -- Such as conditional, call or return (`-j any,save_type`).
);

-- One row per loop that --branch-history folded out of a sample's stack.
CREATE TABLE branch_loops (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    sample_id BIGINT NOT NULL REFERENCES samples, -- The sample.
    location_id BIGINT NOT NULL REFERENCES locations, -- The loop's most recent branch instruction.
    iterations INTEGER NOT NULL, -- How often the loop ran within the branch stack.
    cycles BIGINT -- Cycles of all those iterations.
);

-- One row per stretch that a thread spent off the processor (`perf record --switch-events`, or sched:sched_switch).
CREATE TABLE off_cpu_intervals (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT NOT NULL REFERENCES threads, -- The thread.
    stack_id BIGINT REFERENCES stacks, -- Where it stopped, if a sample was taken at the switch.
    cpu INTEGER, -- The processor that it left.
    start_ns BIGINT NOT NULL, -- When it was switched out.
    end_ns BIGINT, -- When it ran again; NULL if the recording does not say.
    reason TEXT, -- blocked or preempted; NULL if the kernel is too old to say.
    state TEXT SINCE 2, -- How it was blocked, if sched:sched_switch says: sleeping, uninterruptible, stopped or idle.
    runnable_since_ns BIGINT SINCE 2, -- When it was preempted or woken; NULL if the recording does not say.
    is_before_samples BOOLEAN SINCE 2 -- True if it began while perf was starting and took no samples yet. The event off-cpu leaves such waits out.
);

-- One row per slice of a thread's time on the processor, as its context switches show it. These rows make up the event on-cpu. The view on_cpu_details is easier to read.
CREATE TABLE on_cpu_slices (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT NOT NULL REFERENCES threads, -- The thread.
    stack_id BIGINT REFERENCES stacks, -- The stack of the sample that ended it, if there was one.
    cpu INTEGER, -- The processor on which it ended.
    time_ns BIGINT NOT NULL, -- When it ended.
    period BIGINT NOT NULL -- Nanoseconds that the thread had run since its last slice.
) SINCE 2;

-- One row per wake-up that ended a wait or started a thread (sched:sched_waking). The view wakeup_details is easier to read.
CREATE TABLE wakeups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT NOT NULL REFERENCES threads, -- The thread that was woken.
    stack_id BIGINT REFERENCES stacks, -- Where it waited.
    cpu INTEGER, -- The processor on which it then ran.
    time_ns BIGINT NOT NULL, -- When it was woken.
    blocked_ns BIGINT, -- From the start of the wait to the wake-up; NULL if the start is not in the recording.
    runnable_ns BIGINT, -- From the wake-up until it ran; NULL if the recording does not say.
    is_new_thread BOOLEAN NOT NULL, -- True if the thread had just been created.
    woken_by TEXT, -- thread, interrupt or softirq; NULL for the idle task and for threads outside the recorder's pid namespace.
    waker_thread_id BIGINT REFERENCES threads, -- The waking thread; NULL unless woken_by is thread.
    waker_stack_id BIGINT REFERENCES stacks -- The stack of the waking thread or interrupt. The outer frames of an interrupt's stack are those of the code that it interrupted.
) SINCE 2;

-- One row per system call (raw_syscalls:sys_enter and sys_exit, or syscalls:*). The view syscall_details is easier to read.
CREATE TABLE syscalls (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT NOT NULL REFERENCES threads, -- The thread, as it was named at the entry.
    stack_id BIGINT REFERENCES stacks, -- The stack at the entry, or else at the exit.
    cpu INTEGER, -- The processor at the entry, or else at the exit.
    number BIGINT NOT NULL, -- The system call number, which depends on the architecture.
    name TEXT, -- Such as openat; NULL if the number is unknown.
    start_ns BIGINT, -- When it was entered; NULL if the recording does not say.
    end_ns BIGINT, -- When it returned; NULL if the recording does not say.
    result BIGINT, -- What it returned: for an error, minus its errno.
    error TEXT -- Such as ENOENT; NULL unless it failed.
) SINCE 2;

-- One row per call in an Intel PT trace, in the order in which they ended. The view call_details is easier to read.
CREATE TABLE calls (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT REFERENCES threads, -- The thread, as it was named at the start.
    stack_id BIGINT NOT NULL REFERENCES stacks, -- The stack at the call's first traced instruction. Its innermost node is in the called function.
    cpu INTEGER, -- The processor on which it began, if the trace's buffers are by processor.
    number BIGINT NOT NULL, -- Numbers the profile's calls in the order in which they were first seen.
    parent_number BIGINT, -- The number of the call that made it, if the trace shows that.
    depth INTEGER NOT NULL, -- How many of its callers the trace shows.
    start_ns BIGINT, -- When it began; NULL if the trace does not show that, or has no times.
    end_ns BIGINT, -- When it ended; NULL if the trace does not show that, or has no times.
    instructions BIGINT, -- The traced instructions of the call and its callees; NULL unless its start and end were seen.
    started_by TEXT, -- call, tail call, system call, interrupt or signal; NULL if the start was not seen.
    ended_by TEXT, -- return, unwind (by longjmp or an exception) or tail call; NULL if the end was not seen.
    is_recursive BOOLEAN NOT NULL -- Whether it lies within another call of the same function.
) SINCE 2;

-- One row per kind of loss, filter or doubt.
CREATE TABLE diagnostics (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    kind TEXT NOT NULL, -- Such as lost_records or unresolved_samples.
    count BIGINT NOT NULL, -- How often it happened.
    detail TEXT -- What it means here, and how to mend it.
) LATE NAMED;

-- One row per event and sampled stack. The view stack_costs is easier to read.
CREATE TABLE stack_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    stack_id BIGINT REFERENCES stacks, -- The innermost node of the stack.
    thread_id BIGINT REFERENCES threads SINCE 2, -- NULL unless the profile is merged and only one thread had this stack. If several had it, thread_stack_rollups has a row for each.
    samples BIGINT NOT NULL, -- Samples with exactly this stack.
    period BIGINT NOT NULL -- The sum of their periods.
) LATE;

-- One row per event and sampled thread. The view thread_costs is easier to read.
CREATE TABLE thread_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    thread_id BIGINT REFERENCES threads, -- The thread.
    samples BIGINT NOT NULL, -- Its samples.
    period BIGINT NOT NULL -- The sum of their periods.
) LATE;

-- One row per event, thread and stack of a merged profile, but only for stacks that several threads share. The other stacks have their thread in stack_rollups.
CREATE TABLE thread_stack_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    thread_id BIGINT REFERENCES threads, -- The thread. In a merged profile it stands for all threads with its name and process name.
    stack_id BIGINT REFERENCES stacks, -- The innermost node of the stack.
    samples BIGINT NOT NULL, -- Their samples with exactly this stack.
    period BIGINT NOT NULL -- The sum of their periods.
) SINCE 2 LATE;

-- One row per event, branch instruction, target and type. The view branch_costs is easier to read.
CREATE TABLE branch_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- The event whose samples hold the branches.
    from_location_id BIGINT REFERENCES locations, -- The branch instruction.
    to_location_id BIGINT REFERENCES locations, -- Its target.
    type TEXT, -- Such as conditional, call or return.
    branches BIGINT NOT NULL, -- Its rows in branches that were taken.
    not_taken BIGINT SINCE 2, -- Its rows in branches that were not taken; NULL if release 1.0 stored the profile.
    predicted BIGINT NOT NULL, -- Those known to have been predicted.
    mispredicted BIGINT NOT NULL, -- Those known to have been mispredicted.
    aborts BIGINT NOT NULL, -- Those that aborted a transaction.
    timed BIGINT NOT NULL, -- Those with a count of cycles.
    cycles BIGINT NOT NULL -- The sum of these counts.
) LATE SUMMED;

-- One row per thread, waiting stack and reason: the sums of off_cpu_intervals, or else of the samples of `perf record --off-cpu`.
CREATE TABLE wait_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT NOT NULL REFERENCES threads, -- The thread.
    stack_id BIGINT REFERENCES stacks, -- Where it stopped.
    reason TEXT, -- blocked or preempted.
    is_before_samples BOOLEAN NOT NULL, -- True for waits that began while perf took no samples yet.
    waits BIGINT NOT NULL, -- Waits whose end is known. 0 for `perf record --off-cpu`, which gives their time but not their number.
    untimed BIGINT NOT NULL, -- Waits whose end is not known. They add no time.
    total_ns BIGINT NOT NULL, -- The time waited.
    runnable_ns BIGINT, -- The part of it that is known to have been runnable.
    longest_ns BIGINT -- The longest wait.
) SINCE 2 LATE DERIVED SUMMED;

-- One row per woken thread and stack, and waking thread and stack: the sums of wakeups, without those of new threads.
CREATE TABLE wakeup_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT NOT NULL REFERENCES threads, -- The thread that was woken.
    stack_id BIGINT REFERENCES stacks, -- Where it waited.
    woken_by TEXT, -- As in wakeups, or `not recorded` for blocked waits that ended without a recorded wake-up.
    waker_thread_id BIGINT REFERENCES threads, -- The waking thread.
    waker_stack_id BIGINT REFERENCES stacks, -- The stack at the wake-up.
    wakeups BIGINT NOT NULL, -- Wake-ups whose wait has a known start.
    untimed BIGINT NOT NULL, -- The other wake-ups, which add no time.
    total_ns BIGINT NOT NULL, -- The time blocked and runnable.
    runnable_ns BIGINT, -- The time runnable.
    longest_ns BIGINT -- The longest wait.
) SINCE 2 LATE SUMMED;

-- One row per stack in wait_rollups and wakeup_rollups. Its names are as reports show them. The view wait_sites adds the path as text.
CREATE TABLE wait_stacks (
    stack_id BIGINT PRIMARY KEY REFERENCES stacks, -- The innermost node of the stack.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    function TEXT NOT NULL, -- The function by which the thread entered the C library, or else its innermost user function, or else the one by which a kernel thread entered the scheduler.
    called_from TEXT, -- The caller of that function; NULL if it is not known.
    line INTEGER, -- The line of that call.
    kernel_function TEXT, -- The innermost kernel function outside the scheduler, such as hrtimer_wakeup.
    path_hash BIGINT NOT NULL -- A 63-bit hash of the names of its user frames, or of all its frames if it has none. It cannot be compared with that in stack_paths.
) SINCE 2 LATE NAMED DERIVED;

-- One row per thread and bin of a histogram of its delays on the run queue. A bin holds about 5% of the delays, or 0.5% above the 95th percentile. One more row counts the untimed delays.
CREATE TABLE run_queue_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    thread_id BIGINT NOT NULL REFERENCES threads, -- The thread.
    delays BIGINT NOT NULL, -- How many delays the bin holds.
    total_ns BIGINT NOT NULL, -- Their sum.
    longest_ns BIGINT, -- The longest of them, which is the bin's upper edge.
    bucket INTEGER, -- longest_ns on a logarithmic scale. Merging adds up the bins that have the same. Not for queries.
    untimed BIGINT NOT NULL -- Delays whose start or end is not known. 0 in the rows of bins.
) SINCE 2 LATE DERIVED SUMMED;

-- One row per system call and bin of a histogram of its durations, with bins as in run_queue_rollups. One more row counts its untimed calls, and one each of its errors.
CREATE TABLE syscall_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    number INTEGER NOT NULL, -- The system call number, which depends on the architecture.
    name TEXT, -- Such as openat; NULL if the number is unknown.
    calls BIGINT NOT NULL, -- How many calls the bin holds, failed ones included.
    total_ns BIGINT NOT NULL, -- The sum of their durations.
    longest_ns BIGINT, -- The longest of them, which is the bin's upper edge.
    bucket INTEGER, -- longest_ns on a logarithmic scale. Merging adds up the bins that have the same. Not for queries.
    untimed BIGINT NOT NULL, -- Calls whose entry or exit was not recorded. 0 in the rows of bins.
    error TEXT, -- Such as ENOENT in the row of an error; else NULL.
    errors BIGINT NOT NULL -- How many calls failed with that error.
) SINCE 2 LATE SUMMED;

-- One row per event and binary name. The view dso_costs is easier to read.
CREATE TABLE dso_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    dso_id BIGINT REFERENCES dsos, -- The first binary of that name.
    self_samples BIGINT NOT NULL, -- Samples whose innermost frame is in the binary.
    self_period BIGINT NOT NULL, -- The sum of their periods.
    total_samples BIGINT NOT NULL, -- Samples with the binary anywhere in the stack, each counted once.
    total_period BIGINT NOT NULL -- The sum of their periods.
) LATE NAMED;

-- One row per event, binary name and function name. The view function_costs is easier to read.
CREATE TABLE function_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    dso_id BIGINT REFERENCES dsos, -- The first binary of that name.
    function_id BIGINT REFERENCES functions, -- The first function of that name there; NULL for unnamed code.
    self_samples BIGINT NOT NULL, -- Samples whose innermost frame is the function.
    self_period BIGINT NOT NULL, -- The sum of their periods.
    total_samples BIGINT NOT NULL, -- Samples with the function anywhere in the stack, each counted once.
    total_period BIGINT NOT NULL -- The sum of their periods.
) LATE NAMED;

-- One row per event, function and source line. The view line_costs is easier to read.
CREATE TABLE line_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    dso_id BIGINT REFERENCES dsos, -- The first binary of that name.
    function_id BIGINT REFERENCES functions, -- The first function of that name there; NULL for unnamed code.
    file_id BIGINT REFERENCES files, -- The source file.
    line INTEGER, -- The line in it.
    self_samples BIGINT NOT NULL, -- Samples whose innermost frame is on the line.
    self_period BIGINT NOT NULL, -- The sum of their periods.
    total_samples BIGINT NOT NULL, -- Samples with the line anywhere in the stack, each counted once.
    total_period BIGINT NOT NULL -- The sum of their periods.
) LATE NAMED;

-- One row per event, caller and callee. The view call_edges is easier to read.
CREATE TABLE call_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    caller_dso_id BIGINT REFERENCES dsos, -- The caller's binary.
    caller_function_id BIGINT REFERENCES functions, -- The caller; NULL for unnamed code.
    callee_dso_id BIGINT REFERENCES dsos, -- The callee's binary.
    callee_function_id BIGINT REFERENCES functions, -- The callee, inlined or not; NULL for unnamed code.
    self_samples BIGINT NOT NULL, -- Samples whose innermost frame is the callee, called by this caller.
    self_period BIGINT NOT NULL, -- The sum of their periods.
    total_samples BIGINT NOT NULL, -- Samples with the call anywhere in the stack, each counted once.
    total_period BIGINT NOT NULL -- The sum of their periods.
) LATE NAMED;

-- One row per event, inlined function and call site. The view inline_costs is easier to read.
CREATE TABLE inline_rollups (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    event_id BIGINT NOT NULL REFERENCES events, -- What was counted.
    dso_id BIGINT REFERENCES dsos, -- The first binary of that name.
    function_id BIGINT REFERENCES functions, -- The inlined function.
    caller_function_id BIGINT REFERENCES functions, -- The function it was inlined into.
    file_id BIGINT REFERENCES files, -- The source file of the call.
    line INTEGER, -- The line of the call.
    self_samples BIGINT NOT NULL, -- Samples whose innermost frame is the function, inlined here.
    self_period BIGINT NOT NULL, -- The sum of their periods.
    total_samples BIGINT NOT NULL, -- Samples with this inlined call anywhere in the stack, each counted once.
    total_period BIGINT NOT NULL -- The sum of their periods.
) LATE NAMED;

-- One row per stack that was sampled or is in wait_stacks. With the next two tables it is an index of the functions in each stack. The views stack_names and stack_functions are easier to read.
CREATE TABLE stack_paths (
    stack_id BIGINT PRIMARY KEY REFERENCES stacks, -- The innermost node of the stack.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    path_hash BIGINT NOT NULL, -- A 63-bit hash of its frames' names in order, and of the reason if it is cut. The same in every profile and database.
    block_id BIGINT NOT NULL REFERENCES stacks, -- Its block in function_bitmaps. This is only a number, and says nothing about the stack with that id.
    bit_number INTEGER NOT NULL -- Its bit there, from 0 to 62. Stacks with the same functions may share one.
) SINCE 2 LATE NAMED DERIVED;

-- One row per binary name, function name and source file in the call tree. The view stack_functions is easier to read.
CREATE TABLE path_functions (
    id BIGINT PRIMARY KEY, -- Unique in the database.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    dso_id BIGINT REFERENCES dsos, -- The first binary of that name.
    name TEXT, -- The function's name; NULL for unnamed code.
    file_id BIGINT REFERENCES files -- The source file.
) SINCE 2 LATE NAMED DERIVED;

-- One row per block of the stacks in stack_paths and function in any of them. The view stack_functions is easier to read.
CREATE TABLE function_bitmaps (
    block_id BIGINT PRIMARY KEY REFERENCES stacks, -- A block of up to 63 sets of functions. To be unique in the database, blocks are numbered with ids from the profile's range in stacks.
    path_function_id BIGINT PRIMARY KEY REFERENCES path_functions, -- The function, with the file of its outermost frame.
    profile_id BIGINT NOT NULL REFERENCES profiles, -- The profile it belongs to.
    bits BIGINT NOT NULL -- Bit n is set if the block's stacks with that bit_number hold the function.
) SINCE 2 LATE NAMED DERIVED;

-- Besides the primary keys. Every load pays for these, so each must earn its place.
CREATE INDEX labels_by_profile ON labels (profile_id);
CREATE INDEX profiles_without_samples ON profiles (id) WHERE sample_count = 0 SINCE 2;
CREATE INDEX profiles_by_recording ON profiles (substr(lineage, 1, 40)) SINCE 2;
CREATE INDEX merged_recordings_by_fingerprint ON merged_recordings (fingerprint);
CREATE INDEX merged_recordings_by_profile ON merged_recordings (profile_id);
CREATE INDEX events_by_profile ON events (profile_id);
CREATE UNIQUE INDEX id_ranges_by_profile ON id_ranges (profile_id, table_name);
CREATE UNIQUE INDEX frames_by_location ON frames (location_id, inline_depth);

-- SQLite joins by nested loops, and needs this to get from a function's name to its bitmaps.
-- PostgreSQL joins by hashing, and would refuse to index a long name.
CREATE INDEX path_functions_by_name ON path_functions (profile_id, name) ONLY SQLITE;

-- For a plain WHERE profile_id = N. SQLite gets these with its tenth profile, so that a few
-- recordings do not pay for them. PostgreSQL gets them with its second, as cheap BRIN indexes.
CREATE INDEX IF NOT EXISTS processes_by_profile ON processes (profile_id);
CREATE INDEX IF NOT EXISTS threads_by_profile ON threads (profile_id);
CREATE INDEX IF NOT EXISTS dsos_by_profile ON dsos (profile_id);
CREATE INDEX IF NOT EXISTS files_by_profile ON files (profile_id);
CREATE INDEX IF NOT EXISTS functions_by_profile ON functions (profile_id);
CREATE INDEX IF NOT EXISTS locations_by_profile ON locations (profile_id);
CREATE INDEX IF NOT EXISTS frames_by_profile ON frames (profile_id);
CREATE INDEX IF NOT EXISTS stacks_by_profile ON stacks (profile_id);
CREATE INDEX IF NOT EXISTS stack_paths_by_profile ON stack_paths (profile_id) ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS wait_stacks_by_profile ON wait_stacks (profile_id) ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS samples_by_profile ON samples (profile_id);
CREATE INDEX IF NOT EXISTS diagnostics_by_profile ON diagnostics (profile_id);

-- PostgreSQL takes any range of ids for a ninth of the table, so it would read all rows to find the
-- costs of a few profiles. It gets these B-trees with its hundredth profile.
CREATE INDEX IF NOT EXISTS stack_rollups_by_event ON stack_rollups (event_id) SINCE 2 ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS thread_rollups_by_event ON thread_rollups (event_id) SINCE 2 ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS branch_rollups_by_event ON branch_rollups (event_id) SINCE 2 ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS dso_rollups_by_event ON dso_rollups (event_id) SINCE 2 ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS function_rollups_by_event ON function_rollups (event_id) SINCE 2 ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS line_rollups_by_event ON line_rollups (event_id) SINCE 2 ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS call_rollups_by_event ON call_rollups (event_id) SINCE 2 ONLY POSTGRESQL;
CREATE INDEX IF NOT EXISTS inline_rollups_by_event ON inline_rollups (event_id) SINCE 2 ONLY POSTGRESQL;
