-- The whole stacks that cost most, outermost function first.
-- Stacks with the same function names are one path, whatever their lines.
WITH RECURSIVE
params AS (SELECT
    20 AS row_limit, -- The most rows.
    CAST(NULL AS TEXT) AS function_name -- Only paths through this function.
),
chosen AS ( -- The events to add up: the newest profile's main one.
    SELECT * FROM events WHERE sample_count > 0
    ORDER BY profile_id DESC, unit IN ('cycles', 'nanoseconds') DESC, sample_count DESC, id LIMIT 1
),
whole AS (
    SELECT nullif(sum(total_period), 0) AS period FROM chosen
),
ranges AS MATERIALIZED (
    SELECT * FROM id_ranges WHERE profile_id IN (SELECT profile_id FROM chosen)
),
-- Each frame's name. Unnamed code goes by its binary.
named AS MATERIALIZED (
    SELECT l.id AS location_id, coalesce(f.inline_depth, 0) AS inline_depth,
        coalesce(f.is_inlined, FALSE) AS is_inlined,
        coalesce(fn.name, '[' || trim(d.name, '[]') || ']', '[unknown]') AS name
    FROM ranges r CROSS JOIN locations l
    LEFT JOIN dsos d ON d.id = l.dso_id
    LEFT JOIN frames f ON f.location_id = l.id
    LEFT JOIN functions fn ON fn.id = f.function_id
    WHERE r.table_name = 'locations' AND l.id BETWEEN r.first_id AND r.last_id
),
-- The names at each location, from the out-of-line function inwards.
chains(location_id, inline_depth, names, is_wanted) AS (
    SELECT location_id, inline_depth, name, coalesce(name = function_name, TRUE)
    FROM named, params WHERE NOT is_inlined
    UNION ALL
    SELECT n.location_id, n.inline_depth, c.names || ' > ' || n.name,
        c.is_wanted OR n.name = function_name
    FROM chains c
    JOIN named n ON n.location_id = c.location_id AND n.inline_depth = c.inline_depth - 1, params
    WHERE c.inline_depth > 0
),
steps AS MATERIALIZED (
    SELECT location_id, names, is_wanted, dense_rank() OVER (ORDER BY names) AS number
    FROM chains WHERE inline_depth = 0
),
-- A stack that is known to be cut short starts with the reason.
cuts AS MATERIALIZED (
    SELECT e.id, '[stack cut: ' || reason || '] > ' AS mark,
        dense_rank() OVER (ORDER BY reason) AS number
    FROM ranges r CROSS JOIN stack_endings e
    WHERE r.table_name = 'stack_endings' AND e.id BETWEEN r.first_id AND r.last_id
        AND reason NOT IN ('root', 'as_recorded', 'no_callchain')
),
nodes AS MATERIALIZED (
    SELECT s.id, s.parent_id, steps.number, steps.is_wanted
    FROM ranges r CROSS JOIN stacks s CROSS JOIN steps
    WHERE r.table_name = 'stacks' AND s.id BETWEEN r.first_id AND r.last_id
        AND steps.location_id = s.location_id
),
-- Spelling out every path would take memory for the sum of their lengths, so paths are compared
-- by two 31-bit hashes, and only those that are shown get their text. Among a million paths, the
-- chance that any two agree in both is about one in ten million.
hashed(id, high, low, is_wanted) AS (
    SELECT n.id, n.number * 16 + coalesce(cuts.number, 0), n.number, n.is_wanted
    FROM nodes n LEFT JOIN cuts ON cuts.id = (SELECT ending_id FROM stacks WHERE id = n.id)
    WHERE n.parent_id IS NULL
    UNION ALL
    SELECT n.id, (h.high * 1583458089 + n.number) % 2147483647,
        (h.low * 1343714438 + n.number) % 2147483629, h.is_wanted OR n.is_wanted
    FROM hashed h JOIN nodes n ON n.parent_id = h.id
),
costs AS MATERIALIZED (
    SELECT c.stack_id, c.samples, c.period
    FROM ranges r CROSS JOIN stack_rollups c
    WHERE r.table_name = 'stack_rollups' AND c.id BETWEEN r.first_id AND r.last_id
        AND c.event_id IN (SELECT id FROM chosen)
),
hottest AS MATERIALIZED (
    SELECT min(stack_id) AS stack_id, sum(samples) AS samples, sum(period) AS period
    FROM (
        SELECT c.*, h.high, h.low FROM hashed h CROSS JOIN costs c
        WHERE c.stack_id = h.id AND h.is_wanted
        UNION ALL
        SELECT c.*, NULL, NULL FROM costs c, params WHERE stack_id IS NULL AND function_name IS NULL
    ) c
    GROUP BY high, low
    ORDER BY sum(c.period) DESC, min(c.stack_id)
    LIMIT (SELECT row_limit FROM params)
),
paths(stack_id, next_id, samples, period, path) AS (
    SELECT stack_id, stack_id, samples, period, (SELECT names FROM steps WHERE FALSE) FROM hottest
    UNION ALL
    SELECT p.stack_id, (SELECT parent_id FROM stacks WHERE id = p.next_id), p.samples, p.period,
        steps.names || coalesce(' > ' || p.path, '')
    FROM paths p
    JOIN steps ON steps.location_id = (SELECT location_id FROM stacks WHERE id = p.next_id)
)
SELECT round(100.0 * sum(period) / (SELECT period FROM whole), 2) AS pct, sum(samples) AS samples,
    sum(period) AS period, coalesce(mark, '') || path AS path
FROM paths LEFT JOIN cuts ON cuts.id = (SELECT ending_id FROM stacks WHERE id = stack_id)
WHERE next_id IS NULL
GROUP BY mark, paths.path
ORDER BY sum(period) DESC, path NULLS LAST;
