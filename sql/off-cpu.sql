-- Where threads waited, and for how long.
-- Needs `perf record --switch-events`, and for the functions `-e sched:sched_switch -g` or
-- `-e context-switches -c 1 -g`. A wait whose end was not recorded counts only as unfinished.
-- No rows: waits need perf record --switch-events.
WITH
params AS (SELECT
    20 AS row_limit -- The most rows.
),
-- The profiles to report on.
chosen_profiles AS (SELECT * FROM profiles ORDER BY id DESC LIMIT 1),
by_stack AS (
    SELECT thread_id, reason, stack_id, count(duration_ns) AS waits,
        count(*) - count(duration_ns) AS unfinished,
        coalesce(sum(duration_ns), 0) AS total_ns, max(duration_ns) AS longest_ns
    FROM off_cpu_details
    WHERE profile_id IN (SELECT id FROM chosen_profiles)
    GROUP BY thread_id, reason, stack_id
),
-- The innermost user frame, which is usually the C library's.
entries AS MATERIALIZED (
    SELECT stack_id,
        (SELECT function FROM stack_frames f WHERE f.stack_id = waited.stack_id
         ORDER BY coalesce(mode, '') <> 'user', is_inlined, depth LIMIT 1) AS function,
        (SELECT dso FROM stack_frames f WHERE f.stack_id = waited.stack_id
         ORDER BY coalesce(mode, '') <> 'user', depth LIMIT 1) AS dso
    FROM (SELECT DISTINCT stack_id FROM by_stack) waited
),
-- The innermost user frame in another binary, which is usually the program's.
places AS MATERIALIZED (
    SELECT stack_id, function,
        (SELECT f.function FROM stack_frames f
         WHERE f.stack_id = entries.stack_id AND mode = 'user' AND f.dso <> entries.dso
         ORDER BY depth LIMIT 1) AS called_from
    FROM entries
)
SELECT round(sum(total_ns) / 1000000.0, 3) AS total_ms, sum(waits) AS waits, comm, reason,
    function, called_from, round(max(longest_ns) / 1000000.0, 3) AS longest_ms,
    sum(unfinished) AS unfinished
FROM by_stack
JOIN threads t ON t.id = by_stack.thread_id
LEFT JOIN places USING (stack_id)
-- The idle task is off the processor whenever there is work.
WHERE t.tid IS NULL OR t.tid <> 0
GROUP BY comm, reason, function, called_from
ORDER BY sum(total_ns) DESC, comm NULLS LAST, reason NULLS LAST, function NULLS LAST
LIMIT (SELECT row_limit FROM params);
