"""Whose perf map or jitdump names a piece of code: after a fork, and after a pid is used again."""

import mmap
import os
import time
from pathlib import Path

import pytest
from support.jit_dump import JitDump
from support.jit_recording import (
    CODE,
    HERE,
    PID,
    anonymous_recording,
    dso,
    dump_recording,
    imported,
    names,
)
from support.product import perf2db

SECOND = 10**9
CHILD, GRANDCHILD = PID + 5_000_000, PID + 10_000_000


def write_map(folder, pid, *functions):
    lines = [f"{CODE + offset:x} 10 {name}\n" for offset, name in functions]
    (folder / f"perf-{pid}.map").write_text("".join(lines))


def fork(recording, child, parent, second):
    recording.fork(child, parent, time=second * SECOND)


def add_samples(recording, pid, second, *offsets):
    for offset in offsets:
        recording.sample(CODE + offset, pid=pid, time=second * SECOND)


def test_children_run_code_of_their_parents_map(tmp_path):
    write_map(tmp_path, PID, (0, "inherited"), (0x10, "parents"))
    write_map(tmp_path, CHILD, (0x10, "childs"))
    recording = anonymous_recording()
    fork(recording, CHILD, PID, 2)
    fork(recording, GRANDCHILD, CHILD, 2)
    for pid in (PID, CHILD, GRANDCHILD):
        add_samples(recording, pid, 3, 0, 0x10)
    expected = ["inherited", "parents", "inherited", "childs", "inherited", "childs"]
    assert names(imported(recording, "--debug-dir", tmp_path)) == expected


def test_page_that_a_child_maps_anew_needs_the_childs_map(tmp_path):
    write_map(tmp_path, PID, (0, "inherited"))
    recording = anonymous_recording()
    fork(recording, CHILD, PID, 2)
    recording.mmap(CODE, 0x1000, "//anon", pid=CHILD, time=3 * SECOND)
    add_samples(recording, CHILD, 4, 0)
    assert names(imported(recording, "--debug-dir", tmp_path)) == [None]
    write_map(tmp_path, CHILD, (0x10, "childs"))
    assert names(imported(recording, "--debug-dir", tmp_path)) == ["inherited"]


@pytest.mark.parametrize(
    "flags, expected",
    [
        (mmap.MAP_PRIVATE, ["parents", None, "inherited", "childs"]),
        (mmap.MAP_SHARED, ["parents", "childs", "parents", "childs"]),
    ],
)
def test_child_goes_on_with_its_parents_jitdump(tmp_path, flags, expected):
    dump = JitDump(PID)
    dump.load(1 * SECOND, CODE, 16, "inherited")
    dump.load(3 * SECOND, CODE, 16, "parents")
    dump.pid = CHILD
    dump.load(3 * SECOND, CODE + 16, 16, "childs")
    dump.pid = PID
    recording = dump_recording(dump.write(tmp_path), [])
    recording.mmap(CODE, 0x1000, "//anon", pid=PID, flags=flags)
    fork(recording, CHILD, PID, 2)
    add_samples(recording, PID, 4, 0, 16)
    add_samples(recording, CHILD, 4, 0, 16)
    assert names(imported(recording)) == expected


@pytest.mark.parametrize("flushed_size", [0, 40, 44, 61, 90])
@pytest.mark.parametrize("clock", [(10**18, 0), None])
def test_child_with_its_own_jitdump_has_flushed_its_parents_buffer(tmp_path, clock, flushed_size):
    """That is what CPython does."""
    parents, childs = JitDump(PID), JitDump(CHILD)
    parents.load(1 * SECOND, CODE, 16, "inherited")
    parents.data += 2 * parents.data[flushed_size:]
    parents.load(3 * SECOND, CODE + 16, 16, "parents")
    childs.load(3 * SECOND, CODE + 16, 16, "childs")
    recording = dump_recording(parents.write(tmp_path), [], clock)
    fork(recording, CHILD, PID, 2)
    recording.mmap(0x7F0000000000, 0x1000, childs.write(tmp_path), pid=CHILD, time=2 * SECOND)
    add_samples(recording, PID, 4, 0, 16)
    add_samples(recording, CHILD, 4, 0, 16)
    db = imported(recording)
    assert names(db) == ["inherited", "parents", "inherited", "childs"]
    assert db.column("select problem from dsos where kind = 'jitdump'") == [None, None]


def test_runtime_with_a_jitdump_is_not_told_to_write_a_perf_map(tmp_path):
    dump = JitDump(PID)
    dump.load(1, CODE, 16, "listed")
    db = imported(dump_recording(dump.write(tmp_path), [(1, 0), (1, 16)]))
    assert names(db) == ["listed", None]
    ((problem, remedy),) = db.rows("select problem, remedy from dsos where name = '[jit]'")
    assert "no code for 1 address" in problem and remedy is None


@pytest.fixture
def local_map():
    write_map(Path("/tmp"), PID, (0, "hot"))
    yield Path(f"/tmp/perf-{PID}.map")
    Path(f"/tmp/perf-{PID}.map").unlink()


def recording_of_the_last_minute(has_clock, ends, outliving_child=False):
    """The process ends after 10 seconds, if at all."""
    clock = (time.time_ns() - 60 * SECOND, 0) if has_clock else None
    recording = anonymous_recording(0, clock=clock, **HERE)
    if outliving_child:
        fork(recording, CHILD, PID, 5)
    if ends:
        recording.exit(pid=PID, tid=PID, time=10 * SECOND)
    recording.comm("later", pid=1, time=60 * SECOND)
    return recording


@pytest.mark.parametrize("has_clock", [False, True])
def test_map_written_after_its_process_ended(local_map, has_clock):
    recording = recording_of_the_last_minute(has_clock, ends=True)
    os.utime(local_map, (time.time() - 55,) * 2)
    assert names(imported(recording)) == ["hot"]
    os.utime(local_map, (time.time() - 5,) * 2)
    db = imported(recording)
    perf2db("symbolize", db)
    assert names(db) == [None] and "--debug-dir" in dso(db, "remedy", "perf_map")
    perf2db("symbolize", db, "--debug-dir", copied(local_map))
    assert names(db) == ["hot"]


def copied(path):
    (Path.home() / path.name).write_bytes(path.read_bytes())
    return Path.home()


@pytest.mark.parametrize("ends, outliving_child", [(False, False), (True, True)])
def test_late_map_of_a_process_that_may_have_lived_on(local_map, ends, outliving_child):
    assert names(imported(recording_of_the_last_minute(True, ends, outliving_child))) == ["hot"]
