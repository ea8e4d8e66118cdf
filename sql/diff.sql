-- What got slower or faster between two profiles, or two sets of them.
-- Functions are matched by name. A cost is the mean period of a profile, and a share is its part of
-- that profile's whole. A longer recording changes every cost, and one slower function changes
-- every share, so by default a change counts only if both show it, or if a function is so much of
-- the profile that its share has no room to.
WITH
params AS (SELECT
    20 AS row_limit, -- The most rows.
    'self' AS cost_kind, -- self or total.
    'both' AS measure, -- What must have changed: both, cost or share.
    5.0 AS threshold_percent, -- The least change that counts.
    CAST(NULL AS TEXT) AS dso_name -- Only this binary.
),
-- The events to add up.
chosen AS (SELECT * FROM default_events),
-- What to compare with: the last earlier profile that counts the same.
base AS (SELECT * FROM events WHERE is_default AND profile_id = (
    SELECT max(e.profile_id) FROM events e JOIN default_events c USING (quantity, unit)
    WHERE e.is_default AND e.sample_count > 0 AND e.profile_id < c.profile_id)),
sided AS MATERIALIZED (
    SELECT 0 AS side, id, profile_id, total_period, weighted_period FROM base
    UNION ALL
    SELECT 1, id, profile_id, total_period, weighted_period FROM chosen
),
-- A run is one profile. On a hybrid processor it has an event for each kind of core.
runs AS MATERIALIZED (
    SELECT side, profile_id, CAST(sum(total_period) AS DOUBLE PRECISION) AS whole,
        max(weighted_period) AS weighted_period
    FROM sided GROUP BY side, profile_id
),
sides AS MATERIALIZED (
    SELECT count(*) FILTER (WHERE side = 0) AS runs0, count(*) FILTER (WHERE side = 1) AS runs1,
        nullif(sum(whole) FILTER (WHERE side = 0), 0) AS whole0,
        nullif(sum(whole) FILTER (WHERE side = 1), 0) AS whole1,
        max(weighted_period) FILTER (WHERE side = 0) AS step0,
        max(weighted_period) FILTER (WHERE side = 1) AS step1
    FROM runs
),
-- Binaries that only one side has, such as app-1.0 and app-1.1, count as one.
common_dsos AS MATERIALIZED (
    SELECT dso FROM sided e JOIN dso_costs c ON c.event_id = e.id AND c.profile_id = e.profile_id
    GROUP BY dso HAVING min(side) < max(side)
),
by_run AS (
    SELECT side, whole, function, max(dso) AS dso,
        CASE WHEN dso IN (SELECT dso FROM common_dsos) THEN dso END AS common_dso,
        sum(CASE cost_kind WHEN 'self' THEN self_samples ELSE total_samples END) AS samples,
        CAST(sum(CASE cost_kind WHEN 'self' THEN self_period ELSE c.total_period END)
            AS DOUBLE PRECISION) AS period
    FROM params CROSS JOIN runs JOIN sided e USING (side, profile_id)
    JOIN function_costs c ON c.event_id = e.id AND c.profile_id = e.profile_id
    WHERE CASE cost_kind WHEN 'self' THEN self_period ELSE c.total_period END > 0
    GROUP BY side, e.profile_id, whole, function, common_dso
),
-- Names that end in 0 are of the base, and in 1 of the chosen profiles.
sums AS (
    SELECT function, coalesce(max(dso) FILTER (WHERE side = 1), max(dso)) AS dso,
        CASE WHEN common_dso IS NULL THEN 0 ELSE 1 END AS dso_is_shared,
        sum(samples * (1 - side)) AS samples0, sum(samples * side) AS samples1,
        sum(period * (1 - side)) AS period0, sum(period * side) AS period1,
        sum(period * period * (1 - side)) AS squares0, sum(period * period * side) AS squares1,
        sum(period * period / whole * (1 - side)) AS share_squares0,
        sum(period * period / whole * side) AS share_squares1
    FROM by_run
    GROUP BY function, common_dso
),
means AS MATERIALIZED (
    SELECT *, period0 / runs0 AS cost0, period1 / runs1 AS cost1,
        coalesce(period0 / whole0, 0) AS share0, coalesce(period1 / whole1, 0) AS share1,
        (period0 + period1) / (runs0 + runs1) AS pooled_cost,
        (period0 + period1) / (whole0 + whole1) AS pooled_share,
        -- The period that one sample stands for: the function's own, if that is more.
        CASE WHEN period0 > step0 * samples0 THEN period0 / samples0 ELSE step0 END AS grain0,
        CASE WHEN period1 > step1 * samples1 THEN period1 / samples1 ELSE step1 END AS grain1
    FROM sums, sides
    WHERE runs0 > 0
),
-- The variance of each difference, from sampling alone and from the spread of a side's runs.
variances AS MATERIALIZED (
    SELECT function, dso, dso_is_shared, samples0, samples1, cost0, cost1, share0, share1,
        pooled_cost * (grain0 / runs0 + grain1 / runs1) AS cost_sampling,
        (whole1 / runs1 - cost1) - (whole0 / runs0 - cost0) AS rest_change,
        ((whole0 + whole1) / (runs0 + runs1) - pooled_cost)
            * (1.0 * step0 / runs0 + 1.0 * step1 / runs1) AS rest_sampling,
        pooled_share * (1 - pooled_share) * (grain0 / whole0 + grain1 / whole1) AS share_sampling,
        coalesce((squares0 / runs0 - cost0 * cost0) / nullif(runs0 - 1, 0), 0)
            + coalesce((squares1 / runs1 - cost1 * cost1) / nullif(runs1 - 1, 0), 0) AS cost_spread,
        coalesce((share_squares0 / whole0 - share0 * share0) / nullif(runs0 - 1, 0), 0)
            + coalesce((share_squares1 / whole1 - share1 * share1) / nullif(runs1 - 1, 0), 0)
            AS share_spread
    FROM means
),
-- How many standard errors count. The more functions, the likelier one strays by chance: z keeps
-- the chance that any does near 1% (Bonferroni's bound). A spread is itself estimated, so it gets
-- Student's t for the same chance; for fewer than ten runs that would hide nearly everything.
normal_bar AS (
    SELECT sqrt(2 * ln(CAST(30 * (1 + count(*)) AS DOUBLE PRECISION))) AS z,
        CASE WHEN max(runs0 + runs1) > 10 THEN max(runs0 + runs1) - 2 ELSE 8 END AS freedom
    FROM means WHERE samples0 + samples1 >= 8
),
bars AS MATERIALIZED (
    SELECT z,
        sqrt(freedom * (exp(z * z * (freedom - 1.5) / (freedom - 1) / (freedom - 1)) - 1)) AS t
    FROM normal_bar
),
margins AS MATERIALIZED (
    SELECT *,
        sqrt(z * z * cost_sampling + CASE WHEN cost_spread > cost_sampling
            THEN t * t * (cost_spread - cost_sampling) ELSE 0 END) AS cost_margin,
        sqrt(z * z * abs(share_sampling) + CASE WHEN share_spread > share_sampling
            THEN t * t * (share_spread - share_sampling) ELSE 0 END) AS share_margin
    FROM variances, bars
),
-- 1 for a clear rise, -1 for a clear fall. A share is measured against the rest of the profile.
moves AS (
    SELECT *,
        CASE WHEN abs(cost1 - cost0) <= cost_margin
            OR abs(cost1 - cost0) < threshold_percent / 100 * cost0 THEN 0
            WHEN cost1 > cost0 THEN 1 ELSE -1 END AS cost_move,
        CASE WHEN share_margin IS NULL OR abs(share1 - share0) <= share_margin
            OR abs(share1 - share0) < threshold_percent / 100 * share0 * (1 - share1) THEN 0
            WHEN share1 > share0 THEN 1 ELSE -1 END AS share_move,
        -- The function is nearly all, and what else there is has not clearly changed.
        cost_kind = 'self' AND share0 >= 0.9 AND share1 >= 0.9
            AND abs(rest_change) <= z * sqrt(abs(rest_sampling)) AS stands_alone
    FROM margins, params
    WHERE dso_name IS NULL OR dso = dso_name
),
judged AS (
    SELECT *, CASE WHEN measure = 'share' THEN share_move
        WHEN measure = 'cost' OR cost_move = share_move OR stands_alone THEN cost_move
        ELSE 0 END AS verdict_move
    FROM moves
)
SELECT CASE WHEN verdict_move > 0 THEN 'regression' WHEN verdict_move < 0 THEN 'improvement'
        WHEN cost_move <> 0 THEN 'cost only' WHEN share_move <> 0 THEN 'share only'
        ELSE 'noise' END AS verdict,
    function,
    round(CAST(100 * (cost1 - cost0) / nullif(cost0, 0) AS NUMERIC), 1) AS change_pct,
    round(CAST(100 * cost_margin / nullif(cost0, 0) AS NUMERIC), 1) AS margin_pct,
    round(CAST(100 * share0 AS NUMERIC), 2) AS base_pct,
    round(CAST(100 * share1 AS NUMERIC), 2) AS pct,
    dso, CAST(round(cost0) AS BIGINT) AS base_period, CAST(round(cost1) AS BIGINT) AS period,
    samples0 AS base_samples, samples1 AS samples, (SELECT min(unit) FROM chosen) AS unit,
    round(CAST(100 * (share1 - share0) / nullif(share0, 0) AS NUMERIC), 1) AS share_change_pct,
    round(CAST(100 * share_margin / nullif(share0, 0) AS NUMERIC), 1) AS share_margin_pct,
    dso_is_shared, cost_kind, measure
FROM judged
ORDER BY verdict_move = 0,
    abs(CASE measure WHEN 'share' THEN share1 - share0 ELSE cost1 - cost0 END) DESC,
    function NULLS LAST, dso NULLS LAST
LIMIT (SELECT row_limit FROM params);
