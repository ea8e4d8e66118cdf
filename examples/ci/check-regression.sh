#!/bin/sh
# Records two builds doing the same work, and fails if the new one, or one of its functions, is
# clearly slower. Build both with -g, so that a function keeps its name when it gets inlined.
#
# Usage: check-regression.sh BASE_PROGRAM NEW_PROGRAM [ARGUMENT]...
# Exit status: 0 no regression, 1 a regression, 2 the comparison could not be made.
# Environment: RUNS of each build (5), THRESHOLD in percent (10), EVENT (cpu-clock), FREQUENCY of
# samples (999 a second), PERF2DB. A run should last for a thousand samples or more.
# The database and a differential flame graph are left in a new folder, whose name is printed.
set -eu

if [ $# -lt 2 ]; then
    echo "Usage: $0 BASE_PROGRAM NEW_PROGRAM [ARGUMENT]..." >&2
    exit 2
fi
base=$1 new=$2
shift 2
perf2db=${PERF2DB:-perf2db}
trap 'echo "$0: the comparison failed" >&2; exit 2' EXIT
results=$(mktemp -d perf-results.XXXXXX)

# Optimised builds have no frame pointers, so -g would give false stacks.
record() {
    build=$1
    shift
    perf record -q -e "${EVENT:-cpu-clock}" -F "${FREQUENCY:-999}" --call-graph dwarf \
        --no-bpf-event -o "$results/perf.data" -- "$@" >/dev/null
    "$perf2db" -q "$results/perf.data" --label "build=$build" -o "$results/perf.db" >/dev/null
    rm "$results/perf.data"
}

# Taking turns spreads the machine's changing load over both builds.
for _ in $(seq "${RUNS:-5}"); do
    record base "$base" "$@"
    record new "$new" "$@"
done

# The work is the same, so costs compare directly, even where everything got slower.
set -- --base-label build=base --label build=new --measure cost --threshold "${THRESHOLD:-10}"
"$perf2db" flamegraph -q "$results/perf.db" "$@" -o "$results/diff.html"
set -- -q "$results/perf.db" diff "$@"
"$perf2db" query "$@" --limit 10
"$perf2db" query "$@" --format csv >"$results/diff.csv"
# A slowdown that is spread over many functions may be clear in none of them. By chance alone, all
# five new runs are slower than all five base runs once in 252 times.
"$perf2db" query "$results/perf.db" --format csv "
    WITH builds AS (
        SELECT value, min(total_period) AS least, avg(total_period) AS mean,
            max(total_period) AS most
        FROM events JOIN labels USING (profile_id) WHERE sample_count > 0 GROUP BY value)
    SELECT 'regression', 'the whole program' FROM builds base, builds new
    WHERE base.value = 'base' AND new.value = 'new' AND new.least > base.most
        AND new.mean > base.mean * (1 + ${THRESHOLD:-10} / 100.0)" >"$results/whole.csv"
trap - EXIT

echo "Results are in $results."
if grep -q '^regression,' "$results/diff.csv" "$results/whole.csv"; then
    echo "The new build is slower." >&2
    exit 1
fi
