"""Real recordings of a program with known waits, and perf's own reports on them."""

import re

import pytest

from support.product import convert
from support.programs import build, record_tracepoints, run
from support.toy_profiles import query

SCHEDULER = "sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new"
SYSCALLS = "raw_syscalls:sys_enter,raw_syscalls:sys_exit"


@pytest.fixture
def waiter(tmp_path):
    return build(tmp_path / "waiter", "waiter.c", "-O1", "-g", "-pthread")


def perf_says(*words):
    return run("sh", "-c", 'perf "$@" 2>&1', "sh", *words)


def test_a_lock_and_who_releases_it(waiter, tmp_path):
    options = f"-e cpu-clock,{SCHEDULER} --switch-events --call-graph dwarf -m 16M"
    db = convert(record_tracepoints(tmp_path / "data", options, waiter))
    waits = {r["called_from"]: r for r in query(db, "off-cpu") if r["reason"] == "blocked"}
    assert (waits["hold"]["function"], waits["hold"]["waits"]) == ("usleep", 5)
    assert waits["hold"]["total_ms"] > 90
    rows = query(db, "wakers", "--function", "acquire")
    assert {(r["waker"], r["wakes_in"]) for r in rows} == {("holder", "release")}
    wall = {r["function"]: r["total_period"] for r in query(db, "top-functions", "-e", "wall")}
    assert wall["hold"] > 90e6 and wall["spin"] > 25e6


@pytest.mark.parametrize("clock", ["cpu-clock", "cpu-clock:u"])
def test_wall_is_the_time_that_passed_between_many_switches(clock, tmp_path):
    options = f"-m 16M -e {clock},sched:sched_switch --switch-events"
    ping_pong = "perf bench sched pipe -T -l 3000".split()
    db = convert(record_tracepoints(tmp_path / "data", options, *ping_pong))
    wall = {row["tid"]: row["period"] for row in query(db, "top-threads", "-e", "wall")}
    players = db.rows(
        "select tid, max(o.end_ns) - min(o.start_ns), t.end_ns - t.start_ns from threads t"
        " join off_cpu_intervals o on o.thread_id = t.id where tid != pid group by t.id"
    )
    assert len(players) == 2
    for tid, first_to_last_wait, life in players:
        assert first_to_last_wait <= wall[tid] <= life


def test_the_whole_system_as_perf_sched_reports_it(waiter, tmp_path):
    # Other tests may be running the same program.
    watched = waiter.rename(tmp_path / "watched")
    path = record_tracepoints(tmp_path / "data", f"-a -m 64M -e {SCHEDULER}", watched)
    db = convert(path)
    tid = db.value(
        "select tid from threads t join processes p on p.id = t.process_id"
        " where t.comm = 'holder' and p.name = 'watched'"
    )
    lines = [line.split() for line in perf_says("sched", "timehist", "-i", path).splitlines()]
    # A line tells of the wait before a run. perf leaves out the run in which a thread exits.
    theirs = [w[3:5] for w in lines if len(w) == 6 and re.search(rf"\[{tid}[]/]", w[2])][1:]
    columns = "reason, duration_ns / 1e6, runnable_ns / 1e6"
    ours = db.rows(f"select {columns} from off_cpu_details where tid = ? order by time_ns", tid)
    assert len(ours) >= len(theirs) >= 5
    for (reason, waited, delay), (wait_time, sch_delay) in zip(ours, theirs):
        assert waited == pytest.approx(float(wait_time), abs=0.002)
        if reason == "blocked" and float(sch_delay):
            assert delay == pytest.approx(float(sch_delay), abs=0.002)
    # Its sleeps end by the timer, whichever thread that interrupts.
    sources = "select woken_by, waker_tid from wakeup_details where tid = ? and blocked_ns > 15e6"
    assert ("interrupt", None) in db.rows(sources, tid)


def test_system_calls_as_perf_trace_counts_them(waiter, tmp_path):
    path = record_tracepoints(tmp_path / "data", f"-m 16M -e {SYSCALLS}", waiter)
    theirs = {}
    summary = perf_says("trace", "-s", "-i", path)
    for name, *numbers in re.findall(r"^ +(\w+) +(\d+) +(\d+) +([\d.]+) ", summary, re.M):
        theirs[name] = [a + float(b) for a, b in zip(theirs.get(name, [0] * 3), numbers)]
    ours = {row["syscall"]: row for row in query(path, "syscalls")}
    for name in ("clock_nanosleep", "futex", "chdir", "mmap"):
        found = [ours[name][column] for column in ("calls", "errors", "total_ms")]
        assert found == pytest.approx(theirs[name], abs=0.003)
    assert (ours["chdir"]["errors"], ours["chdir"]["top_error"]) == (7, "ENOENT")


def test_the_tracepoints_of_one_system_call(waiter, tmp_path):
    options = "-e syscalls:sys_enter_chdir,syscalls:sys_exit_chdir"
    (row,) = query(record_tracepoints(tmp_path / "data", options, waiter), "syscalls")
    assert (row["syscall"], row["calls"], row["errors"]) == ("chdir", 7, 7)


def test_tracepoints_that_skip_hits_are_not_paired(waiter, tmp_path):
    db = convert(record_tracepoints(tmp_path / "data", f"-F 99 -e {SYSCALLS}", waiter))
    assert db.value("select count(*) from syscalls") == 0
    assert db.diagnostics()["thinned_tracepoints"] == 2
