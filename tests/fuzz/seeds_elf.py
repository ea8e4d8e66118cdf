"""Small binaries in each form of ELF and DWARF."""

import re
import struct

from support.programs import build, run

SMALL = ["-O2", "-fPIC", "-shared", "-nostdlib", "-fno-asynchronous-unwind-tables"]
SMALL += ["-Wl,--build-id,-z,max-page-size=16,-z,noseparate-code,-z,norelro"]
FORMS = [
    ("gcc", "inlines.c", ["-gdwarf-2"]),
    ("gcc", "inlines.c", ["-gdwarf-5", "-gdwarf64"]),
    ("gcc", "inlines.c", ["-g", "-flto"]),
    ("gcc", "inlines.c", ["-g", "-gz=zlib"]),
    ("gcc", "inlines.c", ["-g", "-gz=zlib-gnu"]),
    ("gcc", "inlines.c", ["-g", "-Wl,--compress-debug-sections=zstd"]),
    ("gcc", "inlines.c", ["-g", "-c"]),
    ("gcc", "inlines.c", ["-g", "-gsplit-dwarf"]),
    ("gcc", "inlines.c", ["-s"]),
    ("i686-linux-gnu-gcc", "inlines.c", ["-gdwarf-4"]),
    ("aarch64-linux-gnu-gcc", "inlines.c", ["-g", "-mbig-endian"]),
    ("clang", "inlines.c", ["-gdwarf-5"]),
    ("g++", "names.cpp", ["-g"]),
    ("g++", "names.cpp", []),
    ("clang++", "names.cpp", ["-gdwarf-4"]),
]


def with_enormous_plt(binary):
    """A 32-bit binary whose .plt claims 4 GiB, which libbfd would allocate."""
    index = int(re.search(r"(\d+)\] \.plt ", run("readelf", "-SW", binary))[1])
    content = bytearray(binary.read_bytes())
    header = struct.unpack_from("<I", content, 32)[0] + 40 * index
    struct.pack_into("<I", content, header + 20, 0xFFFD0050)
    return content


def go_function_table(binary):
    """Go's table for two functions of 16 bytes at the start of a 64-bit binary's code."""
    text = int(re.search(r"\.text +PROGBITS +(\w+)", run("readelf", "-SW", binary))[1], 16)
    header = struct.pack("<I4B8Q", 0xFFFFFFF0, 0, 0, 1, 8, 2, 0, text, 72, 0, 0, 0, 80)
    return header + b"one\0two\0" + struct.pack("<9I", 0, 20, 16, 28, 32, 0, 0, 16, 4)


def seeds(folder):
    for number, (compiler, source, flags) in enumerate(FORMS):
        build(folder / str(number), source, *SMALL, *flags, compiler=compiler)
    for split_file in folder.glob("*.dwo"):
        split_file.unlink()
    (folder / "enormous-plt").write_bytes(with_enormous_plt(folder / "9"))
    run("xz", "--keep", folder / "0")
    run("objcopy", f"--add-section=.gnu_debugdata={folder}/0.xz", folder / "8", folder / "mini")
    (folder / "table").write_bytes(go_function_table(folder / "8"))
    run("objcopy", f"--add-section=.gopclntab={folder}/table", folder / "8", folder / "go")
    run("cp", folder / "12", folder / "dwz")
    run("cp", folder / "12", folder / "twin")
    run("dwz", "-m", folder / "common", folder / "dwz", folder / "twin")
