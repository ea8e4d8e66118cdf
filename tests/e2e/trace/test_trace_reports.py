"""Filters, queries and flame graphs on an Intel PT trace."""

import csv
import io
import runpy
from collections import Counter

import pytest
from support import stepping as s
from support.product import ROOT, convert, perf2db
from support.pt_recording import PtRecording
from support.traced_programs import counts_by_address, trace_of, true_counts


def query(source, *arguments):
    printed = perf2db("query", source, *arguments, "--format", "csv").stdout
    return list(csv.DictReader(io.StringIO(printed)))


def two_threads(traced):
    """Threads 101 and 102 run side by side, on processors 1 and 2."""
    run, trace = traced.run("threads"), PtRecording()
    trace.start(run)
    for tid in 101, 102:
        trace.clone(tid)
    start = trace.tick
    for tid in 101, 102:
        trace.tick = start
        trace.switch_in(tid - 100, 100, tid)
        trace.run(run.threads[tid - 100])
    return trace


def test_calls_and_slowest_calls(traced, tmp_path, target):
    run = traced.run("plain")
    trace = trace_of(run, timing=("tsc", "mtc", "cyc"))
    db = convert(trace.write(tmp_path / "data"), target=target)
    rows = {row["function"]: row for row in query(db, "calls", "--limit", "200")}
    leaves = [c for c in s.true_calls(run.steps) if c.address == traced.symbols.address_of("leaf")]
    assert int(rows["leaf"]["calls"]) == len(leaves) == 162
    assert int(rows["leaf"]["instructions"]) == sum(call.instructions for call in leaves)
    mean_ns = sum(call.instructions for call in leaves) / len(leaves)
    assert float(rows["leaf"]["mean_ns"]) == pytest.approx(mean_ns, rel=0.15)
    outermost = traced.call_of(run.steps, "recurse").instructions
    assert (rows["recurse"]["calls"], int(rows["recurse"]["instructions"])) == ("81", outermost)
    assert (rows["_exit"]["open_calls"], rows["_exit"]["total_ns"]) == ("1", "")

    by_caller = {row["caller"]: row["calls"] for row in query(db, "calls", "--function", "middle")}
    assert by_caller == {"plain": "40", "tail_caller": "40", "main": "1"}
    assert [row["function"] for row in query(db, "slowest-calls", "--limit", "2")] == [
        "main",
        "plain",
    ]
    (slowest,) = query(db, "slowest-calls", "--function", "leaf", "--limit", "1")
    assert int(slowest["instructions"]) >= max(call.instructions for call in leaves) - 30
    assert slowest["caller"] == "middle"


def test_every_report_works_on_a_trace(traced, tmp_path):
    run = traced.run("plain")
    path = trace_of(run).write(tmp_path / "data")
    db = convert(path)
    for name in "top-functions top-lines top-dsos top-threads hot-paths inlined timeline".split():
        for event in "traced-instructions", "traced-time":
            assert query(db, name, "--event", event), name
    for name in "callers", "callees":
        assert query(db, name, "--function", "middle")
    folded = perf2db("export", path, "--format", "folded", "--event", "traced-instructions").stdout
    costs = dict(line.rsplit(" ", 1) for line in folded.splitlines())
    assert sum(map(int, costs.values())) == len(run.steps)
    assert any("main;plain;tail_caller;middle;leaf;inlined_step" in stack for stack in costs)
    perf2db("flamegraph", db, "-o", tmp_path / "flame.svg")
    assert "tail_caller" in (tmp_path / "flame.svg").read_text()


def test_merged_traces_keep_their_exact_costs_and_give_up_their_calls(traced, tmp_path):
    run, db = traced.run("plain"), tmp_path / "perf.db"
    traces = trace_of(run), trace_of(run, timing=("tsc", "mtc", "cyc"))
    perf2db(*(x.write(tmp_path / f"{n}.data") for n, x in enumerate(traces)), "--merge", "-o", db)
    rows = query(db, "top-functions", "--event", "traced-instructions", "--limit", "0")
    assert sum(int(row["self_period"]) for row in rows) == 2 * len(run.steps)
    assert "merged profile 1" in perf2db("query", db, "calls", status=1).stderr


@pytest.mark.parametrize("option, value", [("--tid", "102"), ("--cpu", "2")])
def test_filters_and_selections_of_a_thread(traced, tmp_path, option, value):
    path = two_threads(traced).write(tmp_path / "data")
    steps = traced.run("threads").threads[2]
    db = convert(path, option, value)
    assert counts_by_address(db) == true_counts(steps)
    assert db.rows("select distinct tid, cpu from call_details") == [(102, 2)]
    counts = db.diagnostics()
    assert counts["samples_read"] - counts["samples_dropped"] == db.value(
        "select count(*) from samples"
    )
    assert counts["dropped_calls"] == counts["traced_calls"]
    assert query(convert(path), "calls", option, value) == query(db, "calls")


def test_a_filter_on_time_is_exact_to_the_traces_clock(traced, tmp_path):
    run = traced.run("plain")
    trace = trace_of(run, timing=("tsc", "mtc", "cyc"))
    path = trace.write(tmp_path / "data")
    first, last = (trace.times[100][index] for index in (15000, 25000))
    db = convert(path, "--time", f"{first / 1e9:.9f},{last / 1e9:.9f}")
    assert sum(counts_by_address(db).values()) == pytest.approx(10000, abs=80)
    earliest, latest = db.rows("select min(start_ns), max(start_ns) from calls")[0]
    assert first <= earliest < latest <= last
    halves = [counts_by_address(convert(path, "--time", part)) for part in ("0%-50%", "50%-100%")]
    assert all(halves) and sum(map(Counter, halves), Counter()) == true_counts(run.steps)


def test_filters_on_code_and_depth(traced, tmp_path):
    run = traced.run("plain")
    path = trace_of(run).write(tmp_path / "data")
    db = convert(path, "--symbols", "leaf", "--max-stack", "2", "--event", "traced-instructions")
    in_leaf = [step for step in run.steps if traced.symbols.name_at(step.address) == "leaf"]
    assert counts_by_address(db) == true_counts(in_leaf)
    assert db.rows("select function, caller, count(*) from call_details group by 1, 2") == [
        ("leaf", "middle", 162)
    ]
    assert {stack[-1] for stack in db.stacks()} == {"middle"}
    assert db.column("select name from events where sample_count") == ["traced-instructions"]


def test_selections_by_function_and_condition(traced, tmp_path):
    db = convert(trace_of(traced.run("plain")).write(tmp_path / "data"))

    def counts(*selection):
        return {row["function"]: row["calls"] for row in query(db, "calls", *selection)}

    assert counts("--focus", "^tail_caller$") == {"tail_caller": "40", "middle": "40", "leaf": "80"}
    assert counts("--focus", "^tail_caller$", "--hide", "^leaf$") == {
        "tail_caller": "40",
        "middle": "40",
    }
    assert counts("--where", "depth > 80") == {"recurse": "5"}
    assert counts("--focus", "^tail_caller$", "--function", "leaf") == {"leaf": "80"}


def test_other_letters_make_another_profile(traced, tmp_path):
    path = trace_of(traced.run("tail")).write(tmp_path / "data")
    db = convert(path)
    for spec in "i1ms,b", "bi1000us", "w":
        convert(path, "--itrace", spec, target=db)
    assert db.column("select filters from profiles order by id") == [
        None,
        "--itrace bi1000000ns",
        "--itrace w",
    ]


def test_costs_are_spread_over_the_time_in_which_they_arose(traced, tmp_path):
    run, trace = traced.run("threads"), PtRecording()
    trace.start(run)
    trace.switch_in()
    for _ in range(10):
        trace.run(run.steps)
    db = convert(trace.write(tmp_path / "data"))
    first, last = trace.times[100][0], trace.times[100][-1]
    early = "select sum(period) from sample_details where unit = 'instructions' and time_ns < ?"
    assert db.value(early, (first + last) / 2) == pytest.approx(5 * len(run.steps), rel=0.15)


def test_superset_shows_traced_calls(postgres, traced, tmp_path):
    perf2db(trace_of(traced.run("tail")).write(tmp_path / "data"), "-o", postgres)
    bundle = runpy.run_path(str(ROOT / "examples/superset/bundle.py"))
    _, texts, numbers = bundle["QUERY_TABLES"]["calls"]
    rows = f"({bundle['for_each_profile']('calls')}) t where function in ('ping', 'pong')"
    shown = query(postgres, f"select {', '.join((texts + ' ' + numbers).split())} from {rows}")
    assert sum(int(row["calls"]) for row in shown) == 1001
