-- For Grafana's flame graph panel: level, value, self and label, in depth-first order under one
-- root. Values are periods, in the event's unit.
WITH RECURSIVE
chosen AS ( -- One event. To use a dashboard variable, select the event whose id it holds.
    SELECT * FROM events WHERE sample_count > 0
    ORDER BY profile_id DESC, unit IN ('cycles', 'nanoseconds') DESC, sample_count DESC, id LIMIT 1
),
costs AS MATERIALIZED (
    SELECT c.stack_id, c.period
    FROM chosen CROSS JOIN id_ranges r CROSS JOIN stack_rollups c
    WHERE r.profile_id = chosen.profile_id AND r.table_name = 'stack_rollups'
        AND c.id BETWEEN r.first_id AND r.last_id AND c.event_id = chosen.id
),
-- Samples without a stack are the root's own cost.
named AS MATERIALIZED (
    SELECT costs.stack_id, f.depth,
        coalesce(f.function, '[' || trim(f.dso, '[]') || ']', '[unknown]') AS label
    FROM costs CROSS JOIN stack_frames f WHERE f.stack_id = costs.stack_id
),
-- A name's code has eight digits, so a path of codes sorts depth first in any collation.
codes AS MATERIALIZED (
    SELECT label, CAST(10000000 + row_number() OVER (ORDER BY label) AS TEXT) AS code
    FROM named GROUP BY label
),
coded AS MATERIALIZED (
    SELECT stack_id, depth, code, depth = max(depth) OVER (PARTITION BY stack_id) AS is_outermost
    FROM named JOIN codes USING (label)
),
outwards(stack_id, depth, path, period, is_whole) AS (
    SELECT stack_id, CAST(0 AS BIGINT), CAST('' AS TEXT), period, stack_id IS NULL FROM costs
    UNION ALL
    SELECT o.stack_id, o.depth + 1, c.code || o.path, o.period, c.is_outermost
    FROM outwards o JOIN coded c ON c.stack_id = o.stack_id AND c.depth = o.depth
),
leaves AS (
    SELECT path, sum(period) AS period FROM outwards WHERE is_whole GROUP BY path
),
prefixes(path, value, self) AS (
    SELECT path, period, period FROM leaves
    UNION ALL
    SELECT substr(path, 1, length(path) - 8), value, 0 * self FROM prefixes WHERE path <> ''
),
nodes AS (
    SELECT path, sum(value) AS value, sum(self) AS self FROM prefixes GROUP BY path
)
SELECT length(path) / 8 AS level, CAST(value AS BIGINT) AS value, CAST(self AS BIGINT) AS self,
    coalesce(label, 'total') AS label
FROM nodes LEFT JOIN codes ON code = substr(path, length(path) - 7)
ORDER BY path;
