-- Pieces that views.sql uses as @name(argument, ...). A piece starts at its "-- @" line, which may
-- name the one database that it is for, and ends at an empty line. Every difference between the
-- two dialects of the views is here.

-- The ids of a profile are consecutive, so these joins turn a filter on the profile or event into a
-- range of the table's primary key. They remove no row.
-- @in_range(table, row)
JOIN id_ranges r ON r.table_name = '{table}' AND {row}.id BETWEEN r.first_id AND r.last_id

-- @by_profile(table, row)
@in_range({table}, {row}) AND r.profile_id = {row}.profile_id
JOIN profiles p ON p.id = r.profile_id

-- This one does not compare the row's profile_id too: PostgreSQL would take the two conditions for
-- independent, expect one row, and choose joins that suit only that.
-- @by_event(table, row)
@in_range({table}, {row})
JOIN profiles p ON p.id = r.profile_id
JOIN events e ON e.profile_id = r.profile_id AND @has_event({row})

-- The + keeps SQLite from building an index of all profiles' rows for one query.
-- @has_event(row) sqlite
+{row}.event_id = e.id

-- The + keeps PostgreSQL from expecting no rows for an id that is newer than its statistics.
-- @has_event(row) postgresql
{row}.event_id = e.id + 0

-- PostgreSQL has a BRIN index instead: with this join it would expect far too few rows.
-- @in_profile_stacks(row) postgresql
 /* by the index on profile_id */

-- @in_profile_stacks(row) sqlite
 JOIN id_ranges r ON r.table_name = 'stacks' AND {row}.stack_id BETWEEN r.first_id AND r.last_id AND r.profile_id = {row}.profile_id

-- This always holds. It lets SQLite use path_functions_by_name, but would spoil PostgreSQL's estimates.
-- @same_profile(row, other) sqlite
 AND {row}.profile_id = {other}.profile_id

-- @same_profile(row, other) postgresql
 AND TRUE

-- For a join that is run again for each stack. PostgreSQL would scan the table each time to hash it.
-- @by_index(table, row, condition) sqlite
{table} {row} ON {condition}

-- @by_index(table, row, condition) postgresql
LATERAL (SELECT * FROM {table} {row} WHERE {condition} OFFSET 0) {row} ON TRUE

-- PostgreSQL's statistics say that a function is in a few stacks, and it then joins by loops that
-- take minutes for a hot one. These two make it expect any function in about a tenth of the stacks.
-- @unguessed(name) postgresql
coalesce({name})

-- @has_bit(bits, number) postgresql
({bits} >> {number}) & 1 BETWEEN 1 AND {number} + 1

-- @unguessed(name) sqlite
{name}

-- @has_bit(bits, number) sqlite
({bits} >> {number}) & 1

-- The names of a stack's frames, outermost first.
-- @joined_names(stack) sqlite
(SELECT group_concat(frame_name, ' > ') FROM (SELECT frame_name FROM stack_frames WHERE stack_id = {stack} ORDER BY depth DESC))

-- @joined_names(stack) postgresql
(SELECT string_agg(frame_name, ' > ' ORDER BY depth DESC) FROM stack_frames WHERE stack_id = {stack})

-- Joins the column frame_name of a query's rows, in their order.
-- @joined_frames(query) sqlite
(SELECT group_concat(frame_name, ' > ') FROM ({query}))

-- @joined_frames(query) postgresql
(SELECT string_agg(frame_name, ' > ') FROM ({query}) ordered)

-- @derived_event_columns(name, row, condition)
    (SELECT id FROM events WHERE profile_id = {row}.profile_id AND name = '{name}' AND pmu = 'derived' AND {condition}) AS event_id, -- The event {name}; NULL if this row is not counted in it.
    CASE WHEN {condition} THEN '{name}' END AS event, -- Its name.
    CASE WHEN {condition} THEN '{name}' END AS quantity, -- What it counts, which is the same as its name.
    (SELECT is_wall_time FROM events WHERE profile_id = {row}.profile_id AND name = '{name}' AND pmu = 'derived' AND {condition}) AS is_wall_time, -- Whether the event is a part of wall-clock time, as `--event wall` adds it up.
    CAST('nanoseconds' AS TEXT) AS unit, -- What the period counts.

-- @frame_name()
    coalesce(fn.name, CASE WHEN substr(d.name, 1, 1) = '[' THEN d.name END, '[' || coalesce(d.name, 'unknown') || ']') AS frame_name, -- The name that reports show: the function's, or else the binary's in brackets.

-- @directory(path) sqlite
rtrim({path}, replace({path}, '/', ''))

-- @directory(path) postgresql
left({path}, length({path}) + 1 - strpos(reverse('/' || {path}), '/'))

-- @rollups(table)
{table} c
@by_event({table}, c)

-- @profile_columns()
    p.id AS profile_id, -- The profile.
    p.name AS profile, -- Its name.
    p.hostname AS hostname, -- The machine that was recorded.
    p.started_at AS started_at, -- When the recording started.
    p.started_at_is_exact AS started_at_is_exact, -- False if started_at is a guess from the file's time.

-- @event_columns()
@profile_columns()
    e.id AS event_id, -- The event. Add up only the costs of one quantity.
    e.name AS event, -- Its name.
    e.unit AS unit, -- What its periods count.
    e.quantity AS quantity, -- What the event counts, under one name in all profiles and on all kinds of core.
    e.is_wall_time AS is_wall_time, -- Whether the event is a part of wall-clock time, as `--event wall` adds it up.

-- @thread_columns(row)
    {row}.thread_id AS thread_id, -- The thread. A rename or an exec starts a new one.
    t.process_id AS process_id, -- Its process. Unlike pid, it stands for only one.
    t.pid AS pid, -- Process id.
    t.tid AS tid, -- Thread id.
    t.comm AS comm, -- The thread's name at that time.
    pr.name AS process, -- The process's name.

-- @thread_lookups(row)
LOOKUP threads t ON t.id = {row}.thread_id
LOOKUP processes pr ON pr.id = t.process_id

-- @time_columns(time)
    {time} AS time_ns, -- The time on the recording's clock.
    @ratio({time} - p.start_ns, 1000000000) AS seconds, -- Seconds since the recording's first sample.
    @timestamp({time} + p.wall_offset_ns) AS wall_time, -- The wall-clock time, in UTC.
    p.started_at_is_exact AS wall_time_is_exact, -- False if wall_time is estimated from the file's time.

-- @code_columns()
    d.name AS dso, -- The binary of the innermost frame.
    fn.name AS function, -- The innermost function, which may be an inlined one.
    @symbol(k.location_id) AS symbol, -- The out-of-line function around it.
    fi.path AS file, -- The innermost frame's source file.
    f.line AS line, -- The line in it.
    @hex(l.address) AS address_hex, -- Its ELF virtual address.

-- @code_lookups(row)
LOOKUP stacks k ON k.id = {row}.stack_id
LOOKUP locations l ON l.id = k.location_id
LOOKUP dsos d ON d.id = l.dso_id
LOOKUP frames f ON f.location_id = k.location_id AND f.inline_depth = 0
LOOKUP functions fn ON fn.id = f.function_id
LOOKUP files fi ON fi.id = f.file_id

-- @symbol(location)
(SELECT named.name FROM frames outermost JOIN functions named ON named.id = outermost.function_id WHERE outermost.location_id = {location} AND NOT outermost.is_inlined)

-- @cost_columns(what)
    c.self_samples AS self_samples, -- Samples whose innermost frame is {what}.
    c.self_period AS self_period, -- The sum of their periods.
    @ratio(c.self_period, e.total_period) AS self_share, -- That sum as a share of the event's, from 0 to 1.
    c.total_samples AS total_samples, -- Samples with {what} anywhere in the stack, each counted once.
    c.total_period AS total_period, -- The sum of their periods.
    @ratio(c.total_period, e.total_period) AS total_share, -- That sum as a share of the event's, from 0 to 1.

-- @function_columns()
    d.name AS dso, -- The binary's name; NULL where nothing was mapped.
    fn.name AS function, -- The function's name; NULL for unnamed code.

-- @function_lookups()
LOOKUP dsos d ON d.id = c.dso_id
LOOKUP functions fn ON fn.id = c.function_id

-- @ratio(part, whole)
CAST({part} AS DOUBLE PRECISION) / nullif({whole}, 0)

-- @hex(number) sqlite
CASE WHEN {number} IS NOT NULL THEN printf('0x%x', {number}) END

-- @hex(number) postgresql
'0x' || to_hex({number})

-- The 10^10 seconds that are added and taken away keep the remainder positive before 1970.
-- @timestamp(ns) sqlite
datetime((({ns}) / 1000 + 10000000000000000) / 1000000 - 10000000000, 'unixepoch') || printf('.%06d', (({ns}) / 1000 + 10000000000000000) % 1000000)

-- @timestamp(ns) postgresql
TIMESTAMPTZ '1970-01-01 00:00:00+00' + (({ns}) / 1000) * INTERVAL '1 microsecond'

-- The items of an ordered query that refers to the tables before it: key counts them from 0.
-- SQLite has no LATERAL, and pushes no filter into a recursive view.
-- @each(query) sqlite
json_each((SELECT json_group_array(item) FROM ({query})))

-- @each(query) postgresql
LATERAL (SELECT row_number() OVER () - 1 AS key, item AS value FROM ({query}) items)

-- json_each is on both databases, but types its values differently. No -> operator here: before
-- SQLite 3.38, one use of it makes the whole file unreadable.
-- @field_text(field) sqlite
CAST({field}.value AS TEXT)

-- @field_text(field) postgresql
{field}.value #>> '{}'

-- @field_integer(field) sqlite
CASE WHEN {field}.type = 'integer' THEN {field}.value END

-- @field_integer(field) postgresql
CASE WHEN json_typeof({field}.value) = 'number' THEN {field}.value::text::bigint END
