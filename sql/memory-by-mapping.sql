-- The mappings whose data cost most to access; `memory --by mapping` runs this.
-- Needs `perf mem record` or `perf record -d`. Mappings of one file or kind, such as [heap], share a
-- row. The row without one is the kernel's memory, and profiles that format version 1 stored.
-- No rows: accesses need perf mem record or perf record -d.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    CAST(NULL AS TEXT) AS function_name, -- Only accesses by this function.
    CAST(NULL AS TEXT) AS dso_name -- Only accesses by this binary.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
subjects AS (SELECT function_name AS name FROM params),
whole AS (
    SELECT nullif(sum(total_period), 0) AS period FROM chosen
)
SELECT round(100.0 * sum(period) / (SELECT period FROM whole), 2) AS pct, count(*) AS samples,
    mapping, operation,
    level || CASE WHEN is_hit THEN ' hit' WHEN NOT is_hit THEN ' miss' ELSE '' END AS source,
    round(1.0 * sum(weight) / nullif(count(weight), 0), 1) AS mean_weight, sum(weight) AS weight,
    count(DISTINCT mapping_id) AS mappings, sum(period) AS period
FROM memory_details, params
WHERE event_id IN (SELECT id FROM chosen) AND (dso_name IS NULL OR dso = dso_name)
    AND (function_name IS NULL OR function IN (SELECT name FROM subjects))
GROUP BY mapping, operation, level, is_hit
ORDER BY sum(weight) DESC NULLS LAST, sum(period) DESC, mapping NULLS LAST, 4 NULLS LAST, 5 NULLS LAST
LIMIT (SELECT row_limit FROM params);
