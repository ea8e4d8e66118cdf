"""The queries' numbers are those of perf report, on a real recording with recursion."""

import re
from collections import Counter

import pytest

from support.product import convert
from support.programs import build, record, run
from support.toy_profiles import query


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workload")
    program = build(folder / "work", "report_workload.c", "-O1", "-g", "-fno-omit-frame-pointer")
    return record(folder / "perf.data", "-N -g", program)


def report(recording, *options):
    """The fields of each line."""
    text = run("perf", "report", "-i", recording, "--stdio", "-g", "none", "-t", "|", *options)
    lines = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
    return [[field.strip() for field in line.split("|")] for line in lines]


def test_self_and_children(recording):
    options = "--children", "--no-inline", "--show-total-period", "--sort", "dso,sym"
    theirs = {
        symbol.removeprefix("[.] "): (pytest.approx(float(total[:-1]), abs=0.011), int(period))
        for total, _, period, dso, symbol, *_ in report(recording, *options)
        if dso == "work"
    }
    rows = query(convert(recording, "--no-inline"), "top-functions", "--dso", "work")
    assert {row["function"]: (row["total_pct"], row["self_period"]) for row in rows} == theirs
    assert {"main", "parse", "descend", "ping", "pong"} <= set(theirs)


def test_source_lines_and_binaries(recording):
    database, options = convert(recording), ("--no-children", "--no-inline")
    theirs, ours = Counter(), Counter()
    for period, place in report(recording, *options, "--dsos", "work", "-F", "period,srcline"):
        if found := re.match(r"report_workload\.c:(\d+)", place):
            theirs[int(found[1])] += int(period)
    for row in query(database, "top-lines", "--dso", "work"):
        ours[row["line"]] += row["self_period"] if row["line"] else 0
    assert +ours == theirs and len(theirs) >= 3

    theirs = {dso: int(period) for period, dso in report(recording, *options, "-F", "period,dso")}
    rows = query(database, "top-dsos")
    assert {row["dso"]: row["self_period"] for row in rows}["work"] == theirs["work"]
    assert sum(row["self_period"] for row in rows) == sum(theirs.values())


def test_inlined_cost_is_its_hosts_self_cost_in_perf(recording):
    options = "--no-children", "--no-inline", "--dsos", "work", "-F", "period,sym"
    theirs = {fields[1].split()[1]: int(fields[0]) for fields in report(recording, *options)}
    database = convert(recording)
    own = {row["function"]: row["self_period"] for row in query(database, "top-functions")}
    rows = query(database, "inlined", "--function", "mix")
    assert [(row["caller"], row["line"]) for row in rows] == [("parse", 23), ("ping", 39)]
    for row in rows:
        assert row["self_period"] + own[row["caller"]] == theirs[row["caller"]]


def test_selections_keep_the_samples_that_perf_does(recording):
    database = convert(recording)
    start_ns, length_ns = database.rows("SELECT start_ns, duration_ns FROM profiles")[0]
    seconds = [f"{(start_ns + length_ns * n // 4) / 1e9:.6f}" for n in (1, 3)]
    for ours, perfs in (
        (["--time", ",".join(seconds)],) * 2,
        (["--time", "20%-70%"],) * 2,
        (["--comms", "work"],) * 2,
        (["--focus", "^descend$"], ["--parent", "^descend$", "--exclude-other"]),
    ):
        options = "--no-children", "--no-inline", "--sort", "dso,sym", "--show-total-period"
        theirs = Counter()
        for _, period, dso, symbol, *_ in report(recording, *options, *perfs):
            theirs[symbol.removeprefix("[.] ")] += int(period) * (dso == "work")
        rows = query(database, "top-functions", "--dso", "work", "--no-inline", *ours)
        assert +Counter({row["function"]: row["self_period"] for row in rows}) == +theirs, ours
        assert +theirs
