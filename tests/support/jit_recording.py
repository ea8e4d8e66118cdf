"""Written recordings of one process that runs JIT code."""

import os
import platform
from pathlib import Path

from support.perf_writer import Recording
from support.product import convert

CODE = 0x7F0000100000
# No process can have this pid, and no other test's, so its map in /tmp is ours alone.
PID = 5_000_000 + os.getpid()
HERE = {"hostname": platform.node(), "arch": platform.machine(), "osrelease": platform.release()}


def names(db):
    return [stack[0] for stack in db.stacks()]


def dso(db, column, kind):
    return db.value(f"select {column} from dsos where kind = ?", kind)


def anonymous_recording(*offsets, start_time=None, **origin):
    recording = Recording(**origin)
    recording.comm("node", exec=True, pid=PID, time=start_time)
    recording.mmap(CODE, 0x10000000, "//anon", pid=PID)
    for offset in offsets:
        recording.sample(CODE + offset, pid=PID)
    return recording


def imported(recording, *options):
    return convert(recording.write(Path.home() / "perf.data"), *options)


def dump_recording(path, samples, clock=(10**18, 0), **mapping):
    """`samples` lists (time in seconds, offset from CODE)."""
    recording = anonymous_recording(clock=clock, **HERE)
    recording.mmap(0x7F0000000000, 0x1000, path, pid=PID, **mapping)
    for second, offset in samples:
        recording.sample(CODE + offset, pid=PID, time=second * 10**9)
    return recording
