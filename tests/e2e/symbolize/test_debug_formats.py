"""`perf2db resolve` on each form of ELF and DWARF, against llvm-symbolizer and known sources."""

import os
import random
import re
import shutil
import struct
import subprocess

import pytest
from support.debug_packages import debug_file_of, system_libc
from support.oracle import address_of, code_addresses, differences, functions_of, resolve
from support.product import PERF2DB, perf2db
from support.programs import PROGRAMS, build, run
from support.stripped_go import check_stripped_go

FREESTANDING = "-shared -fPIC -nostdlib"


def line_of(source, remark):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"// {remark}")]
    return number


KNOWN_CHAIN = [
    ("innermost", line_of("inlines.c", "the innermost line")),
    ("middle", line_of("inlines.c", "calls innermost")),
    ("outer", line_of("inlines.c", "calls middle")),
]


def chains(binary, *options, addresses=None):
    frames = resolve(binary, addresses or code_addresses(binary), *options).values()
    return [[(frame.name, frame.line) for frame in chain] for chain in frames]


def remarks(binary, addresses, *options):
    return perf2db("resolve", *options, binary, *map(hex, addresses), timeout=20).stderr


@pytest.fixture
def program(tmp_path):
    return build(tmp_path / "program", "inlines.c", "-O2", "-g")


@pytest.mark.parametrize(
    "command",
    [f"{cc} -gdwarf-{version}" for cc in ("gcc", "clang") for version in (2, 3, 4, 5)]
    + [f"{cc} -gdwarf-{version} -gsplit-dwarf" for cc in ("gcc", "clang") for version in (4, 5)]
    + [
        "gcc -g -flto",
        "gcc -g -gz=zlib",
        "gcc -g -gz=zlib-gnu",
        "gcc -g -gz=zlib -gsplit-dwarf",
        "gcc -g -no-pie",
        "gcc -g -fuse-ld=gold",
        "gcc -g1",
        "clang -g -gdwarf64",
        "clang -g -flto=thin -fuse-ld=lld",
        "clang -gline-tables-only -ffunction-sections",
        f"i686-linux-gnu-gcc -g -gz {FREESTANDING}",
        f"aarch64-linux-gnu-gcc -g {FREESTANDING}",
        f"aarch64-linux-gnu-gcc -g -gz -mbig-endian {FREESTANDING}",
        f"riscv64-linux-gnu-gcc -g {FREESTANDING}",
        f"clang -g --target=thumbv7-linux-gnueabi -fuse-ld=lld {FREESTANDING}",
        f"clang -g --target=powerpc64le-linux-gnu -fuse-ld=lld {FREESTANDING}",
    ],
)
def test_every_address_agrees_with_llvm(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    compiler, *flags = command.split()
    binary = build(tmp_path / "program", "inlines.c", "-O2", *flags, compiler=compiler)
    assert KNOWN_CHAIN in chains(binary)
    assert differences(binary, code_addresses(binary)) == {}


def test_libc_agrees_with_llvm_and_keeps_its_public_names():
    libc = system_libc()
    debug_file = debug_file_of(libc)
    assert differences(libc, code_addresses(debug_file, 5000)) == {}
    for name in ("malloc", "free", "_int_malloc"):
        (frames,) = resolve(libc, [address_of(debug_file, name)]).values()
        assert frames[-1].name == name and frames[-1].file.endswith("malloc.c")


def test_answers_do_not_depend_on_the_thread_count():
    debug_file = debug_file_of(system_libc())
    addresses = code_addresses(debug_file, 8000)
    assert resolve(debug_file, addresses, "--threads=1") == resolve(
        debug_file, addresses[::-1], "--threads=7"
    )


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(tmp_path, monkeypatch, mangling):
    # rustup looks for its toolchains below the real home.
    monkeypatch.delenv("HOME")
    binary = build(tmp_path / "program", "inlines.rs", "-O", "-g", *mangling, compiler="rustc")
    assert differences(binary, code_addresses(binary)) == {}
    ((start, size, _),) = [f for f in functions_of(binary) if "geometry5total" in f[2]]
    found = chains(binary, addresses=range(start, start + size))
    assert {chain[-1][0] for chain in found} == {"inlines::geometry::total"}
    area = "<inlines::geometry::Square as inlines::geometry::Area>::area"
    assert area in {name for chain in found for name, _ in chain}
    names = {name for chain in chains(binary) for name, _ in chain if name}
    assert not [name for name in names if re.search(r"^_R|^_ZN|::h[0-9a-f]{16}|\.llvm\.", name)]


def test_go(tmp_path):
    binary = tmp_path / "program"
    run("go", "build", "-o", binary, PROGRAMS / "inlines.go", cwd=tmp_path)
    assert differences(binary, code_addresses(binary)) == {}
    start = address_of(binary, "main.cold")
    addresses = range(start, start + 24)
    assert [("main.(*counter).add", 6), ("main.cold", 12)] in chains(binary, addresses=addresses)
    run("objcopy", "--strip-debug", binary)
    assert chains(binary, addresses=[start]) == [[("main.cold", 10)]]
    clone = address_of(binary, "runtime.clone.abi0")
    assert chains(binary, addresses=[clone])[0][0][0] == "runtime.clone"


@pytest.mark.parametrize("way", ["exe", "pie", "external pie", "lld pie"])
def test_stripped_go_has_the_lines_and_inlined_calls_of_its_dwarf(tmp_path, tmp_path_factory, way):
    check_stripped_go("go", way, tmp_path, tmp_path_factory.getbasetemp() / "go-cache")


def test_zstd_sections(program, tmp_path):
    run("objcopy", "--compress-debug-sections=zstd", program, tmp_path / "packed")
    assert "ZSTD" in run("readelf", "-t", tmp_path / "packed")
    assert differences(tmp_path / "packed", code_addresses(program), program) == {}


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_dropped_code_does_not_shadow_live_code(tmp_path, linker):
    flags = ["-O2", "-g", "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}"]
    with_dead_code = build(tmp_path / "dead", "inlines.c", "-DWITH_DEAD_CODE", *flags)
    without = build(tmp_path / "live", "inlines.c", *flags)
    assert chains(with_dead_code) == chains(without)


def cpp_program(folder, compiler, *flags):
    second = folder / "second.o"
    build(second, "names.cpp", "-O2", "-g", "-c", "-DSECOND_UNIT", *flags, compiler=compiler)
    return build(folder / "program", "names.cpp", second, "-O2", "-g", *flags, compiler=compiler)


def copies_by_name(binary):
    """For each name, its linkage names, each with whether that was seen inlined, or not."""
    copies = {}
    for frames in resolve(binary, code_addresses(binary)).values():
        for depth, frame in enumerate(frames, 1):
            linkage_name = frame.linkage_name and frame.linkage_name.split(".")[0]
            ways = copies.setdefault(frame.name, {}).setdefault(linkage_name, set())
            ways.add(depth < len(frames))
    return copies


@pytest.mark.parametrize(
    "command",
    ["g++", "g++ -gdwarf-4 -fdebug-types-section", "g++ -flto -flto-partition=max", "clang++"],
)
def test_inlined_and_out_of_line_copies_share_their_names(tmp_path, command):
    binary = cpp_program(tmp_path, *command.split())
    assert differences(binary, code_addresses(binary)) == {}
    copies, both = copies_by_name(binary), {True, False}
    assert copies["(anonymous namespace)::Hidden::poke"] == {
        "_ZN12_GLOBAL__N_16Hidden4pokeEi": both
    }
    assert copies["shapes::Box<int>::twice"] == {"_ZN6shapes3BoxIiE5twiceEi": both}
    # The overload for double is only inlined, and must not borrow the other's symbol.
    assert copies["shapes::file_local"] == {"_ZN6shapesL10file_localEi": both}
    overload = "shapes::file_local" + ("(double)" if command == "clang++" else " (names.cpp)")
    assert list(copies[overload].values()) == [{True}]
    assert copies["shapes::NotC4::NotC4"] == {"_ZN6shapes5NotC4C2Ei": {False}}
    assert "shapes::never_out_of_line" in copies
    lambdas = {name: list(ways.values()) for name, ways in copies.items() if "operator()" in name}
    assert sorted(lambdas.values(), key=lambda ways: len(ways[0])) == [[{True}], [both]]
    if command.startswith("g++"):
        assert set(lambdas) == {
            "with_lambdas(int)::{lambda(int)#1}::operator()",
            f"with_lambdas(int)::{{lambda at line {line_of('names.cpp', 'the second lambda')}}}"
            "::operator()",
        }


@pytest.mark.parametrize("flags", [["-g"], []])
def test_clones_and_cold_parts_have_their_functions_name(tmp_path, flags):
    binary = build(tmp_path / "program", "inlines.c", "-O2", *flags)
    parts = [start for start, _, name in functions_of(binary) if name.startswith("cloned.")]
    assert len(parts) == 2
    assert [chain[-1][0] for chain in chains(binary, addresses=parts)] == ["cloned", "cloned"]
    assert copies_by_name(binary)["both_ways"] == {"both_ways": {False, *map(bool, flags)}}


def test_folded_functions_keep_their_own_names_where_they_are_inlined(tmp_path):
    source = tmp_path / "folded.c"
    source.write_text(
        "volatile int sink;\n"
        "void step(int x) { sink += x; }\n"
        'void step_with_a_longer_name(int) __attribute__((alias("step")));\n'
        "int main(int count, char **words) { step(count); return 0; }\n"
    )
    copies = copies_by_name(build(tmp_path / "program", source, "-O2", "-g"))
    assert copies["step"] == {"step": {True, False}}


@pytest.mark.parametrize("form", [[], ["--dwarf-5"]])
def test_dwz(tmp_path, form):
    (tmp_path / "elsewhere").mkdir()
    binary = cpp_program(tmp_path, "g++")
    twin = shutil.copy(binary, tmp_path / "twin")
    addresses = code_addresses(binary)
    whole = resolve(binary, addresses)
    common = tmp_path / "common.debug"
    run("dwz", *form, "-m", common, binary, twin)
    assert resolve(binary, addresses) == whole

    moved = common.rename(tmp_path / "elsewhere/renamed")
    if not form:
        assert resolve(binary, addresses, "--debug-dir", moved.parent) == whole
    for put_in_place in (lambda: os.mkfifo(common), lambda: shutil.copy(twin, common)):
        put_in_place()
        assert "common.debug, which dwz moved them to" in remarks(binary, addresses)
        for address, frames in resolve(binary, addresses).items():
            assert [f.line for f in frames] == [f.line for f in whole[address]]
            assert frames[-1].name == whole[address][-1].name
            assert all(f.name in (None, right.name) for f, right in zip(frames, whole[address]))
        common.unlink()


def test_split_files_move_with_the_binary_and_are_missed_aloud(tmp_path, monkeypatch):
    (tmp_path / "built").mkdir()
    monkeypatch.chdir(tmp_path / "built")
    build("program", "inlines.c", "-O2", "-g", "-gsplit-dwarf")
    moved = (tmp_path / "built").rename(tmp_path / "moved")
    binary, (split_file,) = moved / "program", moved.glob("*.dwo")
    assert KNOWN_CHAIN in chains(binary)
    split_file.unlink()
    os.mkfifo(split_file)
    assert f"{split_file.name} is absent" in remarks(binary, code_addresses(binary))
    assert [("outer", KNOWN_CHAIN[0][1])] in chains(binary)


def test_a_dwp_file_is_used_or_said_to_need_a_newer_library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("clang", "-O2", "-g", "-gsplit-dwarf", "-c", PROGRAMS / "inlines.c")
    binary = build(tmp_path / "program", tmp_path / "inlines.o", compiler="clang")
    run("llvm-dwp", "inlines.dwo", "-o", "program.dwp")
    os.unlink("inlines.dwo")
    is_too_old = "needs perf2db built with elfutils 0.191" in remarks(
        binary, code_addresses(binary)
    )
    assert ([("outer", KNOWN_CHAIN[0][1])] if is_too_old else KNOWN_CHAIN) in chains(binary)


def test_a_symbol_without_a_size_does_not_name_the_stripped_function_after_it(tmp_path):
    (tmp_path / "bare.s").write_text(".globl exported\nexported: .zero 8\nhidden: .zero 8\n")
    library = build(tmp_path / "bare.so", tmp_path / "bare.s", *FREESTANDING.split())
    start = int(re.search(r"(\w+) T exported", run("nm", library))[1], 16)
    addresses = [start, start + 4, start + 8]

    def names():
        return [name for ((name, _),) in chains(library, addresses=addresses)]

    assert names() == ["exported", "exported", "hidden"]
    run("strip", library)
    assert names() == ["exported", None, None]


def test_mini_debug_info(program, tmp_path):
    symbols, outer = tmp_path / "symbols", address_of(program, "outer")
    run("objcopy", "--only-keep-debug", program, symbols)
    run("objcopy", "--strip-debug", symbols)
    run("xz", symbols)
    run("strip", program)
    assert chains(program, addresses=[outer]) == [[(None, 0)]]
    run("objcopy", f"--add-section=.gnu_debugdata={symbols}.xz", program)
    assert chains(program, addresses=[outer]) == [[("outer", 0)]]


@pytest.mark.parametrize(
    "flags", ["-Wl,-z,lazy", "-fcf-protection -Wl,-z,ibtplt", "-Wl,-z,now -s", "-fuse-ld=lld"]
)
def test_plt_entries(tmp_path, flags):
    binary = build(tmp_path / "program", "inlines.c", "-O2", "-fno-builtin", *flags.split())
    calls = re.findall(r"call +(\w+) <(\w+@plt)>", run("objdump", "-d", binary))
    entries = {int(address, 16) + 2: name for address, name in calls}
    assert "strlen@plt" in entries.values()
    assert {a: frames[0].name for a, frames in resolve(binary, entries).items()} == entries
    # The code that calls the dynamic linker belongs to no function, not even to _init before it.
    header = int(re.search(r" \.plt +PROGBITS +(\w+)", run("readelf", "-SW", binary))[1], 16)
    assert chains(binary, addresses=[header]) == [[(None, 0)]]


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now", "-no-pie"])
def test_plt_entries_of_mold(tmp_path, flags):
    binary = build(tmp_path / "program", "inlines.c", "-O2", "-fno-builtin", "-fuse-ld=mold", flags)
    symbols = re.findall(r"(\w+) t (\w+)\$plt", run("nm", binary))
    entries = {int(address, 16) + 5: f"{name}@plt" for address, name in symbols}
    assert "strlen@plt" in entries.values()
    for _ in ("whole", "stripped"):
        assert {a: frames[0].name for a, frames in resolve(binary, entries).items()} == entries
        run("strip", binary)


def test_plt_entries_of_indirect_functions_are_named_after_them():
    libc = system_libc()
    entries = re.findall(r"(\w+) <\*ABS\*\+0x(\w+)@plt>:", run("objdump", "-d", "-j.plt", libc))
    chooser = re.search(r"(\w+) i strlen@", run("nm", "-D", libc))[1].lstrip("0")
    (entry,) = [int(address, 16) for address, target in entries if target == chooser]
    assert chains(libc, addresses=[entry]) == [[("strlen@plt", 0)]]


def test_no_inline_gives_the_outer_function_at_its_own_line(program):
    assert chains(program, "--no-inline") == [chain[-1:] for chain in chains(program)]


def test_output_and_input_forms(program):
    (address, *_) = [a for a, f in resolve(program, code_addresses(program)).items() if f[2:]]
    text = perf2db("resolve", program, hex(address), "0").stdout
    places = [f"{name}\t{PROGRAMS}/inlines.c:{line}" for name, line in KNOWN_CHAIN]
    assert text == (
        f"{address:#x}\t{places[0]}\t(inlined)\n{address:#x}\t{places[1]}\t(inlined)\n"
        f"{address:#x}\t{places[2]}\n0x0\t??\t??:0\n"
    )
    assert perf2db("resolve", program, input=f"\ufeff{address:X} \r\n\r\n0X0").stdout == text
    assert "'main' is not a hex" in perf2db("resolve", program, "main", status=2).stderr
    assert "'-1' is not a hex" in perf2db("resolve", program, input="-1", status=1).stderr
    assert "not an ELF file" in perf2db("resolve", PROGRAMS / "inlines.c", "0", status=1).stderr
    assert "No such file" in perf2db("resolve", f"{program}.x", "0", status=1).stderr


def test_offsets(tmp_path):
    binary = build(tmp_path / "program", "inlines.c", "-O2", "-g", "-fuse-ld=lld")
    found = re.search(r"(\w+) <outer> \(File Offset: (\w+)\):", run("objdump", "-dF", binary))
    assert int(found[1], 16) != int(found[2], 16)
    assert "\touter\t" in perf2db("resolve", "--offsets", binary, found[2]).stdout


def test_answers_each_line_before_the_next_is_written(program):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PERF2DB, "resolve", "--no-inline", program], **pipes) as process:
        for name in ("outer", "main"):
            print(hex(address_of(program, name)), file=process.stdin, flush=True)
            assert process.stdout.readline().split("\t")[1] == name


def section_extent(binary, name):
    found = re.search(rf" \{name} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", binary))
    return int(found[1], 16), int(found[2], 16)


@pytest.mark.parametrize("flags", [[], ["-gz"]])
@pytest.mark.parametrize("section", [".debug_info", ".debug_line"])
def test_damaged_dwarf_is_reported_and_leaves_the_symbols(tmp_path, section, flags):
    binary = build(tmp_path / "program", "inlines.c", "-O2", "-g", *flags)
    outer, (offset, size) = address_of(binary, "outer"), section_extent(binary, section)
    content = bytearray(binary.read_bytes())
    start = offset + (32 if flags else 0)
    content[start : offset + size] = b"\xee" * (offset + size - start)
    binary.write_bytes(content)
    assert "damaged" in remarks(binary, [outer])
    assert chains(binary, addresses=[outer])[0][-1][0] == "outer"


def test_damage_within_an_inlined_call_is_reported(program):
    """A reader skips such a call by its sibling, until an address lies in it."""
    call = r"inlined_subroutine\)\n(?:    .*\n)*    .*DW_AT_sibling.*\n <\d+><(\w+)>"
    first_child = int(re.search(call, run("readelf", "-wi", program))[1], 16)
    addresses, content = code_addresses(program), bytearray(program.read_bytes())
    content[section_extent(program, ".debug_info")[0] + first_child] = 0x7F  # no abbreviation
    program.write_bytes(content)
    assert "damaged" in remarks(program, addresses)


def test_libbfd_prints_nothing_of_a_damaged_file(tmp_path):
    flags = ["-O2", "-fno-builtin"]
    program = build(tmp_path / "program", "inlines.c", *flags, compiler="i686-linux-gnu-gcc")
    (entry,) = re.findall(r"(\w+) <strlen@plt>:", run("objdump", "-d", program))
    assert chains(program, addresses=[int(entry, 16)]) == [[("strlen@plt", 0)]]
    content = bytearray(program.read_bytes())
    (section_headers,) = struct.unpack_from("I", content, 32)
    struct.pack_into("I", content, section_headers + 40, 0x7FFFFFFF)  # the first section's name
    program.write_bytes(content)
    (remark,) = remarks(program, [int(entry, 16)]).splitlines()
    assert remark.startswith("no debug info was found")


def test_random_damage_never_crashes(tmp_path):
    binary = cpp_program(tmp_path, "g++")
    addresses, whole = list(map(hex, code_addresses(binary))), binary.read_bytes()
    start, chance = section_extent(binary, ".debug_info")[0], random.Random(1)
    for _ in range(40):
        content = bytearray(whole)
        for _ in range(8):
            content[chance.randrange(start, len(whole))] = chance.randrange(256)
        binary.write_bytes(content)
        done = perf2db("resolve", binary, *addresses, status=None)
        assert done.stdout.count("\n") >= len(addresses) or "damaged" in done.stderr
