"""Small binaries for each architecture, with stacks full of addresses in them."""

import random
import re
import struct
import tempfile

from support.programs import build, run

STACK = 0x7F000000
SMALL = ["-shared", "-nostdlib", "-Wl,-z,max-page-size=16,-z,noseparate-code,-z,norelro,-x"]
DEBUG_FRAME = ["-g1", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
# The compiler, the word size, and the pc and the stack pointer by perf's numbers.
TARGETS = [
    ("gcc", 8, 8, 7),
    ("i686-linux-gnu-gcc", 4, 8, 7),
    ("aarch64-linux-gnu-gcc", 8, 32, 31),
    ("riscv64-linux-gnu-gcc", 8, 0, 2),
]


def seed(number, binary, section, generator):
    _, word, pc, sp = TARGETS[number]
    found = re.search(rf" \{section} +PROGBITS +(\w+) \w+ (\w+)", run("readelf", "-SW", binary))
    start, size = int(found[1], 16), int(found[2], 16)

    def value():
        in_code = start + generator.randrange(size)
        return generator.choice([in_code, in_code, STACK + generator.randrange(0, 512, 8)])

    registers = [value() for _ in range(33)]
    registers[pc], registers[sp] = start, STACK
    stack = b"".join(value().to_bytes(word, "little") for _ in range(512 // word))
    flags = number | min(size // 64, 31) << 3
    return struct.pack("<B33Q", flags, *registers) + stack + binary.read_bytes()


def seeds(folder):
    generator = random.Random(1)
    cases = [(0, "odd_frames.s", ["-Wl,-Bsymbolic", "-s"], ".text")]
    for number in range(len(TARGETS)):
        unwind_tables = ["-fasynchronous-unwind-tables", "-s"]
        cases += [
            (number, "stack_shapes.c", unwind_tables, ".text"),
            (number, "stack_shapes.c", [*unwind_tables, "-Wl,--no-eh-frame-hdr"], ".plt"),
            (number, "stack_shapes.c", DEBUG_FRAME, ".text"),
        ]
    with tempfile.TemporaryDirectory() as work:
        for index, (number, source, flags, section) in enumerate(cases):
            flags = ["-O2", "-fPIC", *SMALL, *flags]
            binary = build(f"{work}/binary", source, *flags, compiler=TARGETS[number][0])
            (folder / f"cfi-{index}").write_bytes(seed(number, binary, section, generator))
