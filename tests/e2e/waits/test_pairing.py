"""Switches and wake-ups become waits, in recordings whose every event is chosen."""

import math
import random

import pytest

from support import perf_writer as w
from support import scheduling as s
from support.product import convert, perf2db
from support.scheduling import Scheduler, ns
from support.toy_profiles import query

THREADS = {100: "first", 101: "second", 102: "third"}
WAITS = """select tid, (time_ns - 1000000000) / 1000, duration_ns / 1000, reason, state,
    blocked_ns / 1000, runnable_ns / 1000, function from off_cpu_details order by time_ns"""
WAKEUPS = """select tid, woken_by, waker_tid, blocked_ns / 1000, runnable_ns / 1000
    from wakeup_details order by time_ns"""


def start(library, **options):
    scheduler = Scheduler(library.recording(), library.chain, **options)
    library.start(scheduler.recording, THREADS)
    return scheduler


def written(scheduler, folder):
    return scheduler.recording.write(folder / "perf.data")


@pytest.mark.parametrize("root_offset", [0, 5000])
def test_sched_switch_alone_tells_blocked_from_runnable(root_offset, library, tmp_path):
    k = start(library, root_offset=root_offset)
    k.switch(0, 100, 101, stack=["main", "lock"])
    k.wake(30, 101, 100, stack=["main", "unlock"])
    k.switch(37, 101, 100, s.RUNNABLE, stack=["main", "work"])
    k.switch(50, 100, 101, s.UNINTERRUPTIBLE, stack=["main", "read"])
    k.wake(70, 101, 100, flags=s.HARD_INTERRUPT, stack=["main", "work"])
    k.switch(72, 101, 100, s.DEAD)
    k.switch(80, 100, 0, stack=["main", "lock"])
    db = convert(written(k, tmp_path))
    assert db.rows(WAITS) == [
        (100, 0, 37, "blocked", "sleeping", 30, 7, "lock"),
        (101, 37, 13, "preempted", None, 0, 13, "work"),
        (100, 50, 22, "blocked", "uninterruptible", 20, 2, "read"),
        (100, 80, None, "blocked", "sleeping", None, None, "lock"),
    ]
    assert db.rows(WAKEUPS) == [(100, "thread", 101, 30, 7), (100, "interrupt", None, 20, 2)]
    assert db.value("select count(waker_stack_id) from wakeup_details") == 1
    assert db.diagnostics()["waits_without_end"] == 1
    assert db.value("select sample_count from profiles") == 7


def test_the_queries_on_both_databases(target, library, tmp_path):
    k = start(library)
    for at in (0, 1000):
        k.switch(at, 100, 101, stack=["main", ("lock", 1), "read"])
        k.wake(at + 300, 101, 100, stack=["main", "unlock", "work"])
        k.switch(at + 400, 101, 100, s.RUNNABLE, stack=["main", "work"])
        k.switch(at + 500, 100, 101, stack=["main", "read"])
        k.wake(at + 550, 101, 100, flags=s.SOFT_INTERRUPT, stack=["main", "work"])
        k.switch(at + 560, 101, 100, s.RUNNABLE, stack=["main", "work"])
    k.switch(2000, 100, 101, stack=["main", "read"])
    k.switch(2010, 101, 100, s.DEAD)
    perf2db(written(k, tmp_path), "-o", target)

    def ask(name, columns, *options):
        return [tuple(row[c] for c in columns.split()) for row in query(target, name, *options)]

    # The caller is in the same binary as the function.
    assert ask("off-cpu", "function called_from line total_ms blocked_ms runnable_ms") == [
        ("work", "main", library.line("main"), 1.08, 0, 1.08),
        ("read", "lock", library.line(("lock", 1)), 0.8, 0.6, 0.2),
        ("read", "main", library.line("main"), 0.13, 0.11, 0.02),
    ]
    wakers = "comm path waker waker_path wakeups total_ms"
    by_thread = ("first", "main > lock > read", "second", "main > unlock > work", 2, 0.8)
    assert ask("wakers", wakers) == [
        by_thread,
        ("first", "main > read", "[softirq]", None, 2, 0.12),
        ("first", "main > read", "[not recorded]", None, 1, 0.01),
    ]
    assert ask("wakers", wakers, "--function", "lock") == [by_thread]
    assert ask("wakers", wakers, "--focus", "^lock") == [by_thread]
    assert ask("wakers", "waker_path", "--focus", "^lock", "--hide", "work") == [("main > unlock",)]
    assert ask("wakers", "waits_in wakes_in")[0] == ("lock", "unlock")
    latency = "comm count total_ms median_ms max_ms untimed"
    first = ("first", 4, 0.22, 0.01, 0.1, 1)
    assert ask("sched-latency", latency) == [("second", 4, 1.08, 0.1, 0.44, 0), first]
    assert ask("sched-latency", latency, "--tid", 100) == [first]
    assert ask("sched-latency", latency, "--where", "comm = 'first'") == [first]


def test_percentiles_are_within_their_stated_error(library, tmp_path):
    k, chance, delays, at = start(library), random.Random(1), [], 0
    for _ in range(3000):
        delays.append(round(chance.lognormvariate(3, 2), 3))
        k.switch(at, 100, 0, s.RUNNABLE)
        k.switch(at := at + delays[-1], 0, 100, s.RUNNABLE)
        at += 1
    db = convert(written(k, tmp_path))
    (row,) = query(db, "sched-latency")
    delays.sort()
    for column, share in (("median_ms", 0.5), ("p99_ms", 0.99), ("max_ms", 1)):
        exact = delays[math.ceil(share * len(delays)) - 1]
        assert exact - 0.002 <= row[column] * 1000 <= exact * 1.008 + 0.002
    assert row["count"] == 3000 and row["total_ms"] * 1000 == pytest.approx(sum(delays))
    assert db.value("select count(*) from run_queue_rollups") <= 30


def test_wakeups_at_the_edges(library, tmp_path):
    k = start(library, names=s.FORMATS)
    k.wake(0, 101, 100)  # of a wait that began before the recording
    k.wake(1, 0, 100, name="sched:sched_wakeup")
    k.switch(5, 0, 100, s.RUNNABLE)
    k.wake(10, 101, 100)  # overtakes the switch
    k.switch(12, 100, 0)
    k.switch(15, 0, 100, s.RUNNABLE)
    k.wake(20, 101, 100)  # finds it running, and is not what ends the next wait
    k.switch(22, 100, 0)
    k.switch(9000, 0, 100, s.RUNNABLE)
    k.recording.fork(100, tid=103, time=ns(9001))
    k.wake(9002, 100, 103, name="sched:sched_wakeup_new")
    k.switch(9006, 0, 103, s.RUNNABLE)
    db = convert(written(k, tmp_path))
    assert db.rows(WAKEUPS) == [
        (100, "thread", 101, None, 5),
        (100, "thread", 101, 0, 3),
        (103, "thread", 100, None, 4),
    ]
    assert db.diagnostics()["waits_without_start"] == 1


def test_nothing_is_paired_across_a_loss_that_is_reported_later(library, tmp_path):
    k = start(library)
    k.switch(0, 101, 0)
    k.switch(5, 0, 101, s.RUNNABLE)
    k.switch(10, 100, 0)
    k.enter(12, 101, 0)
    k.wake(15, 102, 999, cpu=1)  # the last record of processor 1 before its buffer is full
    k.exit(18, 101, 0)
    k.switch(20, 0, 100, s.RUNNABLE)
    k.recording.lost(50, cpu=1, time=ns(30))
    k.switch(40, 100, 0)
    k.switch(47, 0, 100, s.RUNNABLE)
    db = convert(written(k, tmp_path))
    assert [row[:3] for row in db.rows(WAITS)] == [(101, 0, 5), (100, 10, None), (100, 40, 7)]
    assert db.column("select duration_ns from syscall_details") == [None, None]
    assert db.value("select total_period from events where name = 'off-cpu'") == 12_000
    assert db.diagnostics()["waits_across_losses"] == 1


def test_a_return_that_was_not_recorded_is_not_guessed(library, tmp_path):
    k = start(library)
    k.switch(0, 100, 999)
    k.switch(50, 100, 999)
    path = written(k, tmp_path)
    assert "record with --switch-events" in perf2db(path, "-o", tmp_path / "db").stderr
    assert [(row["waits"], row["unfinished"]) for row in query(path, "off-cpu")] == [(0, 2)]


def test_waits_from_before_the_first_sample_are_explained(library, tmp_path):
    recording = library.recording()
    recording.event("context-switches", w.BASIC | w.CALLCHAIN, config=3, context_switch=True)
    library.start(recording)
    recording.switch(out=True, time=ns(0))
    recording.switch(out=False, time=ns(380))
    recording.sample(callchain=library.chain(["main", "lock"]), time=ns(400))
    recording.switch(out=True, time=ns(400))
    recording.switch(out=False, time=ns(1020))
    db = convert(recording.write(tmp_path / "perf.data"))
    assert [(row["total_ms"], row["function"], row["note"]) for row in query(db, "off-cpu")] == [
        (0.62, "lock", None),
        (0.38, None, "began before the first sample"),
    ]
    assert db.value("select total_period from events where name = 'off-cpu'") == 620_000
    assert db.diagnostics()["waits_before_samples"] == 1


def test_runtime_is_charged_to_the_task_that_it_names(library, tmp_path):
    k = start(library)
    for at, (tid, comm) in enumerate([(100, b"first"), (101, b"second"), (777, b"outsider")]):
        k.hit("sched:sched_stat_runtime", at, 100, tid, comm, period=10**at, stack=["main"])
    path = written(k, tmp_path)
    sql = "select tid, comm, period, function from sample_details order by time_ns"
    second = (101, "second", 10, None)
    assert convert(path).rows(sql) == [
        (100, "first", 1, "main"),
        second,
        (777, "outsider", 100, None),
    ]
    assert convert(path, "--tid", 101).rows(sql) == [second]


def test_import_filters_go_by_the_thread_that_waits(library, tmp_path):
    k = start(library)
    k.switch(0, 100, 101, stack=["main", "lock"])
    k.wake(30, 101, 100)
    k.switch(37, 101, 100)
    k.switch(50, 100, 101)
    db = convert(written(k, tmp_path), "--tid", 100)
    assert [row[:3] for row in db.rows(WAITS)] == [(100, 0, 37), (100, 50, None)]
    assert db.rows(WAKEUPS) == [(100, "thread", 101, 30, 7)]
