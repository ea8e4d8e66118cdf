-- The cost in each stretch of time, and the busiest thread in it.
-- Times are seconds since each recording's first sample.
-- No rows: a timeline needs samples with times.
WITH RECURSIVE
params AS (SELECT
    CAST(0 AS DOUBLE PRECISION) AS interval_s -- Seconds a row; 0 gives up to 40 rows.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
whole AS (
    SELECT nullif(sum(total_period), 0) AS period, min(unit) AS unit FROM chosen
),
round_times(ns) AS (
    SELECT CAST(1000 AS BIGINT)
    UNION ALL
    SELECT CASE WHEN CAST(ns AS TEXT) LIKE '2%' THEN ns / 2 * 5 ELSE ns * 2 END
    FROM round_times WHERE ns < 1000000000000000000
),
step AS MATERIALIZED (
    SELECT coalesce(nullif(CAST(round(interval_s * 1e9) AS BIGINT), 0), (
        SELECT min(ns) FROM round_times WHERE ns > (
            SELECT max(duration_ns) / 40 FROM profiles
            WHERE id IN (SELECT profile_id FROM chosen)))) AS ns
    FROM params
),
by_thread AS (
    SELECT (s.time_ns - p.start_ns) / (SELECT ns FROM step) AS slot, s.thread_id,
        count(*) AS samples, sum(s.period) AS period
    FROM chosen CROSS JOIN profiles p CROSS JOIN id_ranges r CROSS JOIN samples s
    WHERE p.id = chosen.profile_id AND r.profile_id = p.id AND r.table_name = 'samples'
        AND s.id BETWEEN r.first_id AND r.last_id AND s.event_id = chosen.id
        AND s.time_ns IS NOT NULL
    GROUP BY 1, 2
),
by_slot AS MATERIALIZED (
    SELECT slot, sum(samples) AS samples, sum(period) AS period, min(busiest) AS busiest
    FROM (
        SELECT *, first_value(thread_id) OVER (
            PARTITION BY slot ORDER BY period DESC, thread_id) AS busiest
        FROM by_thread) ranked
    GROUP BY slot
),
-- Idle stretches get rows too, among the first 100,000.
slots(slot) AS (
    SELECT CAST(0 AS BIGINT) WHERE EXISTS (SELECT 1 FROM by_slot)
    UNION ALL
    SELECT slot + 1 FROM slots WHERE slot < (SELECT max(slot) FROM by_slot) AND slot < 99999
)
SELECT CAST(slot * step.ns AS DOUBLE PRECISION) / 1e9 AS seconds,
    coalesce(round(100.0 * b.period / whole.period, 2), 0) AS pct,
    coalesce(substr('########################', 1,
        CAST(round(24.0 * b.period / nullif(max(b.period) OVER (), 0)) AS INTEGER)), '') AS bar,
    coalesce(b.samples, 0) AS samples, t.comm AS busiest_thread,
    coalesce(b.period, 0) AS period, unit
FROM (SELECT slot FROM slots UNION SELECT slot FROM by_slot) every_slot
LEFT JOIN by_slot b USING (slot)
LEFT JOIN threads t ON t.id = b.busiest
CROSS JOIN step CROSS JOIN whole
ORDER BY slot;
