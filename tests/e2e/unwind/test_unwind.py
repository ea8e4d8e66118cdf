"""DWARF unwinding of real recordings: against the programs' known calls, and against perf."""

import os
import platform
import re

import pytest
from support.product import convert
from support.programs import build, need_perf, record, run
from support.stack_shapes import (
    check_calls,
    ending_shares,
    endings,
    is_possible,
    location_stacks,
    share,
    symbol_stacks,
)

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86 code")

NO_EH_FRAME = "-g -fno-asynchronous-unwind-tables -fno-unwind-tables"


def compiled(folder, command="gcc"):
    compiler, *flags = command.split()
    flags = ["-O2", "-fno-builtin-strlen", "-pthread", *flags]
    return build(folder / "shapes", "stack_shapes.c", *flags, compiler=compiler)


def recorded(program, shape, event="cpu-clock:u", dump=8192):
    buffer = "-m 4096" if os.geteuid() == 0 else ""  # others may lock little memory
    options = f"-e {event} -F 8000 {buffer} --call-graph dwarf,{dump}"
    return record(program.parent / "perf.data", options, program, shape, 80)


def whole_stacks(db, root="_start"):
    """Checks that at least 99% of the stacks are whole and none is wrong, and returns them."""
    stacks = symbol_stacks(db)
    assert len(stacks) > 100
    check_calls(stacks)
    assert ending_shares(db)["root"] >= 0.99
    assert share(stacks, lambda stack: re.fullmatch(root, stack[-1] or "")) > 0.9
    return stacks


def check_against_perf(recording, db):
    """Each stack that perf follows to the program's entry must be ours, address for address."""
    text = run("perf", "script", "-i", recording, "-F", "ip,sym,dso", "--no-inline")
    theirs = [re.findall(r"(\w+) (.*) \((.*)\)", block) for block in text.split("\n\n")[:-1]]
    ours = location_stacks(db, "d.path || printf(' %x', l.file_offset)")
    assert len(theirs) == len(ours)
    compared = 0
    for frames, stack, ending in zip(theirs, ours, endings(db)):
        symbols = [symbol for _, symbol, _ in frames]
        # perf loses a frame in the epilogue of `realigned`, where GCC's CFI is stale.
        if symbols[-1:] == ["_start"] and is_possible(symbols):
            # perf takes the signal trampoline for a call, and looks it up one byte too early.
            expected = [
                f"{dso} {int(ip, 16) + (callee == 'handler'):x}"
                for (ip, _, dso), callee in zip(frames, [None, *symbols])
            ]
            assert (stack, ending) == (expected, "root")
            compared += 1
    assert compared > len(ours) / 2


@pytest.mark.parametrize(
    "command, shape",
    [
        ("gcc", "calls"),
        ("gcc -fno-omit-frame-pointer -O0", "calls"),
        ("gcc", "plt"),
        ("gcc", "fork"),
        ("gcc", "signal"),
    ],
)
def test_same_frames_as_perf(tmp_path, command, shape):
    recording = recorded(compiled(tmp_path, command), shape)
    db = convert(recording)
    whole_stacks(db)
    check_against_perf(recording, db)


@pytest.mark.parametrize(
    "command",
    [
        "gcc -no-pie",
        "gcc -static",
        "gcc -Wl,--no-eh-frame-hdr",
        f"gcc {NO_EH_FRAME}",
        f"gcc {NO_EH_FRAME} -gz",
        "clang -fuse-ld=lld -fPIE -pie",
        "i686-linux-gnu-gcc -static",
    ],
)
def test_each_layout_reaches_the_root(tmp_path, command):
    stacks = whole_stacks(convert(recorded(compiled(tmp_path, command), "calls")))
    assert share(stacks, lambda stack: "descend" in stack) > 0.8


def test_binary_without_section_headers(tmp_path):
    program = compiled(tmp_path)
    run("llvm-objcopy", "--strip-sections", program)
    assert ending_shares(convert(recorded(program, "calls")))["root"] >= 0.99


def test_debug_frame_in_a_separate_file(tmp_path):
    program = compiled(tmp_path, f"gcc {NO_EH_FRAME}")
    debug = tmp_path / "shapes.debug"
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    run("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", program)
    recording = recorded(program, "calls")
    whole_stacks(convert(recording))

    debug.unlink()
    run("rm", "-rf", tmp_path / "home/.debug")
    assert ending_shares(convert(recording))["no_cfi"] > 0.2


@pytest.mark.parametrize("shape", ["signal", "siginfo"])
def test_signal_frames(tmp_path, shape):
    db = convert(recorded(compiled(tmp_path), shape))
    handled = [stack for stack in whole_stacks(db) if "handler" in stack]
    assert handled and all("repeat" in stack for stack in handled)


def test_vdso(tmp_path):
    db = convert(recorded(compiled(tmp_path), "vdso"))
    stacks = zip(whole_stacks(db), location_stacks(db, "d.kind"))
    in_vdso = [stack for stack, kinds in stacks if kinds[0] == "vdso"]
    assert len(in_vdso) > 50 and all("main" in stack for stack in in_vdso)


def test_thread_reaches_its_entry(tmp_path):
    whole_stacks(convert(recorded(compiled(tmp_path, "gcc -static"), "thread")), root="_*clone3?")


def test_kernel_frames_come_before_the_unwound_ones(tmp_path):
    need_perf(as_root=True)
    db = convert(recorded(compiled(tmp_path), "kernel", event="cpu-clock"))
    modes = location_stacks(db, "l.mode")
    assert all(stack == sorted(stack) for stack in modes)  # "kernel" sorts before "user"
    entered = [stack for stack, mode in zip(symbol_stacks(db), modes) if mode[0] == "kernel"]
    assert share(entered, lambda stack: "enters_kernel" in stack and stack[-1] == "_start") > 0.7


def test_generated_code_with_a_frame_pointer(tmp_path):
    db = convert(recorded(compiled(tmp_path), "jit"))
    stacks = whole_stacks(db)
    through = [stack[stack.index(None) :] for stack in stacks if "calls_generated" in stack[1:]]
    assert len(through) > 0.8 * len(stacks)
    assert all(stack[1] == "calls_generated" for stack in through if None not in stack[1:3])
    assert len(through) <= db.diagnostics()["stacks_by_frame_pointer"] <= len(stacks)


def test_generated_code_without_a_frame_skips_no_caller(tmp_path):
    """The frame pointer is its caller's, so following it would leave out calls_generated."""
    db = convert(recorded(compiled(tmp_path, "gcc -fno-omit-frame-pointer"), "frameless"))
    assert not any(stack[:2] == [None, "repeat"] for stack in symbol_stacks(db))
    assert ending_shares(db)["no_cfi"] > 0.8


def test_small_dump_is_named_with_its_remedy(tmp_path):
    program = compiled(tmp_path)
    db = convert(recorded(program, "deep", dump=4096))
    assert ending_shares(db)["dump_too_small"] > 0.5
    remedy = db.value("select remedy from stack_endings where reason = 'dump_too_small'")
    assert "--call-graph dwarf,65528" in remedy

    stacks = whole_stacks(convert(recorded(program, "deep", dump=32768)))
    assert max(stack.count("descend") for stack in stacks) == 1501  # no depth is cut


def test_max_stack_keeps_the_innermost_frames(tmp_path):
    recording = recorded(compiled(tmp_path), "calls")
    whole, cut = symbol_stacks(convert(recording)), convert(recording, "--max-stack", 9)
    assert symbol_stacks(cut) == [stack[:9] for stack in whole]
    assert [ending == "depth_limit" for ending in endings(cut)] == [len(s) > 9 for s in whole]


def test_no_inline_gives_one_frame_an_address(tmp_path):
    recording = recorded(compiled(tmp_path, "gcc -g"), "calls")
    inlined, plain = convert(recording), convert(recording, "--no-inline")
    assert ["inlined", "tiny"] in [stack[:2] for stack in inlined.stacks()]
    assert plain.stacks() == symbol_stacks(inlined)


def test_missing_binary_ends_its_stacks_only(tmp_path):
    program = compiled(tmp_path)
    recording = recorded(program, "plt")
    run("rm", "-rf", program, tmp_path / "home/.debug")
    db = convert(recording)
    assert ending_shares(db)["no_cfi"] > 0.9
    assert ["libc.so.6", "shapes"] in location_stacks(db, "d.name")


def test_entries_after_a_terminator(tmp_path):
    """As BOLT leaves them. Like BOLT, gold puts .eh_frame_hdr after .eh_frame."""
    program = compiled(tmp_path, "gcc -fuse-ld=gold")
    section = re.search(r"\.eh_frame +\w+ +\w+ (\w+)", run("readelf", "-SW", program))
    # The second FDE is that of a function that hardly runs here.
    entries = re.findall(r"^(\w+) (\w+) \w+ FDE", run("readelf", "-wf", program), re.M)
    with program.open("r+b") as file:
        file.seek(int(section[1], 16) + int(entries[1][0], 16))
        file.write(bytes(4 + int(entries[1][1], 16)))
    whole_stacks(convert(recorded(program, "calls")))
