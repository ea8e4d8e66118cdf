-- For Grafana's flame graph panel: level, value, self and label, in depth-first order under one
-- root. Values are periods, in the event's unit.
WITH RECURSIVE
chosen AS ( -- One event. To use a dashboard variable, select the event whose id it holds.
    SELECT * FROM events WHERE sample_count > 0
    ORDER BY profile_id DESC, unit IN ('cycles', 'nanoseconds') DESC, sample_count DESC, id LIMIT 1
),
-- Spells out each sampled stack from its innermost frame. A frame is a code of 13 digits, so paths
-- sort depth first in any collation: 1 and its function's id, or for unnamed code 2 and its dso's.
-- Subqueries, unlike joins, are sure to look rows up by their keys.
walk(stack_id, inline_depth, path, period) AS (
    SELECT c.stack_id, 0, CAST('' AS TEXT), c.period
    FROM chosen CROSS JOIN id_ranges r CROSS JOIN stack_rollups c
    WHERE r.profile_id = chosen.profile_id AND r.table_name = 'stack_rollups'
        AND c.id BETWEEN r.first_id AND r.last_id AND c.event_id = chosen.id
    UNION ALL
    SELECT
        (SELECT CASE WHEN f.is_inlined THEN s.id ELSE s.parent_id END FROM stacks s
         LEFT JOIN frames f ON f.location_id = s.location_id AND f.inline_depth = w.inline_depth
         WHERE s.id = w.stack_id),
        (SELECT CASE WHEN f.is_inlined THEN f.inline_depth + 1 ELSE 0 END FROM stacks s
         LEFT JOIN frames f ON f.location_id = s.location_id AND f.inline_depth = w.inline_depth
         WHERE s.id = w.stack_id),
        (SELECT CAST(coalesce(1000000000000 + f.function_id,
            2000000000000 + coalesce(l.dso_id, 0)) AS TEXT)
         FROM stacks s JOIN locations l ON l.id = s.location_id
         LEFT JOIN frames f ON f.location_id = s.location_id AND f.inline_depth = w.inline_depth
         WHERE s.id = w.stack_id) || path,
        period
    FROM walk w WHERE stack_id IS NOT NULL
),
prefixes(path, value, self) AS (
    SELECT path, sum(period), sum(period) FROM walk WHERE stack_id IS NULL GROUP BY path
    UNION ALL
    SELECT substr(path, 1, length(path) - 13), value, 0 * self FROM prefixes WHERE path <> ''
),
nodes AS (
    SELECT path, sum(value) AS value, sum(self) AS self,
        CAST(nullif(substr(path, length(path) - 12), '') AS BIGINT) AS code
    FROM prefixes GROUP BY path
)
SELECT length(path) / 13 AS level, CAST(value AS BIGINT) AS value, CAST(self AS BIGINT) AS self,
    CASE WHEN code IS NULL THEN 'total' ELSE coalesce(
        (SELECT name FROM functions WHERE id = code - 1000000000000),
        (SELECT '[' || trim(name, '[]') || ']' FROM dsos WHERE id = code - 2000000000000),
        '[unknown]') END AS label
FROM nodes
ORDER BY path;
