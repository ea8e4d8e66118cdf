-- One function's cost in each profile, or for each value of a label, oldest first.
-- Periods are means over a row's recordings. A profile without the function counts as zero, and one
-- without the label is left out.
-- Without a choice it takes all profiles.
-- Each profile has rows of its own.
-- No rows: no chosen profile has that label.
WITH
params AS (SELECT
    CAST(NULL AS TEXT) AS function_name, -- NULL takes the one with the most self cost.
    CAST(NULL AS TEXT) AS dso_name, -- Only this binary.
    CAST(NULL AS TEXT) AS label_key -- NULL gives a row for each profile.
),
-- The events to report on: in every profile, those that count what the default ones do.
chosen AS (SELECT * FROM events
    WHERE is_default AND quantity IN (SELECT quantity FROM default_events)),
subjects AS (SELECT function_name AS name FROM params),
subject AS MATERIALIZED (
    SELECT coalesce(name, (
        SELECT function FROM function_costs
        WHERE event_id IN (SELECT id FROM chosen WHERE profile_id =
            (SELECT id FROM profiles
            WHERE id IN (SELECT profile_id FROM chosen WHERE sample_count > 0)
            ORDER BY coalesce(last_replaced_id, id) DESC LIMIT 1))
            AND function IS NOT NULL
        GROUP BY function ORDER BY sum(self_period) DESC, function LIMIT 1)) AS name
    FROM subjects
),
costs AS (
    SELECT e.profile_id, function, sum(self_samples) AS self_samples,
        sum(self_period) AS self_period, sum(c.total_period) AS total_period
    FROM params CROSS JOIN chosen e CROSS JOIN function_costs c
    WHERE c.event_id = e.id AND c.profile_id = e.profile_id
        AND function IN (SELECT name FROM subject) AND (dso_name IS NULL OR dso = dso_name)
    GROUP BY e.profile_id, function
),
-- A guessed time orders nothing: such a profile follows those imported before it. The + keeps SQLite
-- from trying every chosen event for every profile.
dated AS MATERIALIZED (
    SELECT p.id, p.name, started_at, CASE WHEN started_at_is_exact THEN started_at END AS exact_at,
        coalesce(last_replaced_id, p.id) AS position,
        max(CASE WHEN started_at_is_exact THEN started_at END)
            OVER (ORDER BY coalesce(last_replaced_id, p.id)) AS latest_at,
        sum(e.total_period) AS whole, min(e.unit) AS unit,
        coalesce(max(e.recording_count), 1) AS recordings
    FROM profiles p LEFT JOIN events e ON e.profile_id = p.id AND +e.id IN (SELECT id FROM chosen)
    GROUP BY p.id, p.name, started_at, started_at_is_exact, last_replaced_id
)
SELECT coalesce(la.value, min(p.name)) AS point,
    round(100.0 * coalesce(sum(self_period), 0) / nullif(sum(whole), 0), 2) AS self_pct,
    round(100.0 * coalesce(sum(c.total_period), 0) / nullif(sum(whole), 0), 2)
        AS total_pct,
    s.name AS function,
    coalesce(min(p.exact_at), min(p.started_at)) AS started_at,
    CAST(round(1.0 * coalesce(sum(self_period), 0) / sum(recordings)) AS BIGINT) AS self_period,
    CAST(round(1.0 * coalesce(sum(c.total_period), 0) / sum(recordings)) AS BIGINT)
        AS total_period,
    min(unit) AS unit,
    coalesce(sum(self_samples), 0) AS self_samples, count(*) AS profiles,
    min(p.id) AS first_profile_id, count(p.exact_at) > 0 AS started_at_is_exact,
    sum(recordings) AS recordings
FROM params CROSS JOIN subject s CROSS JOIN dated p
LEFT JOIN labels la ON la.profile_id = p.id AND la.key = label_key
LEFT JOIN costs c ON c.profile_id = p.id AND c.function = s.name
WHERE whole IS NOT NULL AND (label_key IS NULL OR la.value IS NOT NULL)
GROUP BY s.name, la.value, CASE WHEN label_key IS NULL THEN p.id END
ORDER BY s.name, coalesce(min(p.exact_at), min(p.latest_at)) NULLS FIRST, min(p.position);
