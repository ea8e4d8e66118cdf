-- The whole stacks that cost most, outermost function first.
-- Stacks with the same function names are one path, whatever their lines.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    CAST(NULL AS TEXT) AS function_name -- Only paths through this function.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
subjects AS (SELECT function_name AS name FROM params),
whole AS (
    SELECT nullif(sum(total_period), 0) AS period FROM chosen
),
-- The + keeps both databases to the range of ids, away from the rows of other profiles.
costs AS NOT MATERIALIZED (
    SELECT stack_id, samples, period FROM chosen CROSS JOIN id_ranges r CROSS JOIN stack_rollups c
    WHERE r.profile_id = chosen.profile_id AND r.table_name = 'stack_rollups'
        AND c.id BETWEEN r.first_id AND r.last_id AND +c.event_id = chosen.id
),
wanted AS (
    SELECT * FROM costs WHERE (SELECT function_name FROM params) IS NULL
    UNION ALL
    SELECT * FROM costs c WHERE (SELECT function_name FROM params) IS NOT NULL AND EXISTS (
        SELECT 1 FROM stack_functions f
        WHERE f.stack_id = c.stack_id AND f.function IN (SELECT name FROM subjects))
),
-- Paths are compared by their hashes, and only those that are shown get their text.
hottest AS MATERIALIZED (
    SELECT (SELECT path_hash FROM stack_paths WHERE stack_id = w.stack_id) AS path_hash,
        min(stack_id) AS stack_id, sum(samples) AS samples, sum(period) AS period
    FROM wanted w
    GROUP BY 1
    ORDER BY 4 DESC, 1 NULLS LAST
    LIMIT (SELECT row_limit FROM params)
)
SELECT round(100.0 * period / (SELECT period FROM whole), 2) AS pct, samples, period,
    (SELECT coalesce(cut_mark || ' > ', '') || path FROM stack_names
     WHERE stack_id = h.stack_id) AS path
FROM hottest h
ORDER BY period DESC, path_hash NULLS LAST;
