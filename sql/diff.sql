-- What got slower or faster between two profiles, or two sets of them.
-- Functions are matched by name. A cost is the mean period of a profile, and a share is its part of
-- that profile's whole. A longer recording changes every cost, and one slower function changes
-- every share, so by default a change counts only if both show it, or if a function is so much of
-- the profile that its share has no room to. docs/comparing.md gives the formulas.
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
base AS (SELECT * FROM events WHERE (quantity, is_default) IN
        (SELECT quantity, is_default FROM events WHERE id IN (SELECT id FROM chosen))
    AND profile_id = (
        SELECT p.id FROM events c JOIN events e USING (quantity, unit, is_default)
        JOIN profiles p ON p.id = e.profile_id JOIN profiles later ON later.id = c.profile_id
        WHERE c.id IN (SELECT id FROM chosen) AND e.sample_count > 0
            AND coalesce(p.last_replaced_id, p.id) < coalesce(later.last_replaced_id, later.id)
        ORDER BY coalesce(p.last_replaced_id, p.id) DESC LIMIT 1)),
sided AS MATERIALIZED (
    SELECT side, id, profile_id, total_period, weighted_period, recording_count
    FROM (SELECT 0 AS side, id FROM base UNION ALL SELECT 1, id FROM chosen) ids
    JOIN events USING (id)
),
-- A profile is one run, or several if it was merged. On a hybrid processor it has an event for each
-- kind of core. An event without a weighted period was measured, and has no sampling error.
runs AS MATERIALIZED (
    SELECT side, profile_id, coalesce(max(recording_count), 1) AS run_count,
        CAST(sum(total_period) AS DOUBLE PRECISION) AS whole,
        sum(CASE WHEN weighted_period > 0 THEN total_period ELSE 0 END) AS sampled,
        max(weighted_period) AS weighted_period
    FROM sided GROUP BY side, profile_id
),
-- Names that end in 0 are of the base, and in 1 of the chosen profiles.
sides AS MATERIALIZED (
    SELECT sum(1 - side) AS profiles0, sum(side) AS profiles1,
        CAST(sum(run_count * (1 - side)) AS DOUBLE PRECISION) AS runs0,
        CAST(sum(run_count * side) AS DOUBLE PRECISION) AS runs1,
        nullif(sum(whole * (1 - side)), 0) AS whole0, nullif(sum(whole * side), 0) AS whole1,
        CAST(sum(sampled) AS DOUBLE PRECISION) AS all_sampled,
        max(weighted_period * (1 - side)) AS step0, max(weighted_period * side) AS step1,
        -- With this many, chance puts one side wholly above the other less than once in 100 times.
        sum(side) >= 4 AND sum(1 - side) >= 4 AND count(*) >= 10 AS can_rank
    FROM runs
),
-- Binaries that only one side has, such as app-1.0 and app-1.1, count as one. Unnamed code is known
-- by its binary alone, so it stays apart where it would be mixed with other code of its own side.
binaries AS MATERIALIZED (
    SELECT dso, min(side) < max(side) AS is_common,
        count(*) OVER (PARTITION BY min(side), max(side)) > 1
            OR count(dso) OVER () < count(*) OVER () AS keeps_unnamed_apart
    FROM sided e JOIN dso_costs c ON c.event_id = e.id AND c.profile_id = e.profile_id
    GROUP BY dso
),
by_profile AS (
    SELECT side, whole, run_count, function, max(dso) AS dso, common_dso, sum(samples) AS samples,
        CAST(sum(period) AS DOUBLE PRECISION) AS period,
        CAST(sum(self_period) AS DOUBLE PRECISION) AS self,
        CAST(sum(period) FILTER (WHERE is_sampled) AS DOUBLE PRECISION) AS sampled
    FROM (SELECT e.side, e.profile_id, whole, run_count, function, dso, self_period,
            e.weighted_period > 0 AS is_sampled,
            CASE WHEN dso IN (SELECT dso FROM binaries WHERE is_common) OR function IS NULL
                AND dso IN (SELECT dso FROM binaries WHERE keeps_unnamed_apart)
                THEN dso END AS common_dso,
            CASE cost_kind WHEN 'self' THEN self_samples ELSE total_samples END AS samples,
            CASE cost_kind WHEN 'self' THEN self_period ELSE c.total_period END AS period
        FROM params CROSS JOIN runs r
        JOIN sided e ON e.side = r.side AND e.profile_id = r.profile_id
        JOIN function_costs c ON c.event_id = e.id AND c.profile_id = e.profile_id) costs
    WHERE period > 0
    GROUP BY side, profile_id, whole, run_count, function, common_dso
),
sums AS MATERIALIZED (
    SELECT function, coalesce(max(dso) FILTER (WHERE side = 1), max(dso)) AS dso, common_dso,
        min(side) = max(side) AND sum(samples) >= 4 AS is_new_or_gone,
        sum(1 - side) AS seen0, sum(side) AS seen1,
        CAST(sum(samples * (1 - side)) AS BIGINT) AS samples0,
        CAST(sum(samples * side) AS BIGINT) AS samples1,
        sum(period * (1 - side)) AS period0, sum(period * side) AS period1,
        sum(self * (1 - side)) AS self0, sum(self * side) AS self1,
        coalesce(sum(sampled * (1 - side)), 0) AS sampled0,
        coalesce(sum(sampled * side), 0) AS sampled1,
        sum(period * period / run_count * (1 - side)) AS squares0,
        sum(period * period / run_count * side) AS squares1,
        sum(period * period / whole * (1 - side)) AS share_squares0,
        sum(period * period / whole * side) AS share_squares1,
        -- How far all profiles of a side are above all of the other.
        min(period / run_count) FILTER (WHERE side = 0) - max(period / run_count * side) AS gap0,
        min(period / run_count) FILTER (WHERE side = 1) - max(period / run_count * (1 - side))
            AS gap1,
        min(period / whole) FILTER (WHERE side = 0) - max(period / whole * side) AS share_gap0,
        min(period / whole) FILTER (WHERE side = 1) - max(period / whole * (1 - side)) AS share_gap1
    FROM by_profile
    GROUP BY function, common_dso
),
-- A function is tested against itself on the other side. A new one may be an old one renamed, so
-- a binary's costliest new function is tested against its costliest that is gone, and so on down.
places AS (
    SELECT *, row_number() OVER (PARTITION BY common_dso, seen0 = 0
        ORDER BY period0 + period1 DESC, function NULLS LAST) AS place
    FROM sums WHERE is_new_or_gone
),
tests AS (
    SELECT function, dso, common_dso, CAST(NULL AS TEXT) AS compared_with, seen0, seen1,
        samples0, samples1, period0, period1, sampled0, sampled1, squares0, squares1,
        share_squares0, share_squares1, gap0, gap1, share_gap0, share_gap1
    FROM sums WHERE NOT is_new_or_gone
    UNION ALL
    SELECT function, dso, common_dso,
        coalesce(lag(function) OVER in_order, lead(function) OVER in_order), seen0, seen1,
        max(samples0) OVER pair, max(samples1) OVER pair,
        max(period0) OVER pair, max(period1) OVER pair,
        max(sampled0) OVER pair, max(sampled1) OVER pair,
        max(squares0) OVER pair, max(squares1) OVER pair,
        max(share_squares0) OVER pair, max(share_squares1) OVER pair, NULL, NULL, NULL, NULL
    FROM places WINDOW pair AS (PARTITION BY common_dso, place),
        in_order AS (PARTITION BY common_dso, place ORDER BY seen0)
),
-- The change that the self costs have in common, as when one recording is longer: of the ratios
-- between their lower and upper quartile, by share, the one nearest to 1.
ratios AS (
    SELECT ratio, sum(weight) OVER (ORDER BY ratio) / sum(weight) OVER () AS quantile
    FROM (SELECT self1 / runs1 / (self0 / runs0) AS ratio,
            CASE WHEN self0 / whole0 < self1 / whole1 THEN self0 / whole0 ELSE self1 / whole1 END
                AS weight
        FROM sums, sides WHERE self0 > 0 AND self1 > 0) weighted
),
common AS MATERIALIZED (
    SELECT CASE WHEN low > 1 THEN low WHEN high < 1 THEN high ELSE 1 END AS scale,
        (SELECT sum(period0 + period1) FROM sums) AS all_periods
    FROM (SELECT min(ratio) FILTER (WHERE quantile >= 0.25) AS low,
        min(ratio) FILTER (WHERE quantile >= 0.75) AS high FROM ratios) quartiles
),
means AS MATERIALIZED (
    SELECT *, period0 / runs0 AS cost0, period1 / runs1 AS cost1,
        coalesce(period0 / whole0, 0) AS share0, coalesce(period1 / whole1, 0) AS share1,
        (period0 + period1) / (whole0 + whole1) AS pooled_share,
        -- The period that one sample stands for: the function's own, if that is more.
        CASE WHEN sampled0 > step0 * samples0 THEN sampled0 / samples0 ELSE step0 END AS grain0,
        CASE WHEN sampled1 > step1 * samples1 THEN sampled1 / samples1 ELSE step1 END AS grain1,
        sampled0 + sampled1 AS sampled, abs(all_sampled - sampled0 - sampled1) AS rest_sampled,
        -- The functions divide a 5% chance of a false alarm by their costs (weighted Bonferroni).
        -2 * ln(0.05 * (period0 + period1) / all_periods) AS rarity,
        CAST(profiles0 + profiles1 - 2 + 4 AS DOUBLE PRECISION) AS freedom
    FROM sides CROSS JOIN common CROSS JOIN tests
    WHERE runs0 > 0 AND runs1 > 0
),
-- The variance of each difference: from sampling alone, as the spread of each side's runs shows it,
-- and as runs of one program usually differ. The last counts as four runs more, and is all that is
-- known of a single run.
variances AS MATERIALIZED (
    SELECT function, dso, common_dso, compared_with, samples0, samples1,
        CASE seen0 WHEN 0 THEN 0 ELSE 1 END AS has0, CASE seen1 WHEN 0 THEN 0 ELSE 1 END AS has1,
        cost0, cost1, share0, share1, scale, freedom,
        rarity - ln(pi() / 2 * rarity) AS z2,
        sampled / (runs0 + runs1) * (grain0 / runs0 + grain1 / runs1) AS cost_sampling,
        (power(1 - pooled_share, 2) * sampled * (grain0 / whole0 + grain1 / whole1)
            + power(pooled_share, 2) * rest_sampled * (step0 / whole0 + step1 / whole1))
            / (whole0 + whole1) AS share_sampling,
        coalesce((squares0 / runs0 - cost0 * cost0) / nullif(profiles0 - 1, 0), 0)
            + coalesce((squares1 / runs1 - cost1 * cost1) / nullif(profiles1 - 1, 0), 0)
            AS cost_spread,
        coalesce((share_squares0 / whole0 - share0 * share0) / nullif(profiles0 - 1, 0), 0)
            + coalesce((share_squares1 / whole1 - share1 * share1) / nullif(profiles1 - 1, 0), 0)
            AS share_spread,
        -- Small functions vary most: by about 30% at the least share, 11% at 3% and 6% at 30%. That
        -- is of the sides' geometric mean, with a sample added to each, since one may have none.
        (cost0 + step0) * (cost1 + step1) * (0.0025 + 1 / (10 + 3000 * pooled_share))
            * (profiles0 + profiles1) / profiles0 / profiles1 AS cost_usual,
        (share0 + step0 * runs0 / whole0) * (share1 + step1 * runs1 / whole1)
            * power(1 - pooled_share, 2)
            * (0.0025 + 1 / (10 + 3000 * pooled_share * (1 - pooled_share)))
            * (profiles0 + profiles1) / profiles0 / profiles1 AS share_usual,
        -- Every profile of one side is above every one of the other. Small functions are too many
        -- for that to say much.
        can_rank AND pooled_share >= 0.02
            AND (seen0 = profiles0 AND gap0 > 0 OR seen1 = profiles1 AND gap1 > 0) AS costs_part,
        can_rank AND pooled_share >= 0.02 AND (seen0 = profiles0 AND share_gap0 > 0
            OR seen1 = profiles1 AND share_gap1 > 0) AS shares_part,
        (whole1 / runs1 - cost1) - (whole0 / runs0 - cost0) AS rest_change,
        rest_sampled / (runs0 + runs1) * (step0 / runs0 + step1 / runs1) AS rest_sampling
    FROM means
),
-- What the runs add to sampling is an estimate, so it gets Student's t in place of z. Where the
-- sides do not overlap, their ranks have ruled it out as the cause, however wide they spread.
margins AS MATERIALIZED (
    SELECT function, dso, common_dso, compared_with, samples0, samples1, has0, has1,
        cost0, cost1, share0, share1, scale,
        sqrt(z2 * cost_sampling + CASE WHEN costs_part THEN 0 ELSE t2 / freedom * (4 * cost_usual
            + CASE WHEN cost_spread > cost_sampling
                THEN (freedom - 4) * (cost_spread - cost_sampling) ELSE 0 END) END) AS cost_margin,
        sqrt(z2 * share_sampling + CASE WHEN shares_part THEN 0 ELSE t2 / freedom * (4 * share_usual
            + CASE WHEN share_spread > share_sampling
                THEN (freedom - 4) * (share_spread - share_sampling) ELSE 0 END) END)
            AS share_margin,
        rest_change * rest_change <= z2 * rest_sampling AS rest_is_steady
    FROM (SELECT *, freedom * (exp(z2 * (freedom - 1.5) / (freedom - 1) / (freedom - 1)) - 1) AS t2
        FROM variances) bars
),
-- 1 for a clear rise, -1 for a clear fall. A share is measured against the rest of the profile. Of
-- a new function and one that is gone, a rise is the first's and a fall the second's.
moves AS (
    SELECT *,
        CASE WHEN abs(cost1 - cost0) <= cost_margin
            OR abs(cost1 - cost0) < threshold_percent / 100 * cost0 THEN 0
            WHEN cost1 > cost0 THEN has1 ELSE -has0 END AS cost_move,
        CASE WHEN share_margin IS NULL OR abs(share1 - share0) <= share_margin
            OR abs(share1 - share0) < threshold_percent / 100 * share0 * (1 - share1) THEN 0
            WHEN share1 > share0 THEN has1 ELSE -has0 END AS share_move,
        -- A function with most of the cost would only be compared with itself.
        abs(cost1 - scale * cost0) <= cost_margin AND share0 < 0.7 AND share1 < 0.7 AS follows_rest,
        -- The function is nearly all, and what else there is has not clearly changed.
        cost_kind = 'self' AND share0 >= 0.9 AND share1 >= 0.9 AND rest_is_steady AS stands_alone
    FROM params CROSS JOIN margins
    WHERE dso_name IS NULL OR dso = dso_name
),
-- The figures that are shown are the function's own.
verdicts AS (
    SELECT function, dso, common_dso, compared_with, cost_kind, measure, cost_margin, share_margin,
        has0 * samples0 AS samples0, has1 * samples1 AS samples1, has0 * cost0 AS cost0,
        has1 * cost1 AS cost1, has0 * share0 AS share0, has1 * share1 AS share1,
        cost_move, share_move, CASE WHEN measure = 'share' THEN share_move
            WHEN measure = 'cost' OR stands_alone OR cost_move = share_move AND NOT follows_rest
            THEN cost_move ELSE 0 END AS verdict_move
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
    compared_with, CASE WHEN common_dso IS NULL THEN 0 ELSE 1 END AS dso_is_shared,
    cost_kind, measure
FROM verdicts
ORDER BY verdict_move = 0,
    abs(CASE measure WHEN 'share' THEN share1 - share0 ELSE cost1 - cost0 END) DESC,
    function NULLS LAST, dso NULLS LAST
LIMIT (SELECT row_limit FROM params);
