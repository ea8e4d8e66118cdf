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
chosen_profiles AS (SELECT * FROM profiles ORDER BY coalesce(last_replaced_id, id) DESC LIMIT 1),
subjects AS (SELECT function_name AS name FROM params),
stored AS NOT MATERIALIZED (
    SELECT w.* FROM chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN wakeup_rollups w
    WHERE r.profile_id = p.id AND r.table_name = 'wakeup_rollups'
        AND w.id BETWEEN r.first_id AND r.last_id AND EXISTS (
            SELECT 1 FROM events WHERE profile_id = p.id AND name LIKE 'sched:sched_wak%')
),
wanted AS (
    SELECT * FROM stored WHERE (SELECT function_name FROM params) IS NULL
    UNION ALL
    SELECT * FROM stored w WHERE (SELECT function_name FROM params) IS NOT NULL AND EXISTS (
        SELECT 1 FROM stack_functions f
        WHERE f.stack_id = w.stack_id AND f.function IN (SELECT name FROM subjects))
),
-- Paths are compared by their hashes, and only those that are shown get their text.
ranked AS MATERIALIZED (
    SELECT s.path_hash, CASE WHEN woken_by = 'thread' THEN ws.path_hash END AS waker_hash,
        CASE WHEN woken_by <> 'thread' THEN ws.kernel_function END AS handler,
        t.comm, woken_by, wt.comm AS waker_comm,
        sum(total_ns) AS total_ns, sum(untimed) AS untimed, sum(wakeups) AS wakeups,
        sum(runnable_ns) AS runnable_ns, max(longest_ns) AS longest_ns,
        CASE WHEN min(wt.tid) = max(wt.tid) THEN min(wt.tid) END AS waker_tid,
        min(w.stack_id) AS stack_id, min(waker_stack_id) AS waker_stack_id
    FROM wanted w
    LEFT JOIN threads t ON t.id = w.thread_id
    LEFT JOIN threads wt ON wt.id = w.waker_thread_id
    LEFT JOIN wait_stacks s ON s.stack_id = w.stack_id
    LEFT JOIN wait_stacks ws ON ws.stack_id = w.waker_stack_id
    GROUP BY 1, 2, 3, 4, 5, 6
    ORDER BY 7 DESC, 8 DESC, 4 NULLS LAST, 5 NULLS LAST, 6 NULLS LAST, 1 NULLS LAST, 2 NULLS LAST,
        3 NULLS LAST
    LIMIT (SELECT row_limit FROM params)
)
SELECT round(total_ns / 1000000.0, 3) AS total_ms, wakeups, comm,
    (SELECT called_from FROM wait_stacks WHERE stack_id = r.stack_id) AS waits_in,
    CASE WHEN woken_by = 'thread' THEN waker_comm
        ELSE '[' || coalesce(woken_by, 'unknown') || ']' END AS waker,
    CASE WHEN woken_by = 'thread'
        THEN (SELECT called_from FROM wait_stacks WHERE stack_id = r.waker_stack_id)
        ELSE handler END AS wakes_in,
    waker_tid, round((total_ns - coalesce(runnable_ns, 0)) / 1000000.0, 3) AS blocked_ms,
    round(runnable_ns / 1000000.0, 3) AS runnable_ms,
    round(longest_ns / 1000000.0, 3) AS longest_ms, untimed,
    (SELECT path FROM wait_sites WHERE stack_id = r.stack_id) AS path,
    CASE WHEN woken_by = 'thread'
        THEN (SELECT path FROM wait_sites WHERE stack_id = r.waker_stack_id)
        ELSE handler END AS waker_path
FROM ranked r
ORDER BY total_ns DESC, untimed DESC, comm NULLS LAST, woken_by NULLS LAST, waker_comm NULLS LAST,
    path_hash NULLS LAST, waker_hash NULLS LAST, handler NULLS LAST;
