"""System calls are paired, and named as the recorded machine's own headers number them."""

import re
from pathlib import Path

import pytest

from support import perf_writer as w
from support.product import convert, perf2db
from support.programs import run
from support.scheduling import Scheduler, ns
from support.toy_profiles import query

CALLS = "select syscall, duration_ns, result, error from syscall_details order by time_ns"
NAMES = ["read", "openat", "futex", "execve", "sendmsg", "rt_sigreturn", "io_uring_enter"]
# From arch/arm/tools/syscall.tbl, for want of a compiler.
ARM_NUMBERS = [3, 322, 240, 11, 296, 173, 426]


def numbers_of(compiler):
    source = "#include <sys/syscall.h>\n" + " ".join(f"SYS_{name}" for name in NAMES)
    text = run(f"{compiler}-linux-gnu-gcc", "-E", "-P", "-", input=source)
    return [int(word) for word in re.findall(r"\d+", text.splitlines()[-1])]


def written(scheduler):
    return scheduler.recording.write(Path.home() / "perf.data")


@pytest.mark.parametrize(
    "arch, vdso, compiler",
    [
        ("x86_64", 0x7FFF00000000, "x86_64"),
        ("x86_64", 0xF7F00000, "i686"),
        ("i686", 0xB7F00000, "i686"),
        ("aarch64", 0xFFFF00000000, "aarch64"),
        ("aarch64", 0xF7F00000, None),
        ("armv7l", 0xB6F00000, None),
        ("riscv64", 0x3F00000000, "riscv64"),
    ],
)
def test_names_follow_the_architecture_and_the_task(arch, vdso, compiler):
    k = Scheduler(w.Recording(arch=arch))
    k.recording.mmap(0x400000, 0x1000, "/missing/program")
    k.recording.mmap(vdso, 0x1000, "[vdso]")
    k.recording.fork(200)
    for at, number in enumerate(numbers_of(compiler) if compiler else ARM_NUMBERS):
        k.call(10 * at, 100, number)
        k.call(10 * at + 5, 200, number, pid=200)
    db = convert(written(k))
    for pid in (100, 200):
        sql = "select syscall from syscall_details where pid = ? order by time_ns"
        assert db.column(sql, pid) == NAMES


def test_an_unknown_architecture_gets_no_names():
    k = Scheduler(w.Recording(arch="sparc64"))
    k.call(0, 100, 3, result=-35)
    db = convert(written(k))
    assert db.rows(CALLS) == [(None, 1000, -35, "errno 35")]
    assert query(db, "syscalls")[0]["syscall"] == "[syscall 3]"
    assert db.diagnostics()["unnamed_syscalls"] == 1


def test_only_what_belongs_together_is_paired():
    k = Scheduler(w.Recording())
    k.exit(0, 100, 7, result=-4)
    k.enter(10, 100, 0)
    k.exit(20, 100, 1, result=5)
    k.enter(30, 100, 15)
    k.exit(32, 100, -1, result=-4)
    k.call(40, 100, 61, result=-512)
    k.enter(50, 100, 59)
    k.recording.comm("narrow", exec=True, time=ns(51))
    k.exit(55, 100, 11)
    k.enter(60, 100, 231)
    db = convert(written(k))
    assert db.rows(CALLS) == [
        ("poll", None, -4, "EINTR"),
        ("read", None, None, None),
        ("write", None, 5, None),
        ("rt_sigreturn", 2000, -4, None),
        ("wait4", 1000, -512, "ERESTARTSYS"),
        ("execve", 5000, 0, None),
        ("exit_group", None, None, None),
    ]
    assert db.diagnostics()["unpaired_syscalls"] == 4


def test_the_query_adds_up_threads_and_profiles(target):
    for tid, durations in ((100, range(1, 61)), (101, range(61, 101))):
        k = Scheduler(w.Recording(hostname=str(tid)))
        for duration in durations:
            result = -11 if duration % 10 == 0 else -2 if duration == 1 else 4
            k.call(1000 * duration, tid, 0, result, duration)
        k.enter(10**6, tid, 0)
        perf2db(written(k), "-o", target)

    def ask(*options):
        (row,) = query(target, "syscalls", *options)
        return list(row.values())

    first = [1.83, 60, "read", 7, "EAGAIN", 0.03, 0.06, 0.06, 1]
    assert ask("--profile", 1) == ask("--profile", "all", "--tid", 100) == first
    *sums, median, p99, longest, untimed = ask("--profile", "all")
    assert (sums, longest, untimed) == ([5.05, 100, "read", 11, "EAGAIN"], 0.1, 2)
    assert 0.05 <= median <= 0.055 and 0.099 <= p99 <= 0.1
    assert ask("--profile", 1, "--where", "error = 'ENOENT'")[:5] == [0.001, 1, "read", 1, "ENOENT"]
