-- What was lost, cut short or left without a name, and how to mend it.
-- Percentages are of the profile's samples, over all events.
-- Each profile has rows of its own.
WITH
-- The profiles to report on.
chosen_profiles AS (SELECT * FROM profiles ORDER BY coalesce(last_replaced_id, id) DESC LIMIT 1),
unresolved AS (
    SELECT profile_id, dso, CASE WHEN function IS NULL THEN 'no name' ELSE 'no line' END AS topic,
        sum(self_samples) AS samples
    FROM line_costs
    WHERE profile_id IN (SELECT id FROM chosen_profiles) AND (function IS NULL OR line IS NULL)
        AND self_samples > 0 AND event_id NOT IN (
            SELECT id FROM events
            WHERE profile_id IN (SELECT id FROM chosen_profiles) AND pmu = 'derived')
    GROUP BY 1, 2, 3
),
ranges AS MATERIALIZED (
    SELECT * FROM id_ranges WHERE profile_id IN (SELECT id FROM chosen_profiles)
),
findings(position, profile_id, topic, subject, count, is_of_samples, detail) AS (
    SELECT 1, id, 'recording', CASE WHEN is_complete THEN 'complete' ELSE 'incomplete' END,
        sample_count, TRUE, filters
    FROM chosen_profiles
    UNION ALL
    SELECT 2, d.profile_id, 'diagnostic', kind, count, FALSE, detail
    FROM ranges r CROSS JOIN diagnostics d
    WHERE r.table_name = 'diagnostics' AND d.id BETWEEN r.first_id AND r.last_id
    UNION ALL
    SELECT 3, e.profile_id, 'stack ending', reason, sample_count, TRUE, remedy
    FROM ranges r CROSS JOIN stack_endings e
    WHERE r.table_name = 'stack_endings' AND e.id BETWEEN r.first_id AND r.last_id
        AND sample_count > 0
    UNION ALL
    SELECT CASE topic WHEN 'no name' THEN 4 ELSE 5 END, profile_id, topic, dso, samples, TRUE, (
        SELECT min(problem || coalesce('; ' || remedy, ''))
        FROM id_ranges r CROSS JOIN dsos d
        WHERE r.profile_id = u.profile_id AND r.table_name = 'dsos'
            AND d.id BETWEEN r.first_id AND r.last_id AND d.name = u.dso)
    FROM unresolved u
)
SELECT topic, subject, count,
    CASE WHEN is_of_samples THEN round(100.0 * count / nullif(p.sample_count, 0), 2) END AS pct,
    detail, profile_id
FROM findings JOIN chosen_profiles p ON p.id = profile_id
ORDER BY profile_id, position, count DESC, subject NULLS LAST;
