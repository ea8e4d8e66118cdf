-- How often each function was called, and how long its calls took.
-- Needs an Intel PT trace. Durations include callees and waits. A call whose start or end is not in
-- the trace counts as open, and adds to no duration. A recursive call is not added to totals twice.
-- No rows: calls need perf record -e intel_pt//u.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    CAST(NULL AS TEXT) AS function_name, -- Only this function, with a row for each caller.
    CAST(NULL AS TEXT) AS dso_name -- Only this binary.
),
-- The profiles to report on.
chosen_profiles AS (SELECT * FROM profiles ORDER BY coalesce(last_replaced_id, id) DESC LIMIT 1),
subjects AS (SELECT function_name AS name FROM params),
-- Added up first, so that names are looked up once a stack.
by_stack AS MATERIALIZED (
    SELECT min(c.id) AS call_id, count(*) AS calls, count(*) - count(instructions) AS open_calls,
        count(c.end_ns - c.start_ns) AS timed, sum(c.end_ns - c.start_ns) AS time_ns,
        max(c.end_ns - c.start_ns) AS longest_ns,
        sum(CASE WHEN NOT is_recursive THEN c.end_ns - c.start_ns END) AS outermost_ns,
        sum(CASE WHEN NOT is_recursive THEN instructions END) AS instructions
    FROM chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN calls c
    WHERE r.profile_id = p.id AND r.table_name = 'calls' AND c.id BETWEEN r.first_id AND r.last_id
    GROUP BY stack_id
),
-- PostgreSQL would make a join with call_details by looking up the names of all calls.
named AS MATERIALIZED (
    SELECT b.*, (SELECT function FROM call_details WHERE call_id = b.call_id) AS function,
        (SELECT dso FROM call_details WHERE call_id = b.call_id) AS dso,
        CASE WHEN function_name IS NOT NULL
            THEN (SELECT caller FROM call_details WHERE call_id = b.call_id) END AS caller
    FROM params CROSS JOIN by_stack b
)
SELECT sum(outermost_ns) AS total_ns, sum(calls) AS calls, function, caller,
    round(1.0 * sum(time_ns) / nullif(sum(timed), 0), 1) AS mean_ns,
    max(longest_ns) AS longest_ns, sum(instructions) AS instructions,
    sum(open_calls) AS open_calls, dso
FROM params CROSS JOIN named
WHERE (dso_name IS NULL OR dso = dso_name)
    AND (function_name IS NULL OR function IN (SELECT name FROM subjects))
GROUP BY function, dso, caller
ORDER BY sum(outermost_ns) DESC NULLS LAST, sum(instructions) DESC NULLS LAST, sum(calls) DESC,
    function NULLS LAST, dso NULLS LAST, caller NULLS LAST
LIMIT (SELECT row_limit FROM params);
