"""Small binaries in each form of ELF and DWARF."""

import re
import struct
import zipfile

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


def go_table(text, address):
    """Go's table for a function of 32 bytes with an inlined call, and the runtime's moduledata."""
    header = struct.pack("<I4B8Q", 0xFFFFFFF1, 0, 0, 1, 8, 1, 1, 0, 72, 80, 84, 92, 108)
    names, files = b"one\0two\0", struct.pack("<I", 0) + b"main.go\0"
    pc_tables = bytes([0, 2, 32, 0, 22, 16, 2, 16, 0, 0, 16, 2, 16, 0, 0, 0])
    function = struct.pack(
        "<10I4B7i", 0, 0, 0, 0, 0, 1, 4, 3, 0, 1, 0, 0, 0, 4, 0, 0, 9, *[-1] * 3, 0
    )
    table = header + names + files + pc_tables + struct.pack("<3I", 0, 12, 32) + function
    inline_tree = struct.pack("<4I", 0, 4, 0, 1)
    words = [address, address + 72, *[0] * 20, text, *[0] * 17, address + len(table)]
    return table + inline_tree + struct.pack("<41Q", *words)


def write_go_seed(binary, seed):
    text = int(re.search(r"\.text +PROGBITS +(\w+)", run("readelf", "-SW", binary))[1], 16)
    seed.write_bytes(go_table(text, 0x100000))
    options = [f"--add-section=.gopclntab={seed}", "--set-section-flags=.gopclntab=alloc,data"]
    run("objcopy", *options, "--change-section-address=.gopclntab=0x100000", binary, seed)


def seeds(folder):
    for number, (compiler, source, flags) in enumerate(FORMS):
        build(folder / str(number), source, *SMALL, *flags, compiler=compiler)
    for split_file in folder.glob("*.dwo"):
        split_file.unlink()
    (folder / "enormous-plt").write_bytes(with_enormous_plt(folder / "9"))
    run("xz", "--keep", folder / "0")
    run("objcopy", f"--add-section=.gnu_debugdata={folder}/0.xz", folder / "8", folder / "mini")
    write_go_seed(folder / "8", folder / "go")
    folding = ["-g", "-ffunction-sections", "-Wl,--icf=all"]
    for linker in ("gold", "mold"):
        flags = [*SMALL[:-1], *folding, f"-fuse-ld={linker}", "-DUNIT=5"]
        build(folder / linker, "namesakes.cpp", *flags, compiler="g++")
    with zipfile.ZipFile(folder / "zip", "w") as archive:
        archive.writestr("library", "content" * 30)
    run("cp", folder / "12", folder / "dwz")
    run("cp", folder / "12", folder / "twin")
    run("dwz", "-m", folder / "common", folder / "dwz", folder / "twin")
