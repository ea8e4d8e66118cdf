-- For Grafana's flame graph panel: level, value, self and label, in depth-first order under one
-- root. Values are periods, in the event's unit.
WITH RECURSIVE
chosen AS ( -- The events to add up. For wall time: those of one profile with is_wall_time.
    SELECT id, profile_id FROM default_events
),
-- One stack stands for all that have its path.
costs AS MATERIALIZED (
    SELECT min(stack_id) AS stack_id, sum(period) AS period
    FROM stack_costs c WHERE event_id IN (SELECT id FROM chosen)
    GROUP BY (SELECT path_hash FROM stack_paths WHERE stack_id = c.stack_id)
),
-- Each name gets a code of 8 digits, so that paths are short and sort depth first in any collation.
named AS MATERIALIZED (
    SELECT *, CAST(10000000 + dense_rank() OVER (ORDER BY label) AS TEXT) AS code
    FROM (
        SELECT location_id, inline_depth, is_inlined, frame_name AS label FROM location_frames
        WHERE profile_id = (SELECT min(profile_id) FROM chosen)
        UNION ALL
        SELECT DISTINCT 0, 0, FALSE, cut_mark FROM costs JOIN stack_names USING (stack_id)
        WHERE cut_mark IS NOT NULL
    ) names
),
labels_by_code AS MATERIALIZED (
    SELECT DISTINCT code, label FROM named
),
-- Spells each path out from its innermost frame. Subqueries, unlike joins, are sure to look rows
-- up by their keys.
walk(stack_id, inline_depth, mark, path, period) AS (
    SELECT c.stack_id, 0, coalesce(l.code, ''), CAST('' AS TEXT), period
    FROM costs c LEFT JOIN labels_by_code l
        ON l.label = (SELECT cut_mark FROM stack_names WHERE stack_id = c.stack_id)
    UNION ALL
    SELECT
        CASE WHEN is_inlined THEN stack_id ELSE (SELECT parent_id FROM stacks WHERE id = stack_id) END,
        CASE WHEN is_inlined THEN n.inline_depth + 1 ELSE 0 END, mark, code || path, period
    FROM walk w CROSS JOIN named n
    WHERE n.location_id = (SELECT location_id FROM stacks WHERE id = stack_id)
        AND n.inline_depth = w.inline_depth
),
prefixes(path, value, self) AS (
    SELECT mark || path, period, period FROM walk WHERE stack_id IS NULL
    UNION ALL
    SELECT substr(path, 1, length(path) - 8), value, 0 * self FROM prefixes WHERE path <> ''
),
nodes AS (
    SELECT path, sum(value) AS value, sum(self) AS self FROM prefixes GROUP BY path
)
SELECT length(path) / 8 AS level, CAST(value AS BIGINT) AS value, CAST(self AS BIGINT) AS self,
    coalesce(label, 'total') AS label
FROM nodes LEFT JOIN labels_by_code ON code = substr(path, length(path) - 7)
ORDER BY path;
