-- Where threads waited, and for how long.
-- The function is the one by which the thread entered the C library, or else its innermost one.
-- Time is runnable from a preemption or a recorded wake-up on; the rest is blocked. A wait whose end
-- was not recorded counts only as unfinished.
-- No rows: waits need perf record --switch-events or --off-cpu, or perf sched record.
WITH
params AS (SELECT
    20 AS row_limit -- The most rows.
),
-- The profiles to report on.
chosen_profiles AS (SELECT * FROM profiles ORDER BY coalesce(last_replaced_id, id) DESC LIMIT 1),
waits AS NOT MATERIALIZED (
    SELECT w.* FROM chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN wait_rollups w
    WHERE r.profile_id = p.id AND r.table_name = 'wait_rollups'
        AND w.id BETWEEN r.first_id AND r.last_id
)
SELECT round(sum(total_ns) / 1000000.0, 3) AS total_ms,
    CASE WHEN sum(waits) > 0 OR sum(total_ns) = 0 THEN sum(waits) END AS waits, comm, reason,
    function, called_from, round(max(longest_ns) / 1000000.0, 3) AS longest_ms,
    sum(untimed) AS unfinished,
    round((sum(total_ns) - coalesce(sum(runnable_ns), 0)) / 1000000.0, 3) AS blocked_ms,
    round(sum(runnable_ns) / 1000000.0, 3) AS runnable_ms,
    CASE WHEN count(line) = count(*) AND min(line) = max(line) THEN min(line) END AS line,
    CASE WHEN is_before_samples THEN 'began before the first sample'
        WHEN function IS NULL THEN 'no stack was sampled' END AS note
FROM waits w
LEFT JOIN threads t ON t.id = w.thread_id
LEFT JOIN wait_stacks s ON s.stack_id = w.stack_id
GROUP BY comm, reason, function, called_from, is_before_samples
ORDER BY sum(total_ns) DESC, comm NULLS LAST, reason NULLS LAST, function NULLS LAST,
    called_from NULLS LAST, is_before_samples
LIMIT (SELECT row_limit FROM params);
