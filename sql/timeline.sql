-- The cost in each stretch of time, with its busiest thread and function.
-- Times are seconds since each recording's first sample. The top function has the most self cost,
-- and top_pct is its share of that stretch. A wait is shared among the stretches that it lasts.
-- No rows: a timeline needs samples with times.
WITH RECURSIVE
params AS (SELECT
    CAST(0 AS DOUBLE PRECISION) AS interval_s -- Seconds a row; 0 gives up to 40 rows.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
whole AS MATERIALIZED (
    SELECT nullif(sum(total_period), 0) AS period, min(unit) AS unit FROM chosen
),
round_times(ns) AS (
    SELECT CAST(1000 AS BIGINT)
    UNION ALL
    SELECT CASE WHEN CAST(ns AS TEXT) LIKE '2%' THEN ns / 2 * 5 ELSE ns * 2 END
    FROM round_times WHERE ns < 1000000000000000000
),
-- The + keeps both databases to the range of ids, away from the rows of other profiles.
timed AS NOT MATERIALIZED (
    SELECT s.time_ns - p.start_ns AS at_ns, s.thread_id, s.stack_id, s.period,
        chosen.name = 'off-cpu' AS is_wait
    FROM chosen CROSS JOIN profiles p CROSS JOIN id_ranges r CROSS JOIN samples s
    WHERE p.id = chosen.profile_id AND r.profile_id = p.id AND r.table_name = 'samples'
        AND s.id BETWEEN r.first_id AND r.last_id AND +s.event_id = chosen.id
        AND s.time_ns IS NOT NULL
),
step AS MATERIALIZED (
    SELECT coalesce(nullif(CAST(round(interval_s * 1e9) AS BIGINT), 0), (
        SELECT min(ns) FROM round_times WHERE ns > (
            SELECT max(ns) / 40 FROM (
                SELECT duration_ns AS ns FROM profiles WHERE id IN (SELECT profile_id FROM chosen)
                UNION ALL
                SELECT max(at_ns + period) FROM timed WHERE is_wait) lengths))) AS ns
    FROM params
),
-- What is left of a wait at the end of a stretch moves on to the next.
overruns(slot, thread_id, stack_id, period) AS (
    SELECT at_ns / ns, thread_id, stack_id, at_ns % ns + period - ns
    FROM step CROSS JOIN timed WHERE is_wait AND at_ns % ns + period > ns
    UNION ALL
    SELECT slot + 1, thread_id, stack_id, period - ns
    FROM overruns, step WHERE period > ns AND slot < 99999
),
parts AS (
    SELECT at_ns / (SELECT ns FROM step) AS slot, thread_id, stack_id, 1 AS samples, period
    FROM timed
    UNION ALL
    SELECT slot + later, thread_id, stack_id, 0, period * (2 * later - 1)
    FROM overruns CROSS JOIN (SELECT 0 AS later UNION ALL SELECT 1) both_stretches
),
-- Samples are added up by ids, so that few names are looked up. The code is the id of the innermost
-- function, or for unnamed code minus that of its binary.
by_code AS MATERIALIZED (
    SELECT coalesce(f.function_id, (SELECT -dso_id FROM locations WHERE id = k.location_id)) AS code,
        slot, thread_id, sum(samples) AS samples, sum(period) AS period
    FROM parts
    LEFT JOIN stacks k ON k.id = stack_id
    LEFT JOIN frames f ON f.location_id = k.location_id AND f.inline_depth = 0
    GROUP BY 1, 2, 3
),
by_thread AS (
    SELECT slot, thread_id, sum(samples) AS samples, sum(period) AS period
    FROM by_code GROUP BY slot, thread_id
),
by_slot AS MATERIALIZED (
    SELECT slot, sum(samples) AS samples, sum(period) AS period, min(busiest) AS busiest
    FROM (
        SELECT *, first_value(thread_id) OVER (
            PARTITION BY slot ORDER BY period DESC, thread_id) AS busiest
        FROM by_thread) ranked
    GROUP BY slot
),
by_function AS MATERIALIZED (
    SELECT slot, fn.name AS function, d.name AS dso, sum(period) AS period, row_number() OVER (
        PARTITION BY slot ORDER BY sum(period) DESC, fn.name NULLS LAST, d.name NULLS LAST) AS rank
    FROM by_code b
    LEFT JOIN functions fn ON fn.id = b.code
    LEFT JOIN dsos d ON d.id = coalesce(fn.dso_id, -b.code)
    GROUP BY slot, fn.name, d.name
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
    coalesce(b.period, 0) AS period, unit,
    round(100.0 * top.period / nullif(b.period, 0), 1) AS top_pct,
    top.function AS top_function, top.dso AS top_dso
FROM (SELECT slot FROM slots UNION SELECT slot FROM by_slot) every_slot
LEFT JOIN by_slot b USING (slot)
LEFT JOIN (SELECT * FROM by_function WHERE rank = 1) top USING (slot)
LEFT JOIN threads t ON t.id = b.busiest
CROSS JOIN step CROSS JOIN whole
ORDER BY slot;
