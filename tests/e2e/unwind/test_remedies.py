"""A remedy is given only on evidence of its cause, and following it helps."""

import platform

import pytest
from support import perf_writer as perf
from support.product import convert, perf2db
from support.programs import build, record
from support.stack_shapes import ending_shares, endings, share, symbol_stacks

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86 code")

CODE = 0x400000
FRAME_POINTERS = ["-fno-omit-frame-pointer", "-O0"]


def remedy_for(db, reason):
    return db.value("select remedy from stack_endings where reason = ?", reason)


def shapes(folder, *flags):
    return build(folder / "shapes", "stack_shapes.c", "-O2", "-pthread", *flags)


def recorded(program, call_graph, shape="calls", options=""):
    options = f"-e cpu-clock:u -F 4000 --call-graph {call_graph} {options}"
    return record(program.parent / "perf.data", options, program, shape, 60)


def chains(folder, *addresses):
    recording = perf.Recording()
    recording.event("cycles", perf.BASIC | perf.CALLCHAIN)
    recording.mmap(CODE, 0x10000, "/bin/app")
    for chain in addresses:
        recording.sample(callchain=[perf.USER_CONTEXT, *chain])
    return convert(recording.write(folder / "perf.data"))


def recursion(length):
    return [CODE] + [CODE + 9] * (length - 1)


def from_entry(length):
    return recursion(length - 1) + [CODE + 0x99]


@pytest.mark.parametrize(
    "addresses, cut",
    [
        ([from_entry(126), recursion(127)], [False, True]),
        ([from_entry(127), from_entry(200), from_entry(127)], [False] * 3),  # a raised limit
        ([from_entry(127), recursion(1024), from_entry(500)], [False, True, False]),
        ([from_entry(40), recursion(64)], [False, True]),  # a lowered one
    ],
)
def test_depth_limit_is_learnt_from_the_chains(tmp_path, addresses, cut):
    db = chains(tmp_path, *addresses)
    assert endings(db) == ["depth_limit" if is_cut else "as_recorded" for is_cut in cut]
    if any(cut):
        assert remedy_for(db, "depth_limit").startswith("raise sysctl kernel.perf_event_max_stack")


@pytest.mark.parametrize("junk", [[7] * 126, [7] + [CODE + 9] * 125])
def test_junk_is_not_told_to_raise_the_limit(tmp_path, junk):
    db = chains(tmp_path, [CODE, *junk])
    assert endings(db) == ["as_recorded"]
    assert db.diagnostics()["broken_stacks"] == 1 and "stacks_depth_limit" not in db.diagnostics()


def test_unmapped_code_is_not_blamed_on_frame_pointers(tmp_path):
    assert "broken_stacks" not in chains(tmp_path, [7], [7, 8]).diagnostics()


def test_broken_chains_are_mended_by_either_remedy(tmp_path):
    def reaching_main(db):
        return share(symbol_stacks(db), lambda stack: "main" in stack)

    program = shapes(tmp_path)
    db = convert(recorded(program, "fp"))
    detail = db.value("select detail from diagnostics where kind = 'broken_stacks'")
    assert "--call-graph dwarf" in detail and "-fno-omit-frame-pointer" in detail
    assert reaching_main(db) < 0.2
    assert reaching_main(convert(recorded(program, "dwarf"))) > 0.9
    assert reaching_main(convert(recorded(shapes(tmp_path, *FRAME_POINTERS), "fp"))) > 0.9


def test_each_depth_limit_has_its_own_remedy(tmp_path):
    program = shapes(tmp_path, *FRAME_POINTERS)
    assert "--call-graph fp,N" in remedy_for(convert(recorded(program, "fp,5")), "depth_limit")
    recording = recorded(program, "fp,50")
    assert "depth_limit" not in endings(convert(recording))
    cut = convert(recording, "--max-stack", 5)
    assert remedy_for(cut, "depth_limit") == "leave out --max-stack"


def test_missing_binary_is_told_from_one_without_tables(tmp_path):
    program = shapes(tmp_path)
    recording = recorded(program, "dwarf", options="-N")
    (tmp_path / "kept").mkdir()
    program.rename(tmp_path / "kept/shapes")
    assert "--debug-dir" in remedy_for(convert(recording), "no_cfi")
    assert ending_shares(convert(recording, "--debug-dir", tmp_path / "kept"))["root"] > 0.95

    program = shapes(tmp_path, "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    db = convert(recorded(program, "dwarf"))
    assert "--replace" not in perf2db("symbolize", db).stderr  # a new import would not help
    remedy = remedy_for(db, "no_cfi")
    assert "-fasynchronous-unwind-tables" in remedy and "--debug-dir" not in remedy


def dumps(pc, registers=(), dump_size=64):
    recording = perf.Recording()
    fields = perf.BASIC | perf.REGS_USER | perf.STACK_USER
    recording.event("cycles", fields, regs_mask=0x1FF, stack_size=dump_size)
    recording.sample(pc, regs={7: 2**40, 8: pc, **dict(registers)}, stack=bytes(dump_size))
    return recording


@pytest.mark.parametrize("loss", [None, "--mmap-pages", "--proc-map-timeout"])
def test_unmapped_addresses_are_blamed_only_on_losses_that_happened(tmp_path, loss):
    recording = dumps(0x123)
    if loss == "--mmap-pages":
        recording.lost(3)
    elif loss:
        recording.mmap(CODE, 0x1000, "/bin/app", mode=perf.USER | 1 << 12)
    path = recording.write(tmp_path / "perf.data")
    summary = perf2db(path, "-o", tmp_path / "perf.db").stderr.splitlines()
    lines = [line for line in summary if "not mapped" in line or "no mapping" in line]
    assert len(lines) == 2
    for option in ("--mmap-pages", "--proc-map-timeout"):
        assert [option in line for line in lines] == [option == loss] * 2


def test_samples_that_the_processor_lost_need_no_larger_buffer(tmp_path):
    for time, needs_buffer in ((None, False), (0, True)):
        recording = dumps(0x123)
        recording.lost_samples(5, time=time)
        db = convert(recording.write(tmp_path / "perf.data"))
        detail = db.value("select detail from diagnostics where kind = 'lost_samples'")
        assert ("--mmap-pages" in detail) == needs_buffer


def test_stack_beyond_any_dump_is_not_told_to_enlarge_it(tmp_path):
    source = tmp_path / "large.c"
    source.write_text(
        "#include <time.h>\n"
        "__attribute__((noinline)) void large(void) {\n"
        "    volatile char room[200000];\n"
        "    for (int i = 0; i < 200000; i++) room[i] = 1;\n"
        "}\n"
        "int main(void) { while (clock() < CLOCKS_PER_SEC / 16) large(); }\n"
    )
    program = build(tmp_path / "large", source, *FRAME_POINTERS)
    remedy = remedy_for(convert(recorded(program, "dwarf")), "dump_too_small")
    assert "65528" not in remedy and "record with -g" in remedy
    stacks = symbol_stacks(convert(recorded(program, "fp")))
    assert share(stacks, lambda stack: stack[:2] == ["large", "main"]) > 0.8
