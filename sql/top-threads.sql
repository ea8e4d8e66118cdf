-- The threads that cost most.
-- A thread that was renamed has a row for each name.
WITH
params AS (SELECT
    20 AS row_limit -- The most rows.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
whole AS MATERIALIZED (
    SELECT nullif(sum(total_period), 0) AS period, min(unit) AS unit FROM chosen
)
SELECT round(100.0 * sum(c.period) / (SELECT period FROM whole), 2) AS pct,
    comm, tid, process, pid, sum(samples) AS samples, sum(c.period) AS period, unit, profile_id
FROM thread_costs c
WHERE event_id IN (SELECT id FROM chosen)
GROUP BY profile_id, pid, tid, comm, process, unit
ORDER BY sum(c.period) DESC, profile_id, tid NULLS LAST, comm NULLS LAST
LIMIT (SELECT row_limit FROM params);
