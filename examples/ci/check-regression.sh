#!/bin/sh
# Records two builds doing the same work, and fails if a function of the new one is clearly slower.
#
# Usage: check-regression.sh BASE_PROGRAM NEW_PROGRAM [ARGUMENT]...
# Exit status: 0 no regression, 1 a regression, 2 the comparison could not be made.
# Environment: RUNS of each build (5), THRESHOLD in percent (10), EVENT (cpu-clock), PERF2DB.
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

record() {
    build=$1
    shift
    perf record -q -e "${EVENT:-cpu-clock}" -g -o "$results/perf.data" -- "$@" >/dev/null
    "$perf2db" -q "$results/perf.data" --label "build=$build" -o "$results/perf.db" >/dev/null
    rm "$results/perf.data"
}

# Taking turns spreads the machine's changing load over both builds.
for _ in $(seq "${RUNS:-5}"); do
    record base "$base" "$@"
    record new "$new" "$@"
done

# The work is the same, so costs compare directly, even where everything got slower.
set -- -q "$results/perf.db" --base-label build=base --label build=new
"$perf2db" flamegraph "$@" -o "$results/diff.html"
set -- "$@" diff --measure cost --threshold "${THRESHOLD:-10}"
"$perf2db" query "$@" --limit 10
"$perf2db" query "$@" --format csv >"$results/diff.csv"
trap - EXIT

echo "Results are in $results."
if grep -q '^regression,' "$results/diff.csv"; then
    echo "The new build is slower." >&2
    exit 1
fi
