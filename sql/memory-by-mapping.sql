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
whole AS MATERIALIZED (
    SELECT nullif(sum(total_period), 0) AS period FROM chosen
),
-- Added up first, so that names are looked up once a stack and mapping.
by_stack AS MATERIALIZED (
    SELECT stack_id, mapping_id, operation, level, is_hit, count(*) AS samples,
        sum(period) AS period, sum(weight) AS weight, count(weight) AS weighed
    FROM chosen CROSS JOIN id_ranges r CROSS JOIN samples s CROSS JOIN sample_memory m
    WHERE r.profile_id = chosen.profile_id AND r.table_name = 'samples'
        AND (SELECT min(sample_id) FROM sample_memory WHERE sample_id >= r.first_id) <= r.last_id
        AND s.id BETWEEN r.first_id AND r.last_id AND s.event_id = chosen.id
        -- The + keeps PostgreSQL from a merge join, which would read other profiles' samples too.
        AND m.sample_id = s.id + 0
    GROUP BY stack_id, mapping_id, operation, level, is_hit
)
SELECT round(100.0 * sum(b.period) / (SELECT period FROM whole), 2) AS pct,
    sum(samples) AS samples, md.path AS mapping, operation,
    level || CASE WHEN is_hit THEN ' hit' WHEN NOT is_hit THEN ' miss' ELSE '' END AS source,
    round(1.0 * sum(b.weight) / nullif(sum(weighed), 0), 1) AS mean_weight, sum(b.weight) AS weight,
    count(DISTINCT mapping_id) AS mappings, sum(b.period) AS period
FROM params CROSS JOIN by_stack b
LEFT JOIN mappings mp ON mp.id = b.mapping_id
LEFT JOIN dsos md ON md.id = mp.dso_id
LEFT JOIN stacks k ON k.id = b.stack_id
LEFT JOIN locations l ON l.id = k.location_id
LEFT JOIN dsos d ON d.id = l.dso_id
LEFT JOIN frames f ON f.location_id = l.id AND f.inline_depth = 0
LEFT JOIN functions fn ON fn.id = f.function_id
WHERE (dso_name IS NULL OR d.name = dso_name)
    AND (function_name IS NULL OR fn.name IN (SELECT name FROM subjects))
GROUP BY md.path, operation, level, is_hit
ORDER BY sum(b.weight) DESC NULLS LAST, sum(b.period) DESC, md.path NULLS LAST, 4 NULLS LAST,
    5 NULLS LAST
LIMIT (SELECT row_limit FROM params);
