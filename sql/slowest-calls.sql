-- The single calls that took longest.
-- Needs an Intel PT trace. Calls whose start or end is not in the trace are left out. A trace
-- without times is ranked by instructions.
-- No rows: calls need perf record -e intel_pt//u.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    CAST(NULL AS TEXT) AS function_name, -- Only calls of this function.
    CAST(NULL AS TEXT) AS dso_name -- Only this binary.
),
-- The profiles to report on.
chosen_profiles AS (SELECT * FROM profiles ORDER BY coalesce(last_replaced_id, id) DESC LIMIT 1),
subjects AS (SELECT function_name AS name FROM params),
wanted_stacks AS MATERIALIZED (
    SELECT k.id
    FROM params CROSS JOIN chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN stacks k
    JOIN locations l ON l.id = k.location_id
    LEFT JOIN dsos d ON d.id = l.dso_id
    LEFT JOIN frames f ON f.location_id = l.id AND NOT f.is_inlined
    LEFT JOIN functions fn ON fn.id = f.function_id
    WHERE r.profile_id = p.id AND r.table_name = 'stacks' AND k.id BETWEEN r.first_id AND r.last_id
        AND coalesce(function_name, dso_name) IS NOT NULL
        AND (dso_name IS NULL OR d.name = dso_name)
        AND (function_name IS NULL OR fn.name IN (SELECT name FROM subjects))
),
-- Picked first, so that names are looked up only for these.
slowest AS MATERIALIZED (
    SELECT c.id, c.end_ns - c.start_ns AS duration_ns, instructions, depth, stack_id, thread_id,
        c.start_ns - p.start_ns AS since_start_ns
    FROM params CROSS JOIN chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN calls c
    WHERE r.profile_id = p.id AND r.table_name = 'calls' AND c.id BETWEEN r.first_id AND r.last_id
        AND instructions IS NOT NULL
        AND (coalesce(function_name, dso_name) IS NULL OR stack_id IN (SELECT id FROM wanted_stacks))
    ORDER BY c.end_ns - c.start_ns DESC NULLS LAST, instructions DESC, c.id
    LIMIT (SELECT row_limit FROM params)
),
-- PostgreSQL would make a join with call_details by looking up the names of all calls.
named AS MATERIALIZED (
    SELECT stack_id, (SELECT function FROM call_details WHERE call_id = s.id) AS function,
        (SELECT caller FROM call_details WHERE call_id = s.id) AS caller,
        (SELECT dso FROM call_details WHERE call_id = s.id) AS dso
    FROM (SELECT stack_id, min(id) AS id FROM slowest GROUP BY stack_id) s
)
SELECT duration_ns, function, caller, instructions, depth,
    round(since_start_ns / 1e9, 9) AS seconds, comm, tid, dso, s.id AS call_id
FROM slowest s JOIN named USING (stack_id) LEFT JOIN threads t ON t.id = s.thread_id
ORDER BY duration_ns DESC NULLS LAST, instructions DESC, call_id;
