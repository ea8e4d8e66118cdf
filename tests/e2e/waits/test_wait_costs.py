"""The events off-cpu and wall in every report, against sums that are made in Python."""

import random
from collections import Counter, namedtuple

import pytest

from support import perf_writer as w
from support.product import ROOT, convert, perf2db
from support.released_database import restore_release
from support.scheduling import ns
from support.toy_profiles import Sample, folded, query

STACKS = [("main", "lock"), ("main", "work", "read"), ("main", "read")]
RUNNING = ("main", "work")
Wait = namedtuple("Wait", "tid stack start end is_preempted")


def write(library, waits, runs=(), clock="cpu-clock"):
    """`runs` has the tid and time of each sample of the clock, whose period is 1 microsecond.

    A thread that is sampled after its last wait then leaves the processor for good.
    """
    recording, fields = library.recording(), w.BASIC | w.CALLCHAIN
    kind = w.HARDWARE if clock == "cycles" else w.SOFTWARE
    ticks = recording.event(
        clock, fields, type=kind, context_switch=True, exclude_kernel=clock.endswith(":u")
    )
    switches = recording.event("context-switches", fields, config=3, period=1)
    library.start(recording, {100: "first", 101: "second"})
    for tid, at in runs:
        recording.sample(callchain=library.chain(RUNNING), event=ticks, tid=tid, time=ns(at))
    for wait in waits:
        out = {"tid": wait.tid, "time": ns(wait.start)}
        recording.sample(callchain=library.chain(wait.stack), event=switches, period=1, **out)
        recording.switch(out=True, preempted=wait.is_preempted, **out)
        recording.switch(out=False, tid=wait.tid, time=ns(wait.end))
    for tid, at in dict(runs).items():
        if all(wait.end < at for wait in waits if wait.tid == tid):
            recording.switch(out=True, tid=tid, time=ns(at))
    return recording.write(library.path.with_name(f"{library.count}.data"))


def random_history(seed):
    """Each run lasts a microsecond, and ends with a sample."""
    chance, waits, runs = random.Random(seed), [], [(100, 0)]
    for tid in (100, 101):
        at = 0
        for _ in range(30):
            end = at + chance.choice([3, 40, 900])
            waits.append(Wait(tid, chance.choice(STACKS), at, end, chance.random() < 0.3))
            runs.append((tid, end + 1))
            at = end + 1
    return waits, runs


def waited(waits, *windows):
    costs = Counter()
    for wait in waits:
        for first, end in windows or [(0, 10**9)]:
            costs[wait.stack] += 1000 * max(min(wait.end, end) - max(wait.start, first), 0)
    return +costs


def test_every_selection(target, library):
    waits, runs = random_history(1)
    perf2db(write(library, waits, runs), "-o", target)

    def off_cpu(*options):
        return folded(target, "--event", "off-cpu", *options)

    second = [wait for wait in waits if wait.tid == 101]
    assert off_cpu() == waited(waits)
    assert off_cpu("--tid", 101) == off_cpu("--comms", "second") == waited(second)
    assert off_cpu("--where", "reason = 'preempted'") == waited(x for x in waits if x.is_preempted)
    assert off_cpu("--focus", "lock") == waited(x for x in waits if "lock" in x.stack)
    assert off_cpu("--seconds", "0.001,0.0025") == waited(waits, (1000, 2500))
    windows = "--seconds", "0.001,0.002", "--seconds", "0.0015,0.003", "--seconds", "0.004,0.0041"
    assert off_cpu(*windows) == waited(waits, (1000, 3000), (4000, 4100))
    in_window = sum(waited(waits, (1000, 2500)).values())
    rows = query(target, "off-cpu", "--seconds", "0.001,0.0025")
    assert sum(row["total_ms"] for row in rows) == pytest.approx(in_window / 1e6)

    def ran(runs):
        return Counter({RUNNING: 1000 * len(runs)})

    assert folded(target) == ran(runs)
    assert folded(target, "--event", "wall") == waited(waits) + ran(runs)
    of_second = waited(second) + ran([run for run in runs if run[0] == 101])
    assert folded(target, "--event", "wall", "--where", "comm = 'second'") == of_second


def test_queries_and_views(target, library):
    waits, runs = random_history(2)
    perf2db(write(library, waits, runs), "-o", target)
    off, on = sum(waited(waits).values()), 1000 * len(runs)
    (main,) = query(target, "top-functions", "--event", "wall", "--sort", "total", "--limit", 1)
    assert (main["total_period"], main["total_pct"], main["unit"]) == (off + on, 100, "nanoseconds")
    for name in ("top-threads", "hot-paths", "timeline"):
        assert sum(row["period"] for row in query(target, name, "--event", "wall")) == off + on
    slots = query(target, "timeline", "--event", "off-cpu", "--interval", 0.0005)
    assert [row["period"] for row in slots] == [
        sum(waited(waits, (at, at + 500)).values()) for at in range(0, 500 * len(slots), 500)
    ]
    costs = "select sum(self_period) from function_costs where "
    assert target.value(costs + "event = 'off-cpu'") == off
    assert target.value(costs + "is_wall_time") == off + on
    assert target.value("select sum(period) from off_cpu_details") == off
    recorded = len(waits) + len(runs)
    assert target.value("select count(*) from samples") == recorded
    assert target.value("select sample_count from profiles") == recorded
    assert target.value("select sum(sample_count) from stack_endings") == recorded


def test_wall_turns_cycles_into_the_time_that_the_thread_ran(library):
    waits = [Wait(100, STACKS[0], 30, 500, False), Wait(100, STACKS[0], 560, 600, False)]
    db = convert(write(library, waits, [(100, 0), (100, 20), (100, 550)], clock="cycles"))
    costs = folded(db, "--event", "wall")
    assert costs.pop(STACKS[0]) == 510_000
    assert costs.pop(RUNNING) == 80_000
    assert list(costs.values()) == [10_000]  # after the last sample, so without a stack
    assert folded(db, "--event", "wall", "--seconds", "0,0.0001")[RUNNING] == 20_000
    assert folded(db) == {RUNNING: 3000}


def test_wall_is_the_time_that_passed_although_the_clock_runs_during_switches(library):
    # Each run lasts half a period, but has a sample.
    waits = [Wait(100, STACKS[0], at, at + 9.5, False) for at in range(0, 1000, 10)]
    db = convert(write(library, waits, [(100, at) for at in range(10, 1001, 10)]))
    assert folded(db, "--event", "wall") == {STACKS[0]: 950_000, RUNNING: 50_000}
    assert folded(db) == {RUNNING: 100_000}


def test_a_clock_of_user_code_gives_no_stack_to_the_kernel(library):
    waits = [Wait(100, STACKS[0], 0, 100, False)]
    db = convert(write(library, waits, [(100, 2100), (100, 5100)], clock="cpu-clock:u"))
    costs = folded(db, "--event", "wall")
    assert (costs.pop(STACKS[0]), costs.pop(RUNNING)) == (100_000, 2000)
    assert list(costs.values()) == [4_998_000]
    assert db.diagnostics()["running_without_stack"] > 0


def test_a_pause_in_sampling_is_not_charged_to_the_next_sample(library):
    waits = [Wait(100, STACKS[0], 0, 100, False)]
    db = convert(write(library, waits, [(100, 101), (100, 50_101), (100, 50_102)]))
    costs = folded(db, "--event", "on-cpu")
    assert costs.pop(RUNNING) == 1000 + 8000 + 1000
    assert list(costs.values()) == [49_992_000]
    assert db.diagnostics()["running_without_stack"] == 1


def test_merging_keeps_wall_whatever_was_sampled(target, library):
    waits, runs = random_history(4)
    files = [write(library, waits, runs, clock) for clock in ("cpu-clock", "cycles")]
    without_switches = library.write([Sample(STACKS[2])])
    perf2db("import", *files, without_switches, "--merge", "-o", target)
    # The first sample of cycles has no length, since the start of its run is not recorded.
    ran = Counter({RUNNING: 1000 * (2 * len(runs) - 1)})
    assert folded(target, "--event", "wall") == waited(waits + waits) + ran


def test_diff_takes_a_few_more_samples_of_wall_for_noise(target, library):
    for count in (3, 5):
        waits = [Wait(100, STACKS[0], 0, 10, False)]
        perf2db(write(library, waits, [(100, 11 + i) for i in range(count)]), "-o", target)
    rows = {row["function"]: row for row in query(target, "diff", "--event", "wall")}
    assert rows["work"]["verdict"] == "noise"


def test_diff_finds_a_longer_wait(target, library):
    for length in (1000, 3000):
        waits = [
            Wait(100, STACKS[0], 10, 10 + length, False),
            Wait(101, STACKS[2], 10, 2010, False),
        ]
        perf2db(write(library, waits, [(100, 0)]), "-o", target)
    for event in ("off-cpu", "wall"):
        row = query(target, "diff", "--event", event)[0]
        assert (row["function"], row["verdict"], row["change_pct"]) == ("lock", "regression", 200)


def test_a_graph_of_switch_counts_says_that_it_is_not_time(library, tmp_path):
    db, page = convert(write(library, *random_history(3))), tmp_path / "graph.svg"
    for event, is_time in (("context-switches", False), ("off-cpu", True), ("wall", True)):
        messages = perf2db("flamegraph", db, "--event", event, "-o", page).stderr
        assert ("is not time" in messages) == ("is not time" in page.read_text()) != is_time


@pytest.mark.parametrize("clock", ["cpu-clock", "cycles"])
def test_the_sums_of_perf_record_off_cpu(clock, library, tmp_path):
    recording, fields = library.recording(), w.BASIC | w.CALLCHAIN
    recording.event(clock, fields, type=w.HARDWARE if clock == "cycles" else w.SOFTWARE)
    sums = recording.event("offcpu-time", fields, config=10)
    library.start(recording)
    recording.sample(callchain=library.chain(RUNNING))
    recording.sample(
        callchain=library.chain(STACKS[0]), event=sums, period=7000, time=2**64 - 2**32
    )
    db = convert(recording.write(tmp_path / "perf.data"))
    assert folded(db, "--event", "off-cpu") == {STACKS[0]: 7000}
    for options in ([], ["--tid", 100]):
        (row,) = query(db, "off-cpu", *options)
        assert (row["function"], row["total_ms"], row["waits"]) == ("lock", 0.007, None)
    wall = "query", db, "top-functions", "--event", "wall"
    if clock == "cycles":
        assert "-e cpu-clock" in perf2db(*wall, status=1).stderr
    else:
        assert folded(db, "--event", "wall") == {STACKS[0]: 7000, RUNNING: 1000}
        assert "summed up waits" in perf2db(*wall, "--seconds", "0,1").stderr


def test_a_new_profile_is_not_told_to_be_imported_again():
    data = ROOT / "examples/demo/puzzles.data"
    for words, status in (("wakers", 0), ("syscalls", 0), ("top-lines --event off-cpu", 1)):
        message = perf2db("query", data, *words.split(), status=status).stderr
        assert "sched" in message or "raw_syscalls" in message
        assert "--replace" not in message


def test_a_profile_of_version_1_says_how_to_get_the_new_rows(target):
    restore_release(target)
    total = "select sum(end_ns - start_ns) from off_cpu_intervals"
    for _ in ("as it is", "upgraded"):
        rows = query(target, "off-cpu", "--profile", "all")
        assert sum(r["total_ms"] for r in rows) == pytest.approx(
            target.value(total) / 1e6, abs=0.01
        )
        assert rows
        for words, status in (("wakers", 0), ("syscalls", 0), ("top-lines --event off-cpu", 1)):
            assert "--replace" in perf2db("query", target, *words.split(), status=status).stderr
        perf2db("upgrade", target)
