"""LBR call stacks, branch stacks and --branch-history, in recordings that are written by hand."""

import re

import pytest
from support import perf_writer as perf
from support.perf_writer import KERNEL_CONTEXT, KERNEL_START, USER_CONTEXT, Branch
from support.product import convert
from support.programs import build, need_perf, run
from support.stack_shapes import endings, location_stacks, map_program, symbol_addresses

BASE = 0x400000
WITH_BRANCHES = perf.BASIC | perf.CALLCHAIN | perf.BRANCH_STACK


def start(kind=perf.BRANCH_ANY, fields=WITH_BRANCHES, arch="x86_64", kernel=KERNEL_START):
    recording = perf.Recording(arch=arch)
    recording.event("cycles", fields, type=perf.HARDWARE, branch_sample_type=kind)
    recording.kernel_mmap(kernel)
    recording.comm("program")
    recording.mmap(BASE, 0x10000, "/no/such/program")
    return recording


def jumps(*pairs, **flags):
    return [Branch(BASE + source, BASE + target, **flags) for source, target in pairs]


def user_chain(*offsets):
    return [USER_CONTEXT, *(BASE + offset for offset in offsets)]


def offsets(db):
    return location_stacks(db, "l.file_offset")


@pytest.mark.parametrize("more", [0, perf.BRANCH_HW_INDEX])
def test_lbr_call_stacks_are_ordinary_stacks(tmp_path, more):
    recording = start(perf.BRANCH_CALL_STACK | more)
    calls = jumps((0x210, 0x100), (0x210, 0x200), (0x210, 0x200), (0x310, 0x200))
    kernel = [KERNEL_CONTEXT, KERNEL_START + 0x10, KERNEL_START + 0x21]
    recording.sample(callchain=user_chain(0x108, 0x999), branches=calls)  # 0x999: a stray walk
    recording.sample(callchain=kernel + user_chain(0x108), branches=calls)
    recording.sample(callchain=kernel, branches=calls)  # a kernel thread
    recording.sample(callchain=user_chain(0x108, 0x211), branches=[])
    recording.sample(callchain=user_chain(0x108), branches=calls * 8)
    path = recording.write(tmp_path / "perf.data")

    callers = [0x210, 0x210, 0x210, 0x310]
    for db in convert(path), convert(path, "--branch-history"):
        assert offsets(db) == [
            [0x108, *callers],
            [0x10, 0x20, 0x108, *callers],
            [0x10, 0x20],
            [0x108, 0x210],
            [0x108, *callers * 8],
        ]
        assert endings(db) == ["as_recorded"] * 4 + ["depth_limit"]
        assert db.value("select count(*) from branches") == 0
    assert offsets(convert(path, "--max-stack", 2))[0] == [0x108, 0x210]


BRANCHES = """
    select sample_id - (select min(id) from samples), position, f.mode, f.file_offset, t.mode,
        t.file_offset, is_mispredicted, is_abort, cycles, type
    from branches left join locations f on f.id = from_location_id
        left join locations t on t.id = to_location_id order by branches.id
"""


@pytest.mark.parametrize("arch, kernel", [("x86_64", KERNEL_START), ("i686", 0xC1000000)])
def test_branch_rows(tmp_path, arch, kernel):
    recording = start(arch=arch, kernel=kernel)
    recording.sample(BASE, branches=[])
    branches = [
        Branch(BASE + 1, BASE + 2, mispredicted=True, cycles=65535, type=1),
        Branch(kernel + 3, BASE + 4, predicted=True, type=8),
        Branch(0, BASE + 5, abort=True),  # the kernel hides its address from users
        Branch(0, 0),
    ]
    recording.sample(BASE, branches=branches)
    assert convert(recording.write(tmp_path / "perf.data")).rows(BRANCHES) == [
        (1, 0, "user", 1, "user", 2, 1, 0, 65535, "conditional"),
        (1, 1, "kernel", 3, "user", 4, 0, 0, None, "system call return"),
        (1, 2, None, None, "user", 5, None, 1, None, None),
    ]


def test_branches_are_those_that_perf_prints(tmp_path):
    need_perf()
    recording = start()
    for n in range(1, 9):
        flags = {"mispredicted": n % 2, "predicted": n % 2 == 0, "abort": n % 3 == 0, "cycles": n}
        recording.sample(BASE, branches=jumps(*((n + i, 100 * i) for i in range(n)), **flags))
    path = recording.write(tmp_path / "perf.data")
    printed = run("perf", "script", "-i", path, "-F", "brstack")
    theirs = [
        (int(source, 16) - BASE, int(target, 16) - BASE, flag == "M", abort == "A", int(cycles))
        for source, target, flag, abort, cycles in re.findall(
            r"(\w+)/(\w+)/(.)/./(.)/(\d+)", printed
        )
    ]
    assert len(theirs) == 36
    assert [(row[3], row[5], *row[6:9]) for row in convert(path).rows(BRANCHES)] == theirs


def test_view_gives_misprediction_by_source_line(tmp_path):
    program = build(tmp_path / "shapes", "stack_shapes.c", "-g", "-no-pie")
    at = symbol_addresses(program)
    recording = perf.Recording()
    recording.event("cycles", WITH_BRANCHES, branch_sample_type=perf.BRANCH_ANY)
    map_program(recording, program)
    for missed in (True, False, False, False):
        taken = Branch(at["descend"], at["tiny"], missed, not missed, cycles=10 + 4 * missed)
        recording.sample(at["tiny"], branches=[taken, Branch(at["main"], at["calls"])] * 2)
    db = convert(recording.write(tmp_path / "perf.data"))

    def line(name):
        return int(run("llvm-symbolizer", "-e", program, hex(at[name])).split(":")[1])

    assert db.rows(
        "select function, line, to_function, to_line, branches, mispredicted, misprediction_rate,"
        " average_cycles from branch_costs order by function"
    ) == [
        ("descend", line("descend"), "tiny", line("tiny"), 8, 2, 0.25, 11),
        ("main", line("main"), "calls", line("calls"), 8, 0, None, None),
    ]


LOOP = [(0x130, 0x110), (0x118, 0x120)]
CALL = (0x210, 0x100)


@pytest.mark.parametrize(
    "pairs, history, loops",
    [
        ([], [0x214], []),
        ([(0x130, 0x110)], [0x110, 0x130, 0x214], []),
        ([CALL], [0x100, 0x210], []),  # the caller is not repeated
        (LOOP * 3 + [CALL], [0x110, 0x130, 0x120, 0x118, 0x100, 0x210], [(0x130, 3, 12)]),
        (LOOP * 2 + LOOP[:1], [0x110, 0x130, 0x120, 0x118, 0x214], [(0x130, 2, 8)]),
        (LOOP + LOOP[:1], [0x110, 0x130, 0x120, 0x118, 0x110, 0x130, 0x214], []),
        ([(1, 2)] * 2 + [(3, 4)] * 5, [2, 1, 4, 3, 0x214], [(1, 2, 4), (3, 5, 10)]),
        ([(1, 2), (1, 3)], [2, 1, 3, 1, 0x214], []),  # one jump to two places is no loop
    ],
)
def test_branch_history(tmp_path, pairs, history, loops):
    recording = start()
    recording.sample(callchain=user_chain(0x114, 0x215, 0x315), branches=jumps(*pairs, cycles=2))
    path = recording.write(tmp_path / "perf.data")
    assert offsets(convert(path)) == [[0x114, 0x214, 0x314]]

    db = convert(path, "--branch-history")
    assert offsets(db) == [[0x114, *history, 0x314]]
    assert loops == db.rows(
        "select file_offset, iterations, cycles from branch_loops"
        " join locations on locations.id = location_id order by branch_loops.id"
    )
    assert db.value("select count(*) from branches") == len(pairs)
    assert offsets(convert(path, "--branch-history", "--max-stack", 2)) == [[0x114, history[0]]]


def test_branch_history_without_branches_says_so(tmp_path):
    recording = start(0, perf.BASIC)
    recording.sample(BASE)
    db = convert(recording.write(tmp_path / "perf.data"), "--branch-history")
    assert db.diagnostics()["no_branch_history"] == 1
