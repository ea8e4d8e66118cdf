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
whole AS MATERIALIZED (
    SELECT nullif(sum(total_period), 0) AS period FROM chosen
),
-- The wanted functions have ids between these. Through stack_functions, PostgreSQL would look at
-- every function of every stack.
bounds AS MATERIALIZED (
    SELECT id, profile_id, NULL AS first_function, NULL AS last_function
    FROM chosen WHERE (SELECT function_name FROM params) IS NULL
    UNION ALL
    SELECT e.id, e.profile_id, min(f.id), max(f.id)
    FROM chosen e CROSS JOIN id_ranges r CROSS JOIN path_functions f
    WHERE (SELECT function_name FROM params) IS NOT NULL
        AND r.profile_id = e.profile_id AND r.table_name = 'path_functions'
        AND f.id BETWEEN r.first_id AND r.last_id AND (f.name IN (SELECT name FROM subjects)) IS TRUE
    GROUP BY e.id, e.profile_id
),
ranges AS MATERIALIZED (
    SELECT e.*, first_id, last_id FROM bounds e CROSS JOIN id_ranges r
    WHERE r.profile_id = e.profile_id AND r.table_name = 'stack_rollups'
),
-- The subtraction keeps both databases to the range of ids, away from the rows of other profiles.
wanted AS (
    SELECT stack_id, samples, period FROM ranges e CROSS JOIN stack_rollups c
    WHERE c.id BETWEEN first_id AND last_id AND c.event_id - e.id = 0
        AND (first_function IS NULL OR EXISTS (
            SELECT 1 FROM stack_paths s CROSS JOIN function_bitmaps b
            WHERE s.stack_id = c.stack_id AND b.block_id = s.block_id
                AND b.path_function_id BETWEEN first_function AND last_function
                AND (b.bits >> s.bit_number) & 1 = 1
                AND (b.path_function_id IN (first_function, last_function) OR (
                    SELECT name IN (SELECT name FROM subjects) FROM path_functions
                    WHERE id = b.path_function_id))))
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
