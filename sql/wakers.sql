-- Who ended the waits: the waking thread and its stack, for each waiting stack.
-- The time runs from the start of a wait until the thread ran again. A wake-up from an interrupt is
-- credited to its handler, not to the thread that it interrupted. A wait whose start was not
-- recorded counts only as untimed. Without perf record -a, wake-ups from outside are not recorded.
-- No rows: wakers need perf sched record -g.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    CAST(NULL AS TEXT) AS function_name -- Only waits with this function in their stack.
),
-- The profiles to report on.
chosen_profiles AS (SELECT * FROM profiles ORDER BY id DESC LIMIT 1),
subjects AS (SELECT function_name AS name FROM params),
pairs AS MATERIALIZED (
    SELECT w.*, coalesce(stack_id, 0) AS stack_key,
        (SELECT comm FROM threads WHERE id = w.thread_id) AS comm,
        (SELECT comm FROM threads WHERE id = w.waker_thread_id) AS waker_comm,
        (SELECT tid FROM threads WHERE id = w.waker_thread_id) AS waker_tid
    FROM chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN wakeup_rollups w
    WHERE r.profile_id = p.id AND r.table_name = 'wakeup_rollups'
        AND w.id BETWEEN r.first_id AND r.last_id AND EXISTS (
            SELECT 1 FROM events WHERE profile_id = p.id AND name LIKE 'sched:sched_wak%')
),
sleepers AS MATERIALIZED (
    SELECT stack_key, (SELECT path FROM wait_sites s WHERE s.stack_id = w.stack_id) AS path
    FROM (SELECT DISTINCT stack_id, stack_key FROM pairs) w, params
    WHERE function_name IS NULL OR EXISTS (
        SELECT 1 FROM stack_frames f
        WHERE f.stack_id = w.stack_id AND f.function IN (SELECT name FROM subjects))
),
wakers AS MATERIALIZED (
    SELECT waker_stack_id, woken_by,
        CASE WHEN woken_by = 'thread'
            THEN (SELECT path FROM wait_sites s WHERE s.stack_id = w.waker_stack_id)
            ELSE (SELECT kernel_function FROM wait_sites s WHERE s.stack_id = w.waker_stack_id)
        END AS waker_path
    FROM (SELECT DISTINCT waker_stack_id, woken_by FROM pairs) w
),
ranked AS MATERIALIZED (
    SELECT sum(total_ns) AS total_ns, sum(wakeups) AS wakeups, comm, path, p.woken_by,
        CASE WHEN p.woken_by = 'thread' THEN waker_comm
            ELSE '[' || coalesce(p.woken_by, 'unknown') || ']' END AS waker,
        waker_path, CASE WHEN min(waker_tid) = max(waker_tid) THEN min(waker_tid) END AS waker_tid,
        sum(runnable_ns) AS runnable_ns, max(longest_ns) AS longest_ns, sum(untimed) AS untimed,
        min(p.stack_id) AS stack_id, min(p.waker_stack_id) AS waker_stack_id
    FROM pairs p
    JOIN sleepers s ON s.stack_key = p.stack_key
    LEFT JOIN wakers w ON w.waker_stack_id = p.waker_stack_id AND w.woken_by = p.woken_by
    GROUP BY comm, path, p.woken_by, waker_comm, waker_path
    ORDER BY 1 DESC, sum(untimed) DESC, comm NULLS LAST, waker NULLS LAST, path NULLS LAST,
        waker_path NULLS LAST
    LIMIT (SELECT row_limit FROM params)
),
depths AS MATERIALIZED (
    SELECT stack_id, (SELECT depth FROM wait_sites s WHERE s.stack_id = k.stack_id) AS depth
    FROM (SELECT stack_id FROM ranked UNION SELECT waker_stack_id FROM ranked) k
),
sites AS MATERIALIZED (
    SELECT stack_id, (
        SELECT frame_name FROM stack_frames f
        WHERE f.stack_id = d.stack_id AND f.depth = d.depth + 1 AND dso IS NOT NULL) AS caller
    FROM depths d
)
SELECT round(total_ns / 1000000.0, 3) AS total_ms, wakeups, comm, sleeper.caller AS waits_in, waker,
    CASE WHEN woken_by = 'thread' THEN other.caller ELSE waker_path END AS wakes_in, waker_tid,
    round((total_ns - coalesce(runnable_ns, 0)) / 1000000.0, 3) AS blocked_ms,
    round(runnable_ns / 1000000.0, 3) AS runnable_ms,
    round(longest_ns / 1000000.0, 3) AS longest_ms, untimed, path, waker_path
FROM ranked r
LEFT JOIN sites sleeper ON sleeper.stack_id = r.stack_id
LEFT JOIN sites other ON other.stack_id = r.waker_stack_id
ORDER BY total_ns DESC, untimed DESC, comm NULLS LAST, waker NULLS LAST, path NULLS LAST,
    waker_path NULLS LAST;
