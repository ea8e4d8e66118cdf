"""The DWARF of relocatable files, such as kernel modules."""

import re
import struct

from support.oracle import code_addresses, functions_of, resolve
from support.programs import build, run

RELOCATION_SIZE = 24
RISCV_SET_ULEB128, RISCV_SUB_ULEB128, RISCV_ADD16, RISCV_SUB16 = 60, 61, 34, 38


def section_at(binary, name):
    found = re.search(rf" \{name} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", binary))
    return int(found[1], 16), int(found[2], 16)


def relocations(binary, content, section):
    """The place in the file of each relocation, with its offset and type."""
    start, size = section_at(binary, f".rela{section}")
    places = range(start, start + size, RELOCATION_SIZE)
    return [(place, *struct.unpack_from("<QI", content, place)) for place in places]


def test_a_relocation_of_unknown_type_loses_nothing_else(tmp_path):
    module = build(tmp_path / "module.o", "inlines.c", "-O1", "-g", "-c")
    addresses = code_addresses(module)
    whole = resolve(module, addresses)
    assert any(len(frames) == 3 for frames in whole.values())
    content = bytearray(module.read_bytes())
    # The second is for the name of the compiler.
    struct.pack_into("<I", content, relocations(module, content, ".debug_info")[1][0] + 8, 200)
    module.write_bytes(content)
    assert resolve(module, addresses) == whole


def test_riscv_uleb128_pair(tmp_path):
    """Debian's assembler is too old for the pair, so steps of the line table are given its form."""
    source = tmp_path / "steps.c"
    source.write_text("void f(void);\nvoid g(void) {\nf();\nf();\nf();\n}\n")
    module = build(tmp_path / "module.o", source, "-g", "-c", compiler="riscv64-linux-gnu-gcc")
    ((start, size, _),) = functions_of(module)
    whole = resolve(module, range(start, start + size))
    assert {frames[0].line for frames in whole.values()} == {2, 3, 4, 5, 6}
    content, lines = bytearray(module.read_bytes()), section_at(module, ".debug_line")[0]
    new_types = {RISCV_ADD16: RISCV_SET_ULEB128, RISCV_SUB16: RISCV_SUB_ULEB128}
    steps = [r for r in relocations(module, content, ".debug_line") if r[2] in new_types]
    assert steps
    for place, offset, kind in steps:
        struct.pack_into("<I", content, place + 8, new_types[kind])
        content[lines + offset - 1 : lines + offset + 2] = b"\x02\x80\x00"  # DW_LNS_advance_pc
    module.write_bytes(content)
    assert resolve(module, range(start, start + size)) == whole
