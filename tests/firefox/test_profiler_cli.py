"""What the Firefox Profiler's own code makes of an export, against the queries."""

import json

import pytest

from support.product import perf2db
from support.programs import build, record, run
from support.toy_profiles import Library, query, random_samples

NAMES = ["main", "parse", "emit", "hash"]


def ask(*words):
    return json.loads(run("profiler-cli", *words, "--json"))


@pytest.fixture
def load(tmp_path):
    def export_and_load(database, *options):
        perf2db("export", database, "-f", "firefox", "-o", tmp_path / "out.json.gz", *options)
        run("profiler-cli", "load", tmp_path / "out.json.gz")
        return {
            thread["tid"]: thread["threadHandle"] for thread in ask("thread", "list")["threads"]
        }

    yield export_and_load
    run("profiler-cli", "stop")


def expect_costs(thread, rows, scale):
    shown = ask("thread", "functions", "--thread", thread, "--limit", "1000")["functions"]
    costs = {row["name"]: (row["selfSamples"], row["totalSamples"]) for row in shown}
    named = [row for row in rows if row["function"]]
    assert named
    for row in named:
        wanted = row["self_period"] / scale, row["total_period"] / scale
        assert costs[row["function"]] == pytest.approx(wanted)


@pytest.mark.parametrize("event, scale", [("cpu-clock", 1e6), ("page-faults", 1)])
def test_threads_and_ranges_have_the_costs_of_the_query(load, tmp_path, event, scale):
    database = tmp_path / "perf.db"
    each = [random_samples(tid, NAMES, 200, tid=tid, event=event) for tid in (100, 101)]
    samples = [sample for pair in zip(*each) for sample in pair]
    library = Library(tmp_path / "libtoy.so", NAMES)
    library.store(database, samples, threads={100: "toy", 101: "worker"}, gap_ns=10**7)
    threads = load(database)
    assert threads.keys() == {"100", "101"}
    for tid, thread in threads.items():
        expect_costs(thread, query(database, "top-functions", "--tid", tid), scale)
    run("profiler-cli", "zoom", "push", "1.005,2.505")
    rows = query(database, "top-functions", "--tid", "101", "--seconds", "1.005,2.505")
    expect_costs(threads["101"], rows, scale)


def test_profiles_keep_their_threads_apart(load, tmp_path):
    library = Library(tmp_path / "libtoy.so", NAMES)
    for seed in (1, 2):
        library.store(tmp_path / "perf.db", random_samples(seed, NAMES, 100))
    threads = load(tmp_path / "perf.db", "--profile", "all")
    for profile in (1, 2):
        rows = query(tmp_path / "perf.db", "top-functions", "--profile", profile)
        expect_costs(threads[f"100 of profile {profile}"], rows, 1e6)


def test_a_real_program_shows_its_inlined_calls(load, tmp_path):
    program = build(tmp_path / "work", "report_workload.c", "-O1", "-g", "-fno-omit-frame-pointer")
    perf2db(record(tmp_path / "perf.data", "-g", program), "-o", tmp_path / "perf.db")
    (thread,) = load(tmp_path / "perf.db").values()
    expect_costs(thread, query(tmp_path / "perf.db", "top-functions", "--dso", "work"), 1e6)
    tree = run("profiler-cli", "thread", "samples-top-down", "--thread", thread)
    assert "work!mix (inl)" in tree and "work!parse [" in tree
