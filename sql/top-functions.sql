-- The functions that cost most, by themselves and with what they call.
-- Self cost goes to the innermost inlined function. A row without a function is a binary's unnamed
-- code.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    'self' AS sort_by, -- self or total.
    CAST(NULL AS TEXT) AS dso_name -- Only this binary.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
whole AS MATERIALIZED (
    SELECT nullif(sum(total_period), 0) AS period, min(unit) AS unit FROM chosen
),
costs AS (
    SELECT function, dso,
        sum(self_samples) AS self_samples, sum(total_samples) AS total_samples,
        sum(self_period) AS self_period, sum(total_period) AS total_period
    FROM function_costs, params
    WHERE event_id IN (SELECT id FROM chosen)
        AND (dso_name IS NULL OR dso = dso_name)
    GROUP BY function, dso
)
SELECT round(100.0 * self_period / whole.period, 2) AS self_pct,
    round(100.0 * total_period / whole.period, 2) AS total_pct,
    function, dso,
    self_samples, total_samples, self_period, total_period, unit
FROM costs, whole, params
ORDER BY CASE sort_by WHEN 'self' THEN self_period END DESC, total_period DESC,
    function NULLS LAST, dso NULLS LAST
LIMIT (SELECT row_limit FROM params);
