"""However the same records are stored, the rows are the same."""

import os
import random
import signal
import subprocess
import time

import pytest
from support import perf_writer as w
from support.contents import contents
from support.every_record import every_record
from support.product import PERF2DB, Database, convert
from support.programs import build, need_perf, record, run

SAMPLE_COUNT = 300
BUSY = ["sh", "-c", "i=0; while [ $i -lt 60000 ]; do i=$((i+1)); done"]


def rows_of(database):
    (profile,) = contents(database)
    del profile["profiles"]
    return profile


def deal(records, choose, count):
    """Spreads records over ring buffers, each of which stays in order."""
    buffers = [[] for _ in range(count)]
    for one in records:
        choose.choice(buffers).append(one)
    return buffers


def drained(recording, choose, with_rounds):
    """The records as a recorder writes them that empties three ring buffers again and again."""
    left, written = list(recording.records), []
    while left:
        size = choose.randint(1, 80)
        written += sum(deal(left[:size], choose, 3), [])
        written += [recording.encode(68, b"")] if with_rounds else []
        del left[:size]
    return written


@pytest.mark.parametrize("seed", range(24))
def test_rows_do_not_depend_on_the_form(seed, tmp_path):
    expected = rows_of(convert(every_record(seed, SAMPLE_COUNT).write(tmp_path / "plain")))
    assert len(expected["samples"]) == SAMPLE_COUNT + SAMPLE_COUNT // 6
    choose = random.Random(seed)
    recording = every_record(
        seed,
        SAMPLE_COUNT,
        big_endian=choose.random() < 0.5,
        attr_size=choose.choice((104, 136, 200)),
    )
    form = {"compress": (None, 81, 83)[seed % 3], "chunk_size": choose.choice((1, 77, 60000))}
    path, options = tmp_path / "other", {}
    if seed % 4 == 0:
        parts = [recording.records[:1], *deal(recording.records[1:], choose, 3), []]
        recording.write_directory(path, parts, **form)
    else:
        recording.records = drained(recording, choose, with_rounds=choose.random() < 0.7)
        data = recording.to_bytes(pipe=seed % 4 == 1, **form)
        path.write_bytes(w.zstd(data) if choose.random() < 0.3 else data)
        if choose.random() < 0.5:
            path, options = "-", {"input": path.read_bytes(), "text": False}
    assert rows_of(convert(path, "--threads", choose.randint(1, 4), **options)) == expected


def test_header_facts_and_wall_clock(tmp_path):
    recording = w.Recording(hostname="far", arch="s390x", clock=(10**18, 500), big_endian=True)
    recording.event(use_clockid=True)
    recording.features[7] = recording.pack("II", 8, 6)
    recording.features[10] = recording.words(1024)
    recording.sample(time=2_000_000_500)
    db = convert(recording.write(tmp_path / "data"))
    columns = "hostname, arch, kernel_release, command_line, cpu_count, memory_bytes"
    assert db.rows(f"select {columns} from profiles") == [
        ("far", "s390x", "6.1.0-test", "perf record", 6, 1 << 20)
    ]


def test_file_through_a_fifo_is_read_once_even_as_a_duplicate(tmp_path):
    db = convert(every_record(0, 10).write(tmp_path / "data"))
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen(["cp", tmp_path / "data", tmp_path / "fifo"]):
        assert len(contents(convert(tmp_path / "fifo", target=db.path, timeout=60))) == 1


def test_records_that_wait_for_long_go_through_a_temporary_file(tmp_path):
    recording = w.Recording()
    recording.event("cpu-clock", w.BASIC | w.RAW)
    for when in [*range(2, 2401, 2), *range(1, 2400, 2)]:
        recording.sample(time=when, period=when, raw=bytes(60000))
    path = recording.write(tmp_path / "data", compress=81)
    peak = run("/usr/bin/time", "-f%M", "-o/dev/stdout", PERF2DB, "-q", path, "-o", tmp_path / "db")
    db = Database(tmp_path / "db")
    assert db.column("select period from samples order by id") == list(range(1, 2401))
    assert int(peak.split()[-1]) < 100 * 1024 or "san" in str(PERF2DB)


def test_a_straggler_is_put_in_place_in_a_file_and_counted_in_a_pipe(tmp_path):
    recording = w.Recording()
    recording.event("cpu-clock", w.BASIC | w.RAW)
    for when in range(100, 200):
        recording.sample(time=when, raw=bytes(30000))
        recording.round()
    recording.sample(time=50)
    times = "select time_ns from samples order by id"
    assert convert(recording.write(tmp_path / "data")).column(times) == [50, *range(100, 200)]
    piped = convert("-", input=recording.to_bytes(pipe=True), text=False)
    assert sorted(piped.column(times)) == [50, *range(100, 200)]
    assert piped.diagnostics()["late_records"] == 1


def test_unknown_records_are_skipped_and_counted(tmp_path):
    recording = w.Recording()
    for kind in (40, 99, 5000):
        recording.sample()
        recording.add(kind, bytes(13))
    recording.add(71, recording.words(24, 0, 0, 0, 0))
    recording.records.append(b"\xff" * 24)
    recording.sample()
    db = convert(recording.write(tmp_path / "data"))
    assert db.value("select count(*) from samples") == 4
    assert (db.diagnostics()["unknown_records"], db.diagnostics()["aux_trace_bytes"]) == (3, 24)


def test_status_lines_of_perf_within_a_pipe_are_skipped(tmp_path):
    recording = w.Recording()
    recording.sample()
    recording.records.append(b"[ perf record: Woken up 1 times to write data ]\n")
    recording.sample()
    db = convert(recording.write(tmp_path / "data", pipe=True))
    assert db.value("select count(*) from samples") == 2


def perf_totals(path):
    totals = {}
    for line in run("perf", "script", "-i", path, "-G", "-F", "period,event").splitlines():
        period, event = line.split()
        count, total = totals.get(event[:-1], (0, 0))
        totals[event[:-1]] = (count + 1, total + int(period))
    return totals


def our_totals(db):
    sql = "select name, count(*), sum(period) from samples join events e on e.id = event_id"
    return {name: tuple(rest) for name, *rest in db.rows(sql + " group by name")}


@pytest.mark.parametrize(
    "options",
    [
        "-g -z",
        "-g --threads",
        "--threads -z --call-graph dwarf",
        "-e cpu-clock,page-faults -z --call-graph dwarf",
        "-e {cpu-clock,page-faults}:S",
        "--overwrite",
        "--per-thread --no-timestamp",
    ],
)
def test_totals_match_perf(options, tmp_path):
    path = record(tmp_path / "data", f"-N {options}", *BUSY)
    assert our_totals(convert(path)) == perf_totals(path) != {}


def test_pipe_gives_the_same_rows_live_and_saved(tmp_path):
    need_perf()
    program = build(tmp_path / "work", "split_work.c", "-O1", "-pthread")
    script = f"perf record -q -e cpu-clock -g -o - {program} | tee saved | {PERF2DB} - -o live.db"
    run("bash", "-o", "pipefail", "-c", script, cwd=tmp_path)
    live, saved = Database(tmp_path / "live.db"), convert(tmp_path / "saved")
    assert our_totals(live) == perf_totals(tmp_path / "saved")
    assert live.stacks() == saved.stacks()
    assert "heavy" in {stack[0] for stack in live.stacks()}
    assert len(contents(convert(tmp_path / "saved", target=live.path))) == 1


def test_ctrl_c_on_a_pipeline_keeps_what_was_recorded(tmp_path):
    need_perf()
    saved = tmp_path / "saved"
    script = (
        "trap : INT; perf record -q --no-bpf-event -m 8 -e cpu-clock -g -o - sha1sum /dev/zero"
        f" | tee -i {saved} | {PERF2DB} - -o live.db"
    )
    with subprocess.Popen(["bash", "-c", script], cwd=tmp_path, start_new_session=True) as shell:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and (not saved.exists() or saved.stat().st_size < 60000):
            time.sleep(0.02)
        os.killpg(shell.pid, signal.SIGINT)
    assert shell.returncode == 0
    assert our_totals(Database(tmp_path / "live.db")) == perf_totals(saved) != {}
