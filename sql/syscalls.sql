-- The system calls that took most time, with their errors.
-- A call that lacks its entry or its exit counts only as untimed, and for its error. A percentile is
-- a duration that occurred, at most 0.8% above the true one if there is one profile.
-- No rows: system calls need perf record -e raw_syscalls:sys_enter,raw_syscalls:sys_exit.
WITH
params AS (SELECT
    20 AS row_limit -- The most rows.
),
-- The profiles to report on.
chosen_profiles AS (SELECT * FROM profiles ORDER BY coalesce(last_replaced_id, id) DESC LIMIT 1),
steps AS MATERIALIZED (
    SELECT coalesce(s.name, '[syscall ' || number || ']') AS syscall, calls, total_ns, longest_ns,
        untimed, error, errors
    FROM chosen_profiles p CROSS JOIN id_ranges r CROSS JOIN syscall_rollups s
    WHERE r.profile_id = p.id AND r.table_name = 'syscall_rollups'
        AND s.id BETWEEN r.first_id AND r.last_id
),
counted AS (
    SELECT *, sum(calls) OVER (PARTITION BY syscall ORDER BY longest_ns) AS up_to,
        sum(calls) OVER (PARTITION BY syscall) AS whole
    FROM steps
),
commonest AS (
    SELECT DISTINCT syscall,
        first_value(error) OVER (PARTITION BY syscall ORDER BY sum(errors) DESC, error) AS top_error
    FROM steps WHERE error IS NOT NULL GROUP BY syscall, error
)
SELECT round(sum(total_ns) / 1000000.0, 6) AS total_ms, sum(calls) AS calls, syscall,
    sum(errors) AS errors, top_error,
    round(min(CASE WHEN up_to * 2 >= whole THEN longest_ns END) / 1000000.0, 6) AS median_ms,
    round(min(CASE WHEN up_to * 100 >= whole * 99 THEN longest_ns END) / 1000000.0, 6) AS p99_ms,
    round(max(longest_ns) / 1000000.0, 6) AS max_ms, sum(untimed) AS untimed
FROM counted LEFT JOIN commonest USING (syscall)
GROUP BY syscall, top_error
ORDER BY sum(total_ns) DESC, sum(untimed) DESC, syscall
LIMIT (SELECT row_limit FROM params);
