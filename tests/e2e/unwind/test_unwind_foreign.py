"""Unwinding by the recording's architecture, with samples that programs take under qemu-user."""

import struct

import pytest
from support import perf_writer as perf
from support.product import convert
from support.programs import PROGRAMS, build, run
from support.stack_shapes import (
    check_calls,
    endings,
    location_stacks,
    map_program,
    share,
    symbol_addresses,
    symbol_stacks,
)

# The emulator, the pc by perf's number, the mask of sampled registers and their ABI.
TARGETS = {
    "aarch64": ("qemu-aarch64", 32, 2**33 - 1, 2),
    "riscv64": ("qemu-riscv64", 0, 2**32 - 1, 2),
    "i686": ("qemu-i386", 8, 0xFFFF, 1),
}
HEAD = struct.Struct("<33QQ16sQ")
CFI = "-fasynchronous-unwind-tables"
DEBUG_FRAME = "-g -fno-asynchronous-unwind-tables -fno-unwind-tables"
SIGNED = "-mbranch-protection=pac-ret+leaf"
X29, X30, PC = 29, 30, 32


def sampled(folder, arch, flags, shape="calls"):
    """The program, and (registers, stack, signal return address, its code) of each sample."""
    flags = [PROGRAMS / "self_sampler.c", "-O2", "-static", "-fno-builtin-strlen", *flags.split()]
    program = build(folder / "shapes", "stack_shapes.c", *flags, compiler=f"{arch}-linux-gnu-gcc")
    cpu = ["-cpu", "max,pauth-impdef=on"] if arch == "aarch64" else []
    # Signals arrive between translated blocks, so these must be single instructions.
    data = run(TARGETS[arch][0], *cpu, "-singlestep", program, shape, 5000, text=False)
    samples, offset = [], 0
    while offset < len(data):
        *registers, address, code, size = HEAD.unpack_from(data, offset)
        offset += HEAD.size + size
        samples.append((dict(enumerate(registers)), data[offset - size : offset], address, code))
    return program, samples


def map_signal_return(recording, folder, arch, address, code):
    """The emulator keeps this code in a page of its own, where the kernel has it in the vdso."""
    source = folder / "return.s"
    source.write_text(f".text\n.zero 16\nback: .byte {','.join(map(str, code))}\n")
    flags = ["-shared", "-nostdlib"]
    library = build(folder / "return.so", source, *flags, compiler=f"{arch}-linux-gnu-gcc")
    map_program(recording, library, address - symbol_addresses(library)["back"])


def unwound(folder, arch, flags, shape="calls", kernel=None):
    program, samples = sampled(folder, arch, flags, shape)
    _, pc, mask, abi = TARGETS[arch]
    recording = perf.Recording(arch=kernel or arch)
    fields = perf.BASIC | perf.CALLCHAIN | perf.REGS_USER | perf.STACK_USER
    recording.event("cycles", fields, regs_mask=mask, stack_size=16384, exclude_callchain_user=True)
    if samples[-1][2] and arch != "i686":
        map_signal_return(recording, folder, arch, *samples[-1][2:])
    map_program(recording, program)
    for registers, stack, *_ in samples:
        recording.sample(registers[pc], regs=registers, abi=abi, stack=stack)
    return convert(recording.write(folder / "perf.data"))


@pytest.mark.parametrize(
    "arch, flags, kernel",
    [
        ("aarch64", CFI, None),
        ("aarch64", "-fomit-frame-pointer", None),
        ("aarch64", SIGNED, None),
        ("aarch64", f"{SIGNED} {DEBUG_FRAME}", None),
        ("i686", CFI, None),
        ("i686", CFI, "x86_64"),
        ("riscv64", CFI, None),
        ("riscv64", DEBUG_FRAME, None),
    ],
)
def test_every_instruction_unwinds(tmp_path, arch, flags, kernel):
    db = unwound(tmp_path, arch, flags, kernel=kernel)
    stacks = symbol_stacks(db)
    check_calls(stacks)
    assert {"tiny", "saves_registers", "realigned", "variable_frame"} <= {s[0] for s in stacks}
    ours = [(s, ending) for s, ending in zip(stacks, endings(db)) if "descend" in s[:5]]
    assert len(ours) > 0.8 * len(stacks)
    assert all("main" in stack for stack, _ in ours)
    if arch != "riscv64":  # whose C library is built without CFI
        assert all((stack[-1], ending) == ("_start", "root") for stack, ending in ours)


@pytest.mark.parametrize("arch", TARGETS)
def test_signal_frames(tmp_path, arch):
    stacks = symbol_stacks(unwound(tmp_path, arch, CFI, "siginfo"))
    check_calls(stacks)
    handled = [stack for stack in stacks if "handler" in stack]
    # A signal may interrupt the C library, which for RISC-V is built without CFI.
    assert sum("main" in stack for stack in handled) > 20
    assert arch == "riscv64" or share(handled, lambda stack: "main" in stack) > 0.9


@pytest.mark.parametrize("arch", ["aarch64", "riscv64"])
def test_stacks_end_at_a_signal_return_that_is_not_found(tmp_path, arch):
    unwound(tmp_path, arch, f"{CFI} -fno-omit-frame-pointer", "siginfo")
    (tmp_path / "return.so").unlink()
    stacks = symbol_stacks(convert(tmp_path / "perf.data"))
    handled = [stack[stack.index("handler") + 1 :] for stack in stacks if "handler" in stack]
    assert len(handled) > 20 and handled == [[None]] * len(handled)


def test_aarch64_plt_stubs_have_no_cfi(tmp_path):
    db = unwound(tmp_path, "aarch64", CFI, "plt")
    stacks = symbol_stacks(db)
    assert share(stacks, lambda stack: "calls_stub" in stack) > 0.8
    assert all(stack[-1] == "_start" for stack in stacks if "calls_stub" in stack)
    assert "stacks_by_frame_pointer" not in db.diagnostics()


@pytest.mark.parametrize("arch", TARGETS)
def test_frame_pointers_bridge_code_without_cfi(tmp_path, arch):
    flags = "-O0 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables"
    db = unwound(tmp_path, arch, flags)
    stacks = symbol_stacks(db)
    check_calls([stack[1:] for stack in stacks])  # the leaf may not have made its record
    inner = [stack for stack in stacks if stack[0] in ("realigned", "saves_registers")]
    assert share(inner, lambda stack: ("_start" if arch == "aarch64" else "main") in stack) > 0.6
    assert db.diagnostics()["stacks_by_frame_pointer"] > 0.6 * len(inner)


def frame_pointer_chain(registers, stack):
    """As an AArch64 kernel follows it."""
    chain, record = [registers[PC]], registers[X29]
    while 0 <= record - registers[31] <= len(stack) - 16:
        record, caller = struct.unpack_from("<QQ", stack, record - registers[31])
        chain.append(caller % 2**48)
    return chain


@pytest.mark.parametrize("flags", [CFI, SIGNED])
def test_aarch64_leaf_caller_comes_from_the_link_register(tmp_path, flags):
    program, samples = sampled(tmp_path, "aarch64", flags)
    recording = perf.Recording(arch="aarch64")
    recording.event("cycles", perf.BASIC | perf.CALLCHAIN | perf.REGS_USER, regs_mask=1 << X30)
    map_program(recording, program)
    for registers, stack, *_ in samples:
        chain = frame_pointer_chain(registers, stack)
        recording.sample(callchain=[perf.USER_CONTEXT, *chain], regs=registers)
    path = recording.write(tmp_path / "perf.data")

    stacks = symbol_stacks(convert(path))
    leaves = [stack for stack in stacks if stack[0] == "tiny"]
    assert len(leaves) > 10
    check_calls(leaves)
    check_calls([stack[1:] for stack in stacks])  # no caller is there twice

    program.unlink()
    assert convert(path).diagnostics()["leaf_callers_unknown"] == len(samples)


# The CFA of `vectors` is sp + 16 + 8 * VG, as compilers describe a frame with an SVE register.
AARCH64_FRAMES = """
        .globl _start
_start: .cfi_startproc
        .cfi_undefined x30
        bl vectors
back:   .cfi_endproc
vectors:
        .cfi_startproc
        .cfi_escape 0x0f, 10, 0x8f, 16, 0x92, 46, 0, 0x38, 0x1e, 0x22, 0x96, 0x96
        .cfi_offset x30, -8
        nop
        .cfi_endproc
"""


@pytest.mark.parametrize("address_bits", [36, 39, 42, 47, 48, 52])
@pytest.mark.parametrize("granule", [2, 8])
def test_aarch64_pac_and_vector_frames(tmp_path, address_bits, granule):
    (tmp_path / "frames.s").write_text(AARCH64_FRAMES)
    flags = ["-nostdlib", "-static-pie", "-Wl,--build-id"]
    program = build(
        tmp_path / "app", tmp_path / "frames.s", *flags, compiler="aarch64-linux-gnu-gcc"
    )
    base = 2**address_bits - 2**24
    at = {name: base + address for name, address in symbol_addresses(program).items()}
    recording = perf.Recording(arch="aarch64")
    fields = perf.BASIC | perf.REGS_USER | perf.STACK_USER
    recording.event("cycles", fields, regs_mask=2**33 - 1 | 1 << 46)
    map_program(recording, program, base)
    pac = 2**55 - 2**address_bits
    stack = recording.words(*[1] * (1 + granule), at["back"] | pac)
    recording.sample(at["vectors"], regs={31: 2**32, PC: at["vectors"], 46: granule}, stack=stack)
    db = convert(recording.write(tmp_path / "perf.data"))
    assert (location_stacks(db, f"l.address + {base}"), endings(db)) == (
        [[at["vectors"], at["back"] - 1]],
        ["root"],
    )


@pytest.mark.parametrize("arch, other_machine", [("i686", 40), ("riscv64", 258)])
def test_unfinished_recording_takes_its_architecture_from_its_binaries(
    tmp_path, arch, other_machine
):
    """32-bit ARM and LoongArch sample the same sets of registers as these two."""
    expected = symbol_stacks(unwound(tmp_path, arch, CFI))
    data = bytearray((tmp_path / "perf.data").read_bytes())
    start, size = struct.unpack_from("<QQ", data, 40)
    data[48:56] = bytes(8)
    (tmp_path / "killed.data").write_bytes(data[: start + size])
    assert symbol_stacks(convert(tmp_path / "killed.data", status=3)) == expected

    with (tmp_path / "shapes").open("r+b") as program:
        program.seek(18)
        program.write(struct.pack("<H", other_machine))
    db = convert(tmp_path / "killed.data", status=3)
    assert db.diagnostics()["stacks_not_unwound"] == len(expected)
    assert db.column("select arch from profiles") == [None]
