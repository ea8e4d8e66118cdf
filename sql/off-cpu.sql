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
chosen_profiles AS (SELECT * FROM profiles ORDER BY id DESC LIMIT 1),
waits AS MATERIALIZED (
    SELECT t.comm, w.stack_id, reason, is_before_samples, sum(waits) AS waits,
        sum(untimed) AS unfinished, sum(total_ns) AS total_ns, sum(runnable_ns) AS runnable_ns,
        max(longest_ns) AS longest_ns
    FROM chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN wait_rollups w CROSS JOIN threads t
    WHERE r.profile_id = p.id AND r.table_name = 'wait_rollups'
        AND w.id BETWEEN r.first_id AND r.last_id AND t.id = w.thread_id
    GROUP BY t.comm, w.stack_id, reason, is_before_samples
),
depths AS MATERIALIZED (
    SELECT stack_id, (SELECT depth FROM wait_sites s WHERE s.stack_id = w.stack_id) AS depth
    FROM (SELECT DISTINCT stack_id FROM waits) w
),
sites AS MATERIALIZED (
    SELECT stack_id,
        (SELECT frame_name FROM stack_frames f
         WHERE f.stack_id = d.stack_id AND f.depth = d.depth) AS function,
        (SELECT frame_name FROM stack_frames f
         WHERE f.stack_id = d.stack_id AND f.depth = d.depth + 1 AND dso IS NOT NULL) AS called_from,
        (SELECT line FROM stack_frames f
         WHERE f.stack_id = d.stack_id AND f.depth = d.depth + 1) AS line
    FROM depths d
)
SELECT round(sum(total_ns) / 1000000.0, 3) AS total_ms,
    CASE WHEN sum(waits) > 0 OR sum(total_ns) = 0 THEN sum(waits) END AS waits, comm, reason,
    function, called_from, round(max(longest_ns) / 1000000.0, 3) AS longest_ms,
    sum(unfinished) AS unfinished,
    round((sum(total_ns) - coalesce(sum(runnable_ns), 0)) / 1000000.0, 3) AS blocked_ms,
    round(sum(runnable_ns) / 1000000.0, 3) AS runnable_ms,
    CASE WHEN count(line) = count(*) AND min(line) = max(line) THEN min(line) END AS line,
    CASE WHEN is_before_samples THEN 'began before the first sample'
        WHEN function IS NULL THEN 'no stack was sampled' END AS note
FROM waits LEFT JOIN sites USING (stack_id)
GROUP BY comm, reason, function, called_from, is_before_samples
ORDER BY sum(total_ns) DESC, comm NULLS LAST, reason NULLS LAST, function NULLS LAST,
    called_from NULLS LAST, is_before_samples
LIMIT (SELECT row_limit FROM params);
