"""Runs perf2db with a fault at a chosen call: see tests/programs/inject_fault.c."""

import os
import signal
import subprocess
from contextlib import contextmanager

from support.product import PERF2DB
from support.programs import build
from support.varied import varied, varied_library

# How many points each fault is tried at. A large number tries them all.
POINTS = int(os.environ.get("PERF2DB_FAULT_POINTS", 5))
SMALL_COUNT = 6


def make_kit(folder):
    """Recordings whose library is found only with --debug-dir, and the fault injector."""
    library = varied_library(folder)
    for seed in range(SMALL_COUNT):
        varied(seed, library).write(folder / f"{seed}.data")
    varied(99, library, 6000).write(folder / "large.data")  # enough for the writer thread
    (folder / "piped.data").write_bytes(varied(98, library, 6000).to_bytes(pipe=True))
    (folder / "debug").mkdir()
    library.path.rename(folder / "debug/library")
    build(folder / "inject.so", "inject_fault.c", "-shared", "-fPIC")
    return folder


def start(kit, arguments, fault="", at=0, stdin=None, **variables):
    sanitizer = "verify_asan_link_order=0" + ":detect_leaks=0" * (fault == "memory")
    sanitizer += ":" + os.environ["ASAN_OPTIONS"]
    variables |= {"LD_PRELOAD": kit / "inject.so", "ASAN_OPTIONS": sanitizer}
    variables |= {"FAULT": fault, "FAULT_AT": str(at), "FAULT_LOG": os.environ["HOME"] + "/calls"}
    variables.setdefault("PERF2DB_RECONNECT_SECONDS", "0")
    return subprocess.Popen(
        [PERF2DB, *map(str, arguments)],
        env=os.environ | variables,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process):
    """The exit status, the output and the messages."""
    try:
        output, messages = process.communicate(timeout=120)
    finally:
        process.kill()
    return process.returncode, output, messages


def trace(kit, arguments, fault=""):
    """Runs the command without a fault, and gives its calls as (name, inode), then their count."""
    status, _, messages = finish(start(kit, arguments, fault))
    assert status == 0, messages
    with open(os.environ["HOME"] + "/calls") as log:
        *calls, (_, count) = (line.split() for line in log)
    return calls, int(count)


@contextmanager
def paused(kit, arguments, at, **variables):
    process = start(kit, arguments, "pause", at, **variables)
    assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED).si_code == os.CLD_STOPPED
    try:
        yield process
    finally:
        process.send_signal(signal.SIGCONT)


def first_call(calls, name):
    return [call for call, _ in calls].index(name) + 1


def spread(count):
    """Points up to `count`, denser towards the commit."""
    steps = range(min(POINTS, count * 2))
    return sorted({count - round((count - 1) * (n / max(steps)) ** 2) for n in steps})
