"""The named queries, against costs that are added up in Python."""

import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import pytest

from support import perf_writer as writer
from support.product import ROOT, Database, perf2db
from support.toy_profiles import Library, Sample, add_up, names_of, query, random_samples

NAMES = ["main", "parse", "emit", "hash"]
QUERIES = sorted(path.stem for path in (ROOT / "sql").glob("*.sql"))


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", NAMES)


def by(rows, value, *keys):
    return {
        tuple(r[k] for k in keys) if keys[1:] else r[keys[0]]: r[value] for r in rows if r[value]
    }


def calls(sample):
    return list(zip(names_of(sample), names_of(sample)[1:]))


def test_costs_under_recursion(target, library):
    library.store(target, random_samples(0, NAMES, 50))
    samples = random_samples(1, NAMES, 400)
    library.store(target, samples + random_samples(2, NAMES, 500, event="page-faults"))
    whole = sum(sample.period for sample in samples)

    rows = query(target, "top-functions")
    assert by(rows, "self_period", "function") == add_up(samples, lambda s: names_of(s)[-1:])
    assert by(rows, "total_period", "function") == add_up(samples, names_of)
    assert [r["self_pct"] for r in rows] == sorted(
        (round(100 * r["self_period"] / whole, 2) for r in rows), reverse=True
    )
    totals = [r["total_period"] for r in query(target, "top-functions", "--sort", "total")]
    assert totals == sorted(totals, reverse=True)

    rows = query(target, "top-lines")
    assert by(rows, "self_period", "line") == add_up(samples, lambda s: [library.line(s.stack[-1])])
    assert by(rows, "total_period", "line") == add_up(samples, lambda s: map(library.line, s.stack))
    assert by(query(target, "top-dsos"), "total_period", "dso") == {"libtoy.so": whole}

    edges = add_up(samples, calls)
    for name, side in (("callers", 1), ("callees", 0)):
        rows = query(target, name, "--function", "emit")
        expected = {edge: cost for edge, cost in edges.items() if edge[side] == "emit"}
        assert by(rows, "total_period", "caller", "callee") == expected

    paths = add_up(samples, lambda s: [" > ".join(names_of(s))])
    assert by(query(target, "hot-paths"), "period", "path") == paths
    through = [cost for path, cost in paths.most_common() if "hash" in path][:3]
    rows = query(target, "hot-paths", "--function", "hash", "--limit", "3")
    assert [row["period"] for row in rows] == through


def test_files_run_as_they_are_and_agree_with_the_command(target, library):
    for seed in (1, 2):
        library.store(target, random_samples(seed, NAMES, 100))
    listing = perf2db("query", target).stdout
    for name in QUERIES:
        assert f"  {name} " in listing
        sql = (ROOT / f"sql/{name}.sql").read_text()
        if type(target) is Database:
            command = ["sqlite3", "-bail", "-readonly", target.path]
            done = subprocess.run(command, input=sql, capture_output=True, text=True, check=True)
            lines = done.stdout.splitlines()
        else:
            lines = target.run(sql).splitlines()
        rows = query(target, name, *["--limit", "20"] * ("row_limit" in sql))
        assert len(rows) == len(lines), name
        may_be_empty = "branches inlined memory memory-by-mapping calls slowest-calls off-cpu"
        assert rows or name in f"{may_be_empty} wakers sched-latency syscalls".split(), name
        for row, line in zip(rows, lines):
            for value, text in zip(row.values(), line.split("|"), strict=True):
                text = text.removesuffix("+00")  # psql's time zone
                text = {"t": "1", "f": "0"}.get(text, text)
                assert text == (value or "") or float(text) == value, (name, row, line)


def test_choice_of_profile_and_event_is_told_and_units_are_never_added(target, library):
    library.store(target, [Sample(["main"], 1)], "--label", "env=a")
    library.store(target, [Sample(["main"], 20, "page-faults")], "--label", "env=a")
    faults = [Sample(["main"], 4000, "page-faults")] * 2
    library.store(target, [*faults, Sample(["main"], 300)], "--name", "last")

    def cost(*options):
        (row,) = query(target, "top-functions", *options)
        return row["self_period"]

    assert cost() == 300
    assert cost("--event", "page-faults") == 8000
    assert cost("--profile", "1") == 1
    assert cost("--profile", "all") == cost("--profile", "1,3") == 301
    assert cost("--profile", "all", "--event", "page-faults") == 8020
    assert cost("--label", "env=a") == 20
    note = perf2db("query", target, "top-functions").stderr
    assert "cpu-clock in profile 3 (last)" in note and "--event chooses page-faults" in note
    note = perf2db("query", target, "top-functions", "--label", "env=a").stderr
    assert "1 of 2 profiles lack that event" in note


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("top-functions --profile 9", 1, "no profile 9"),
        ("top-functions --label a=b", 1, "has the label a=b"),
        ("top-functions --event cycles", 1, "those with samples are: cpu-clock"),
        ("callers --function PARS", 1, "similar names: 'parse'"),
        ("callers --function x'--", 1, "named 'x'--'"),
        ("top-lines --dso libtoy", 1, "similar names: 'libtoy.so'"),
        ("diff", 1, "no other profile"),
        ("top-function", 2, "no query is named"),
        ("top-functions --over commit", 2, "takes no --over"),
        ("top-functions --sort size", 2, "self|total"),
        ("top-functions --base 1", 2, "takes no base"),
        ("top-functions --profile 1x", 2, "profile ids"),
        ("timeline --interval nan", 2, "takes a number"),
        ("quality --event cpu-clock", 2, "whole profiles"),
        ("SELECT(1) --profile 1", 2, "not for plain SQL"),
    ],
)
def test_mistakes_are_named(tmp_path, library, arguments, status, message):
    library.store(tmp_path / "perf.db", [Sample(["main", "parse"])])
    done = perf2db("query", tmp_path / "perf.db", *arguments.split(), status=status)
    assert message in done.stderr and not done.stdout


def test_threads_and_timeline(target, library):
    samples = [Sample(["main"], 10)] * 3 + [Sample(["main"], 50, tid=101)]
    library.store(target, samples, threads={100: "boss", 101: "worker"}, gap_ns=600_000_000)
    assert by(query(target, "top-threads"), "period", "comm") == {"boss": 30, "worker": 50}
    rows = query(target, "timeline", "--interval", "1")
    assert [(r["seconds"], r["period"], r["busiest_thread"]) for r in rows] == [
        (0, 20, "boss"),
        (1, 60, "worker"),
    ]
    rows = query(target, "timeline", "--interval", "0.3")
    assert [row["samples"] for row in rows] == [1, 0, 1, 0, 1, 0, 1]
    assert len(query(target, "timeline")) == 37  # 1.8 s in steps of 0.05 s


def test_trend(target, library):
    for version, cost in (("z", 100), ("z", 300), ("a", 0), (None, 700)):
        samples = [Sample(["main"], 100)] + [Sample(["main", "parse"], cost)] * bool(cost)
        library.store(target, samples, *["--label", f"version={version}"] * bool(version))
    assert [row["self_period"] for row in query(target, "trend")] == [100, 300, 0, 700]
    rows = query(target, "trend", "--function", "parse", "--over", "version")
    assert [(r["point"], r["self_period"], r["profiles"]) for r in rows] == [
        ("z", 200, 2),
        ("a", 0, 1),
    ]


def test_hot_paths_mark_stacks_that_are_cut(target, library):
    samples = [Sample(["main", "parse", "emit"], 5), Sample(["parse", "emit"], 3)]
    library.store(target, samples, "--max-stack", "2")
    assert [(row["path"], row["period"]) for row in query(target, "hot-paths")] == [
        ("[stack cut: depth_limit] > parse > emit", 5),
        ("parse > emit", 3),
    ]


def test_no_query_takes_quadratic_work(tmp_path, library):
    """SQLite indexes the queries' intermediate tables only if it sees fit."""

    def steps(count):
        path, ticks = tmp_path / f"{count}.db", Counter()
        for seed in (1, 2):
            library.store(path, random_samples(seed, NAMES, count))
        with closing(sqlite3.connect(path)) as connection:
            for file in [*ROOT.glob("sql/*.sql"), ROOT / "examples/grafana/flamegraph.sql"]:
                connection.set_progress_handler(lambda: ticks.update([file.stem]), 100)
                connection.execute(file.read_text()).fetchall()
        return ticks

    small, large = steps(300), steps(1200)
    assert small["hot-paths"] > 100
    assert {name: count for name, count in large.items() if count > 5 * small[name] + 10} == {}


def test_quality(target, library):
    recording = library.recording()
    recording.event("cpu-clock", writer.BASIC | writer.CALLCHAIN)
    library.start(recording)
    recording.mmap(0x400000, 0x1000, "/gone/app", build_id="ab" * 20)
    for chain in [library.chain(["main"])] * 3 + [[writer.USER_CONTEXT, 0x400010]]:
        recording.sample(callchain=chain)
    recording.lost(17)
    perf2db(recording.write(library.path.with_name("perf.data")), "-o", target)
    rows = query(target, "quality")
    (unnamed,) = (row for row in rows if row["topic"] == "no name")
    assert (unnamed["subject"], unnamed["count"], unnamed["pct"]) == ("app", 1, 25)
    assert unnamed["detail"]
    assert [row["count"] for row in rows if "lost" in row["subject"]] == [17]


def test_branches_and_memory(target, library):
    recording = library.recording()
    fields = writer.BASIC | writer.BRANCH_STACK | writer.ADDR | writer.WEIGHT | writer.DATA_SRC
    recording.event("cpu-clock", fields, branch_sample_type=writer.BRANCH_ANY)
    library.start(recording)
    load, hit, l1, ram = 2, 2 << 5, 8 << 5, 0x80 << 5
    for leaf, level, weight, missed in [("parse", l1, 4, False)] * 3 + [("hash", ram, 300, True)]:
        branch = writer.Branch(library.address("main"), library.address("emit"), missed, not missed)
        details = {"addr": 0x5000, "weight": weight, "data_src": load | hit | level}
        recording.sample(library.address(leaf), branches=[branch], **details)
    perf2db(recording.write(library.path.with_name("perf.data")), "-o", target)
    (row,) = query(target, "branches")
    assert (row["function"], row["to_function"]) == ("main", "emit")
    assert (row["branches"], row["missed"], row["missed_pct"]) == (4, 1, 25)
    rows = query(target, "memory")
    assert [(r["function"], r["samples"], r["mean_weight"]) for r in rows] == [
        ("hash", 1, 300),
        ("parse", 3, 4),
    ]
    assert rows[1]["source"] == "L1 hit"


def test_off_cpu(target, library):
    recording = library.recording()
    fields = writer.BASIC | writer.CALLCHAIN
    recording.event("context-switches", fields, config=3, period=1, context_switch=True)
    library.start(recording)
    for leaf, wait_ms in (("parse", 5), ("emit", 2), ("parse", 7), ("emit", None)):
        recording.sample(callchain=library.chain(["main", leaf]), period=1)
        recording.switch(out=True)
        if wait_ms:
            recording.switch(out=False, time=recording.time + wait_ms * 10**6)
    perf2db(recording.write(library.path.with_name("perf.data")), "-o", target)
    columns = "function", "total_ms", "waits", "longest_ms", "unfinished"
    assert [tuple(row[name] for name in columns) for row in query(target, "off-cpu")] == [
        ("parse", 12, 2, 7, 0),
        ("emit", 2, 1, 2, 1),
    ]
