-- The steps with which lake.py starts a question. They choose the profiles and events, and give the
-- queries of sql/ the tables that these expect. Views that come between two steps see the first.
WITH
sided_profiles AS MATERIALIZED (
    SELECT *, {is_chosen} AS is_chosen, {is_base} AS is_base FROM exported_profiles
    WHERE {days}
),
-- The queries order profiles by last_replaced_id, since a folder's ids have no order.
profiles AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY started_at, id) AS last_replaced_id
    FROM sided_profiles WHERE is_chosen OR is_base
),
candidates AS (
    SELECT e.*, p.is_chosen, p.is_base FROM exported_events e
    JOIN profiles p ON p.date = e.date AND p.export_id = e.export_id AND p.id = e.profile_id
),
-- Units are never mixed: the quantity is the one that most of the chosen profiles have.
leading_event AS (
    SELECT quantity, unit FROM candidates WHERE is_chosen AND sample_count > 0 AND {is_wanted}
    GROUP BY quantity, unit ORDER BY count(DISTINCT profile_id) DESC, quantity LIMIT 1
),
-- A profile gives one event, or one for each kind of core, or the two parts of wall time.
events AS MATERIALIZED (
    SELECT * FROM (
        SELECT c.*, row_number() OVER (PARTITION BY profile_id, pmu
            ORDER BY is_default DESC, sample_count DESC, id) AS preference
        FROM candidates c JOIN leading_event l ON l.quantity = c.quantity AND l.unit = c.unit
    ) ranked
    WHERE preference = 1 AND NOT {is_wall}
    UNION ALL
    SELECT *, 1 FROM candidates WHERE is_wall_time AND {is_wall}
),
{views},
kept_costs AS MATERIALIZED (
    SELECT * FROM stack_costs WHERE {is_below}
),
-- Shares are of the kept samples.
kept_events AS MATERIALIZED (
    SELECT e.id, e.profile_id, e.name, e.quantity, e.unit, e.weighted_period, e.recording_count,
        e.is_chosen, e.is_base, coalesce(k.samples, 0) AS sample_count,
        coalesce(k.period, 0) AS total_period
    FROM events e LEFT JOIN (
        SELECT event_id, sum(samples) AS samples, sum(period) AS period
        FROM kept_costs GROUP BY event_id
    ) k ON k.event_id = e.id
),
stack_costs AS (SELECT * FROM kept_costs),
{function_costs},
events AS (SELECT * FROM kept_events),
dso_costs AS (SELECT DISTINCT profile_id, event_id, dso FROM function_costs),
chosen AS (SELECT * FROM kept_events WHERE is_chosen),
base AS (SELECT * FROM kept_events WHERE is_base)
SELECT 1;
