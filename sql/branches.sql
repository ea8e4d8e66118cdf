-- The branches that were mispredicted most, then those that were taken most.
-- Needs `perf record -b`, which records taken branches only.
-- No rows: branches need perf record -b.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    CAST(NULL AS TEXT) AS function_name, -- Only this function.
    CAST(NULL AS TEXT) AS dso_name -- Only this binary.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
subjects AS (SELECT function_name AS name FROM params)
SELECT sum(branches) AS branches,
    CASE WHEN sum(predicted + mispredicted) > 0 THEN sum(mispredicted) END AS missed,
    round(100.0 * sum(mispredicted) / nullif(sum(predicted + mispredicted), 0), 2) AS missed_pct,
    function, line, to_function, to_line, type, file, dso, address_hex, to_address_hex
FROM branch_costs, params
WHERE event_id IN (SELECT id FROM chosen)
    AND (dso_name IS NULL OR dso = dso_name)
    AND (function_name IS NULL OR function IN (SELECT name FROM subjects))
GROUP BY function, line, to_function, to_line, type, file, dso, address_hex, to_address_hex
ORDER BY sum(mispredicted) DESC, sum(branches) DESC, function NULLS LAST, address_hex NULLS LAST,
    to_address_hex NULLS LAST
LIMIT (SELECT row_limit FROM params);
