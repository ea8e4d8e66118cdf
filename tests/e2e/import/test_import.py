"""The main job: a real program, recorded by perf and converted with default options."""

import os
import pty
import shutil
import signal
import subprocess
import time
from collections import Counter

import pytest
from support.perf_writer import Recording
from support.product import PERF2DB, Database, convert, perf2db
from support.programs import build, need_perf, record, run

FLAGS = ("-O1", "-g", "-pthread", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls")


@pytest.fixture
def program(tmp_path):
    return build(tmp_path / "split_work", "split_work.c", *FLAGS)


@pytest.fixture
def recording(program, tmp_path):
    return record(tmp_path / "perf.data", "-g -F 5000", program)


def test_defaults_convert_perf_data_into_perf_db(recording, tmp_path):
    done = perf2db(cwd=tmp_path)
    assert done.stdout == "1\n"
    assert "with a symbol" in done.stderr and "with a line" in done.stderr
    top = "select dso, function from function_costs order by self_period desc limit 1"
    assert Database(tmp_path / "perf.db").rows(top) == [("split_work", "churn")]


def test_every_sample_is_as_perf_script_shows_it(recording):
    expected = []
    script = run("perf", "script", "-i", recording, "-G", "--ns", "-F", "comm,tid,time,period")
    for line in script.splitlines():
        comm, tid, seconds, period = line.strip().rsplit(None, 3)
        expected.append((comm, int(tid), int(seconds.rstrip(":").replace(".", "")), int(period)))
    db = convert(recording)
    assert (
        db.rows("select comm, tid, time_ns, period from sample_details order by sample_id")
        == expected
    )
    assert {"first name", "second name", "split_work"} <= {row[0] for row in expected}


def test_symbols_count_as_in_perf(recording):
    script = run("perf", "script", "-i", recording, "-G", "-F", "ip,sym", "--dsos", "split_work")
    expected = Counter(line.split()[1] for line in script.splitlines())
    query = "select symbol, count(*) from sample_details where dso = 'split_work' group by 1"
    assert dict(convert(recording).rows(query)) == expected
    assert expected["heavy"] > 0 and expected["light"] > 0


def test_an_inlined_function_is_one_row_and_a_marked_frame(recording):
    db = convert(recording)
    assert db.value("select count(*) from functions where name = 'churn'") == 1
    callers = """select distinct b.function, a.is_inlined, b.is_inlined from stack_frames a
        join stack_frames b on b.stack_id = a.stack_id and b.depth = 1
        where a.depth = 0 and a.function = 'churn' order by 1"""
    assert db.rows(callers) == [("heavy", 1, 0), ("light", 1, 0)]


def test_no_inline_leaves_the_outer_function(recording):
    db = convert(recording, "--no-inline")
    assert db.value("select count(*) from frames where is_inlined or inline_depth") == 0
    top = "select function from function_costs order by self_period desc limit 1"
    assert db.value(top) == "heavy"


def test_max_stack_cuts_the_outer_frames_and_says_so(recording):
    whole, cut = convert(recording, "--no-inline"), convert(
        recording, "--no-inline", "--max-stack", 3
    )
    assert cut.stacks() == [stack[:3] for stack in whole.stacks()]
    assert cut.diagnostics()["stacks_depth_limit"] == sum(len(s) > 3 for s in whole.stacks()) > 0


def test_rows_do_not_depend_on_the_thread_count(recording):
    one, many = convert(recording, "--threads", 1), convert(recording, "--threads", 8)
    for table in one.column("select name from sqlite_schema where type = 'table'"):
        if table != "profiles":
            assert one.rows(f"select * from {table}") == many.rows(f"select * from {table}"), table


def test_missing_frame_pointers_get_advice(tmp_path):
    program = build(tmp_path / "bare", "split_work.c", "-O1", "-pthread", "-fomit-frame-pointer")
    data = record(tmp_path / "perf.data", "-g", program)
    assert "--call-graph dwarf" in perf2db(data, "-o", tmp_path / "perf.db").stderr


def test_whole_stacks_get_no_such_advice(recording, tmp_path):
    assert "--call-graph dwarf" not in perf2db(recording, "-o", tmp_path / "perf.db").stderr


def test_the_summary_names_the_binary_that_cost_most_names(program, recording, private_home):
    shutil.rmtree(private_home / ".debug")
    program.unlink()
    db = Database(private_home / "perf.db")
    lines = perf2db(recording, "-o", db).stderr.splitlines()
    count = db.value("select count(*) from sample_details where dso = 'split_work'")
    remedy = db.value("select remedy from dsos where name = 'split_work'")
    assert lines[1].startswith(f"  split_work: {count} samples have no name") and remedy in lines[1]
    assert db.diagnostics()["unresolved_samples"] >= count


def test_quiet_prints_the_id_alone(recording, tmp_path):
    done = perf2db("--quiet", "-i", recording, "-o", tmp_path / "perf.db")
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(tmp_path):
    recording = Recording()
    for n in range(6000):
        recording.sample()
        if n % 100 == 0:
            recording.round()
    data = recording.to_bytes(pipe=True)
    reader, terminal = pty.openpty()
    for name, stderr in (("terminal", terminal), ("pipe", subprocess.PIPE)):
        command = [PERF2DB, "-", "-o", tmp_path / name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=stderr) as process:
            process.stdin.write(data[: len(data) // 2])
            process.stdin.flush()
            time.sleep(0.3)
            piped = process.communicate(data[len(data) // 2 :])[1]
    assert b" samples\x1b[K" in os.read(reader, 65536)
    assert b"6000 samples" in piped and b"\x1b" not in piped


def test_ctrl_c_on_a_live_pipeline_keeps_what_was_recorded(tmp_path):
    need_perf()
    started, db = tmp_path / "started", Database(tmp_path / "perf.db")
    busy = f"i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; touch {started}; sleep 60"
    pipeline = f"trap : INT; perf record -q -e cpu-clock -o - sh -c '{busy}' | {PERF2DB} - -o {db}"
    with subprocess.Popen(["bash", "-c", pipeline], start_new_session=True) as shell:
        while not started.exists() and shell.poll() is None:
            time.sleep(0.05)
        os.killpg(shell.pid, signal.SIGINT)
    assert shell.returncode == 0
    assert db.value("select count(*) from sample_details where comm = 'sh'") > 0
    assert db.value("select is_complete from profiles") == 1


def test_wall_time_is_exact_only_with_a_recorded_clock(tmp_path):
    for clock, expected in (
        ((1_700_000_000 * 10**9, 10**9), ("2023-11-14 22:13:22", 1)),
        (None, ("2020-09-13 12:26:37", 0)),
    ):
        recording = Recording(clock=clock)
        recording.sample(time=3 * 10**9)
        recording.sample(time=6 * 10**9)
        path = recording.write(tmp_path / "perf.data")
        os.utime(path, (1_600_000_000, 1_600_000_000))
        query = "select datetime(started_at), started_at_is_exact from profiles"
        assert convert(path).rows(query) == [expected]


def test_a_recording_without_samples_is_a_profile(tmp_path):
    db = convert(Recording().write(tmp_path / "perf.data"))
    assert db.rows("select sample_count, is_complete from profiles") == [(0, 1)]
    assert db.rows("select * from function_costs") == []
