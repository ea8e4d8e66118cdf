"""When a recording was made: exact where its boot is this one, and else a guess that decides
nothing."""

import csv
import os
import platform
import runpy
import shlex
import shutil
import subprocess
import time

import pytest
from support.perf_writer import BASIC, Recording
from support.product import PERF2DB, ROOT, Database, convert, perf2db
from support.programs import need_perf, run
from support.toy_profiles import query

SECOND, DAY = 10**9, 86400
SPIN = ["sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"]
RECORD = ["perf", "record", "-qN", "--no-bpf-event", "-e", "cpu-clock:u"]


def start_of(db):
    return db.rows("select start_ns + wall_offset_ns, started_at_is_exact from profiles")[0]


def assert_exactly_within(db, before, after):
    start, is_exact = start_of(db)
    assert is_exact and before - SECOND // 100 < start < after


def set_age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A folder of recordings whose files no longer show when they were made, the wall clock
    around each, and nothing else that ties them to this boot but what their name says."""
    need_perf()
    folder, times = tmp_path_factory.mktemp("recorded"), {}
    shutil.copy("/bin/sh", folder / "new-sh")
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as alive:
        alive.send_signal(19)
        for name, command in {
            "original": SPIN,
            "binary": [folder / "new-sh", *SPIN[1:]],
            "process": ["-p", alive.pid, "sh", "-c", f"kill -CONT {alive.pid}; sleep 0.3"],
        }.items():
            # A file's birth shows the boot only if perf starts quickly, as on an idle machine.
            for _ in range(20):
                (folder / name).unlink(missing_ok=True)
                before = time.time_ns()
                run(*RECORD, "-o", name, *command, cwd=folder)
                times[name] = before, time.time_ns()
                if name != "original" or times[name][1] - before < 1.9 * SECOND:
                    break
        alive.send_signal(19)
        time.sleep(2.2)  # so that a copy's own times say nothing
        try:
            yield folder, times
        finally:
            alive.kill()


@pytest.mark.parametrize("days", [60, -60])
def test_touch_does_not_move_a_recording_of_this_boot(recorded, days):
    folder, times = recorded
    assert_exactly_within(convert(set_age(folder / "original", days)), *times["original"])


@pytest.mark.parametrize("name", ["original", "binary", "process"])
def test_a_copy_gets_the_time_of_the_recording(recorded, tmp_path, name):
    folder, times = recorded
    copy = shutil.copy(folder / name, (folder if name == "original" else tmp_path) / "copy")
    db = convert(copy)
    if name == "binary" and not db.value("select max(inode_generation) from dsos"):
        return  # this file system has no generations
    assert_exactly_within(db, *times[name])


def test_a_live_pipe_has_exact_times(tmp_path):
    need_perf()
    before = time.time_ns()
    recorder = shlex.join([*RECORD, "-o", "-", *SPIN])
    run("sh", "-c", f"{recorder} | {PERF2DB} -", cwd=tmp_path)
    assert_exactly_within(Database(tmp_path / "perf.db"), before, time.time_ns())


def from_here(last_ns, event_id=1, **facts):
    here = {
        "hostname": platform.node(),
        "arch": platform.machine(),
        "osrelease": platform.release(),
    }
    recording = Recording(**{**here, **facts})
    recording.event("cpu-clock", BASIC, ids=[event_id])
    recording.sample(time=last_ns)
    return recording


def test_an_earlier_boot_of_this_machine_is_never_exact(recorded, tmp_path):
    def is_exact(recording):
        return start_of(convert(recording.write(tmp_path / "perf.data")))[1]

    offset = convert(recorded[0] / "original").value("select wall_offset_ns from profiles")

    def now():
        return time.time_ns() - offset - SECOND // 100

    assert is_exact(from_here(now()))
    assert not is_exact(from_here(now() - 10 * SECOND))  # it fits, but nothing shows it
    assert not is_exact(from_here(now() + 100 * SECOND))
    assert not is_exact(from_here(now(), event_id=2**50))
    assert not is_exact(from_here(now(), hostname="elsewhere"))
    other_build = from_here(now())
    other_build.kernel_mmap(start=0, build_id="ab" * 20)
    assert not is_exact(other_build)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the addresses are x86-64's")
@pytest.mark.parametrize(
    "recorded_at, running_at, expected", [(0x9A4, 0x9A4, 1), (0x9A4, 0x9A6, 0), (0x810, 0x810, 0)]
)
def test_only_a_randomized_kernel_address_shows_the_boot(
    tmp_path, recorded_at, running_at, expected
):
    need_perf(as_root=True)
    recording = from_here(SECOND)
    recording.kernel_mmap(start=0xFFFFFFFF00000000 + (recorded_at << 20))
    recording.write(tmp_path / "perf.data")
    (tmp_path / "kallsyms").write_text(f"ffffffff{running_at:x}00000 T _text\n")
    script = f"mount --bind kallsyms /proc/kallsyms && {PERF2DB}"
    run("unshare", "--mount", "sh", "-c", script, cwd=tmp_path)
    has_slept = time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic() > 0.1
    assert start_of(Database(tmp_path / "perf.db"))[1] == (expected and not has_slept)


def write(path, days_ago, is_exact):
    recording = Recording(clock=(time.time_ns() - days_ago * DAY * SECOND, 0) if is_exact else None)
    recording.comm(path.name)
    recording.sample()
    return set_age(recording.write(path), days_ago)


def test_a_guess_never_decides_a_deletion(tmp_path, target):
    ages = [(60, False), (60, True), (0, True), (0, False)]
    perf2db(*(write(tmp_path / str(n), *age) for n, age in enumerate(ages)), "-o", target)
    listed = csv.DictReader(perf2db("list", target, "--format=csv").stdout.splitlines())
    assert [row["started_at_is_exact"] in ("1", "true") for row in listed] == [0, 1, 1, 0]
    marks = "select started_at_is_exact from dso_costs order by profile_id"
    assert target.column(marks) == [0, 1, 1, 0]
    done = perf2db("delete", target, "--older-than", "30d")
    assert done.stdout == "2\n" and done.stderr.endswith("--profile 1\n")
    time.sleep(1.1)
    done = perf2db("delete", target, "--older-than", "1s")
    assert done.stdout.split() == ["1", "3", "4"] and "Kept" not in done.stderr


def test_a_guess_does_not_order_a_trend(tmp_path, target):
    releases = {"v1": (0, False), "v3": (20, True), "v2": (30, True), "v4": (90, False)}
    for name, age in releases.items():
        perf2db(write(tmp_path / name, *age), "--label", f"release={name}", "-o", target)
    for options in ([], ["--over", "release"]):
        rows = query(target, "trend", *options)
        assert [row["point"] for row in rows] == ["v1", "v2", "v3", "v4"]
        assert [row["started_at_is_exact"] for row in rows] == [0, 1, 1, 0]
    if type(target) is not Database:
        bundle = runpy.run_path(str(ROOT / "examples/superset/bundle.py"))
        points = target.column(f"select distinct point from ({bundle['TREND_SQL']}) t order by 1")
        assert points == ["001: v1", "002: v2", "003: v3", "004: v4"]
