-- How long threads were ready to run but had no processor.
-- A delay runs from a wake-up or a preemption until the thread runs. One that lacks its start or its
-- end counts only as untimed. A thread that was renamed has a row for each name. A percentile is
-- a delay that occurred, at most 0.8% above the true one.
-- No rows: delays need perf sched record.
WITH
params AS (SELECT
    20 AS row_limit -- The most rows.
),
-- The profiles to report on.
chosen_profiles AS (SELECT * FROM profiles ORDER BY coalesce(last_replaced_id, id) DESC LIMIT 1),
steps AS MATERIALIZED (
    SELECT q.*
    FROM chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN run_queue_rollups q
    WHERE r.profile_id = p.id AND r.table_name = 'run_queue_rollups'
        AND q.id BETWEEN r.first_id AND r.last_id
),
worst AS MATERIALIZED (
    SELECT thread_id, sum(total_ns) AS total_ns, sum(delays) AS delays,
        max(longest_ns) AS longest_ns, sum(untimed) AS untimed
    FROM steps GROUP BY thread_id
    ORDER BY 2 DESC, thread_id
    LIMIT (SELECT row_limit FROM params)
),
percentiles AS (
    SELECT thread_id, min(CASE WHEN up_to * 2 >= whole THEN longest_ns END) AS median_ns,
        min(CASE WHEN up_to * 100 >= whole * 99 THEN longest_ns END) AS p99_ns
    FROM (
        SELECT thread_id, s.longest_ns, w.delays AS whole,
            sum(s.delays) OVER (PARTITION BY thread_id ORDER BY s.longest_ns) AS up_to
        FROM steps s JOIN worst w USING (thread_id) WHERE s.delays > 0) counted
    GROUP BY thread_id
)
SELECT round(total_ns / 1000000.0, 6) AS total_ms, delays AS count, comm, tid,
    round(median_ns / 1000000.0, 6) AS median_ms, round(p99_ns / 1000000.0, 6) AS p99_ms,
    round(longest_ns / 1000000.0, 6) AS max_ms, untimed, pid, t.profile_id
FROM worst JOIN threads t ON t.id = thread_id LEFT JOIN percentiles USING (thread_id)
ORDER BY total_ns DESC, thread_id;
