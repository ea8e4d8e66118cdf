"""Rare and damaged frames, in samples that are placed by hand in tests/programs/odd_frames.s."""

import random
import re
import struct

import pytest
from support import perf_writer as perf
from support.product import convert
from support.programs import build, run
from support.stack_shapes import (
    endings,
    location_stacks,
    map_program,
    symbol_addresses,
    symbol_stacks,
)

BX, DI, BP, SP, IP = 1, 5, 6, 7, 8
STACK = 0x7FFC00001000
DUMP_SIZE = 256
FIELDS = perf.BASIC | perf.CALLCHAIN | perf.REGS_USER | perf.STACK_USER


@pytest.fixture(name="program")
def fixture_program(tmp_path):
    return build(tmp_path / "odd", "odd_frames.s", "-nostdlib", "-static", "-Wl,--build-id")


def start(program, arch="x86_64", **options):
    recording = perf.Recording(arch=arch, **options)
    recording.event(
        "cycles", FIELDS, regs_mask=0xFF0FFF, stack_size=DUMP_SIZE, exclude_callchain_user=True
    )
    map_program(recording, program)
    return recording


def unwind(program, pc, words, registers=(), size=DUMP_SIZE, **options):
    """Imports one sample. A name stands for its address."""
    addresses = symbol_addresses(program)
    recording = start(program, **options)
    registers = {SP: STACK, IP: pc, **dict(registers)}
    registers = {number: addresses.get(value, value) for number, value in registers.items()}
    stack = recording.words(*(addresses.get(word, word) for word in words))
    recording.sample(registers[IP], regs=registers, stack=stack.ljust(size, b"\1")[:size])
    return convert(recording.write(program.parent / "perf.data"))


ROOT = "after_call"
THROUGH_RBX = ["frame_in_rbx", "_start"]


@pytest.mark.parametrize(
    "pc, words, registers, callers",
    [
        ("return_in_register", [], {DI: ROOT}, ["_start"]),
        ("plain", ["after_rbx_call", 1, 1, ROOT], {BX: STACK + 16}, THROUGH_RBX),
        ("saves_rbx", [STACK + 24, "after_rbx_call", 1, 1, ROOT], {BX: 1}, THROUGH_RBX),
        ("has_popped_rbx", ["after_rbx_call", 1, 1, ROOT], {BX: STACK + 16}, THROUGH_RBX),
        ("has_stale_rule", ["after_rbx_call", 1, 1, ROOT], {BX: STACK + 16}, THROUGH_RBX),
        ("computes_rbx", [STACK + 16, "after_rbx_call", 1, 1, ROOT], {BX: 1}, THROUGH_RBX),
        ("counts_in_cfi", [1, 1, 1, ROOT], {}, ["_start"]),
        # One byte before `plain` lies _start, which a return address would be taken for.
        ("own_signal_frame", [STACK + 16, "plain", ROOT], {}, ["plain", "_start"]),
        ("in_clone", ["after_clone_call", ROOT], {}, ["calls_clone", "_start"]),
        ("bare", ["after_bare_call", ROOT], {}, ["calls_indirectly", "_start"]),
        (
            "bare",
            [1, 0, "after_indirect_call", ROOT],
            {BP: STACK + 8},
            ["calls_indirectly", "_start"],
        ),
    ],
)
def test_rare_frames(program, pc, words, registers, callers):
    db = unwind(program, pc, words, registers)
    assert (symbol_stacks(db)[0][1:], endings(db)) == (callers, ["root"])


@pytest.mark.parametrize(
    "pc, words, registers, ending",
    [
        ("loops_in_cfi", [ROOT], {}, "bad_frame"),
        ("names_wild_register", [1], {}, "no_cfi"),
        ("divides_by_zero", [ROOT], {}, "bad_frame"),
        ("frame_in_rbx", [ROOT], {BX: STACK - 64}, "bad_frame"),
        ("frame_in_rbx", [ROOT], {BX: STACK + 4096}, "dump_too_small"),
        ("frame_in_rbx", [ROOT], {BX: STACK + 2**30}, "not_copied"),
        ("plain", [0x5EC2E7], {}, "no_mapping"),
        (0x123, [ROOT], {}, "no_mapping"),
        # The record is that of `plain`, which has CFI; holds no return address; is misaligned.
        ("bare", [1, 0, ROOT], {BP: STACK + 8}, "no_cfi"),
        ("bare", [1, 0, "has_popped_rbx"], {BP: STACK + 8}, "no_cfi"),
        ("bare", [1, 0, "after_indirect_call"], {BP: STACK + 9}, "no_cfi"),
    ],
)
def test_stack_ends_at_its_leaf(program, pc, words, registers, ending):
    db = unwind(program, pc, words, registers)
    assert endings(db) == [ending]
    assert db.value("select count(*) from locations") == 1  # no word of the stack is stored
    assert db.value("select remedy from stack_endings where reason = ?", ending)


@pytest.mark.parametrize(
    "pc, words", [("own_signal_frame", [STACK, "own_signal_frame"]), ("shrinks_stack", [])]
)
def test_frames_that_loop_end(program, pc, words):
    db = unwind(program, pc, words or [symbol_addresses(program)[pc] + 1])
    assert endings(db) == ["bad_frame"]


def test_stack_that_the_kernel_could_not_read(program):
    db = unwind(program, "plain", [], size=0)
    assert (symbol_stacks(db), endings(db)) == ([["plain"]], ["not_copied"])


def test_other_byte_order(program):
    db = unwind(program, "plain", [ROOT], big_endian=True)
    assert symbol_stacks(db) == [["plain", "_start"]]


def test_architecture_without_a_table_keeps_the_leaf(program):
    db = unwind(program, "plain", [ROOT], arch="s390x")
    assert (location_stacks(db, "d.name"), endings(db)) == ([["odd"]], ["no_cfi"])
    assert db.diagnostics()["stacks_not_unwound"] == 1


@pytest.mark.parametrize("linker", ["-fuse-ld=bfd", "-fuse-ld=lld"])
def test_each_instruction_of_lazy_binding(tmp_path, linker):
    """GNU ld's CFI for the PLT is an expression; lld writes none."""
    program = build(tmp_path / "shapes", "stack_shapes.c", "-no-pie", "-Wl,-z,lazy", linker)
    plt = int(re.search(r"\.plt +PROGBITS +(\w+)", run("readelf", "-SW", program))[1], 16)
    recording = start(program)
    for offset, pushed in {16: 0, 22: 0, 27: 1, 0: 1, 6: 2}.items():
        stack = recording.words(*[1] * pushed, symbol_addresses(program)["_start"] + 1)
        recording.sample(plt + offset, regs={SP: STACK, IP: plt + offset}, stack=stack)
    db = convert(recording.write(tmp_path / "perf.data"))
    assert [stack[1:] for stack in symbol_stacks(db)] == [["_start"]] * 5


@pytest.mark.parametrize(
    "flags", ["-no-pie -fcf-protection -Wl,-z,ibtplt", "-static", "-no-pie -fuse-ld=lld -Wl,-z,now"]
)
def test_each_plt_stub(tmp_path, flags):
    program = build(tmp_path / "shapes", "stack_shapes.c", *flags.split())
    code = run("objdump", "-d", program)
    stubs = {
        int(at, 16) for at in re.findall(r"call +(\w+) <(?:\S+@plt|_init\+\w+|\.plt\S*)>", code)
    }
    recording = start(program)
    stack = recording.words(symbol_addresses(program)["_start"] + 1)
    for pc in stubs:
        recording.sample(pc, regs={SP: STACK, IP: pc}, stack=stack)
    db = convert(recording.write(tmp_path / "perf.data"))
    assert len(stubs) > 5
    assert [stack[1:] for stack in symbol_stacks(db)] == [["_start"]] * len(stubs)
    assert "stacks_by_frame_pointer" not in db.diagnostics()


@pytest.mark.parametrize("seed", range(8))
def test_damaged_cfi_and_garbage_stacks_lose_no_sample(program, seed):
    generator = random.Random(seed)
    addresses = [address for address in symbol_addresses(program).values() if address]
    found = re.search(r"\.eh_frame +PROGBITS +\w+ (\w+) (\w+)", run("readelf", "-SW", program))
    image = bytearray(program.read_bytes())
    for _ in range(seed * 4):
        image[int(found[1], 16) + generator.randrange(int(found[2], 16))] = generator.randrange(256)
    program.write_bytes(image)

    def word():
        near = STACK + generator.randrange(-2, 40) * 8
        return generator.choice([near, generator.choice(addresses), generator.getrandbits(64)])

    recording = start(program)
    leaves = [generator.choice(addresses) for _ in range(200)]
    for pc in leaves:
        registers = {**{number: word() for number in range(24)}, SP: STACK, IP: pc}
        recording.sample(
            pc, regs=registers, stack=struct.pack("<32Q", *(word() for _ in range(32)))
        )
    db = convert(recording.write(program.parent / "perf.data"))
    stacks = location_stacks(db, "coalesce(l.address, l.unmapped_address)")
    assert [stack[0] for stack in stacks] == leaves
    assert set(endings(db)) - {"root"}


def test_deferred_user_frames_follow_the_kernel_frames(program):
    at = symbol_addresses(program)
    recording = perf.Recording()
    recording.event("cycles", perf.BASIC | perf.CALLCHAIN, defer_callchain=True)
    map_program(recording, program)
    kernel = [perf.KERNEL_CONTEXT, perf.KERNEL_START, perf.DEFERRED_CONTEXT]
    for cookie in (7, 7, 8):
        recording.sample(callchain=[*kernel, cookie])
    recording.deferred_callchain(7, [at["plain"], at[ROOT]])
    db = convert(recording.write(program.parent / "perf.data"))
    assert symbol_stacks(db) == [[None, "plain", "_start"]] * 2 + [[None]]


@pytest.mark.parametrize(
    "arch, form, context, slots",  # the words before the context; its slots of bp, sp and ip
    [("x86_64", "Q", 5, (10, 15, 16)), ("i686", "I", 40, (6, 7, 14)), ("i686", "I", 1, (6, 7, 14))],
)
def test_signal_return_that_is_not_found_ends_the_stack(tmp_path, arch, form, context, slots):
    """The frame pointer there would lead past the interrupted function."""
    handler, sigreturn, interrupted, caller, top = 0x1100, 0x1200, 0x1300, 0x1400, 0x8000
    size, abi = struct.calcsize(form), 2 if form == "Q" else 1
    record = top + 80 * size
    words = [record, sigreturn, *[0] * 78, 0, caller]
    recording = perf.Recording(arch=arch)
    recording.event("cycles", FIELDS, regs_mask=0x1FF, stack_size=1024, exclude_callchain_user=True)
    recording.mmap(0x1000, 0x1000, tmp_path / "missing", build_id="ab" * 20)
    for saved in ((record, record - 2 * size, interrupted), (0, 0, 0)):
        for slot, value in zip(slots, saved):
            words[2 + context + slot] = value
        stack = struct.pack(f"<{len(words)}{form}", *words)
        recording.sample(handler, regs={SP: top, BP: top, IP: handler}, abi=abi, stack=stack)
    db = convert(recording.write(tmp_path / "perf.data"))
    start = [handler, sigreturn - 1]
    assert location_stacks(db, "l.file_offset + 4096") == [start, [*start, caller - 1]]
    assert endings(db)[0] == "no_cfi"


def test_power_chains_lose_blank_and_repeated_link_registers(tmp_path):
    recording = perf.Recording(arch="ppc64le")
    recording.event("cycles", perf.BASIC | perf.CALLCHAIN)
    for chain in ([0x10, 0x21, 0x21, 0x21], [0x10, 0x21, 0x31]):
        recording.sample(callchain=[perf.USER_CONTEXT, *chain])
    for chain in ([0x10, 0, 0x21], [0x10, 0x21, 0, 0x31]):
        recording.sample(callchain=[perf.KERNEL_CONTEXT, *chain])
    db = convert(recording.write(tmp_path / "perf.data"))
    assert location_stacks(db, "l.unmapped_address") == [
        [0x10, 0x20, 0x20],
        [0x10, 0x20, 0x30],
        [0x10, 0x20],
        [0x10, 0x20, 0x30],
    ]
    assert db.diagnostics()["leaf_callers_doubtful"] == 1


def test_word_that_follows_no_call_is_no_caller(program):
    db = unwind(program, "plain", ["has_popped_rbx", ROOT])
    assert (symbol_stacks(db), endings(db)) == ([["plain"]], ["bad_frame"])


def test_frame_in_the_red_zone_is_not_told_to_use_frame_pointers(program):
    db = unwind(program, "frame_in_red_zone", [ROOT])
    assert endings(db) == ["not_copied"]
    assert db.value("select remedy from stack_endings").startswith("no option helps")
