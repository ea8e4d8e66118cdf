-- The functions that call a function.
-- Total is the cost of all stacks with that call, and self the part spent in the callee itself.
-- Inlined calls count. With recursion a stack holds several calls, so rows may overlap.
-- No rows: there are no such calls, or perf record ran without -g.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    'total' AS sort_by, -- self or total.
    CAST(NULL AS TEXT) AS function_name, -- NULL takes the one with the most self cost.
    CAST(NULL AS TEXT) AS dso_name -- Only this binary.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
subjects AS (SELECT function_name AS name FROM params),
whole AS MATERIALIZED (
    SELECT nullif(sum(total_period), 0) AS period, min(unit) AS unit FROM chosen
),
subject AS MATERIALIZED (
    SELECT coalesce(name, (
        SELECT function FROM function_costs
        WHERE event_id IN (SELECT id FROM chosen) AND function IS NOT NULL
        GROUP BY function ORDER BY sum(self_period) DESC, function LIMIT 1)) AS name
    FROM subjects
),
costs AS (
    SELECT caller, callee, caller_dso, callee_dso,
        sum(self_samples) AS self_samples, sum(total_samples) AS total_samples,
        sum(self_period) AS self_period, sum(total_period) AS total_period
    FROM call_edges, params
    WHERE event_id IN (SELECT id FROM chosen) AND callee IN (SELECT name FROM subject)
        AND (dso_name IS NULL OR callee_dso = dso_name)
    GROUP BY caller, callee, caller_dso, callee_dso
)
SELECT round(100.0 * self_period / whole.period, 2) AS self_pct,
    round(100.0 * total_period / whole.period, 2) AS total_pct,
    caller, callee, caller_dso, callee_dso,
    self_samples, total_samples, self_period, total_period, unit
FROM costs, whole, params
ORDER BY CASE sort_by WHEN 'self' THEN self_period END DESC, total_period DESC,
    caller NULLS LAST, caller_dso NULLS LAST, callee_dso NULLS LAST
LIMIT (SELECT row_limit FROM params);
