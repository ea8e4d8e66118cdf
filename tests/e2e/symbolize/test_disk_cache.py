"""The cache of inflated debug info never changes a result, and never gets in the way."""

import os
import random
import resource
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from support import faults
from support.contents import contents
from support.debug_packages import system_libc, use_debug_copies
from support.known_code import Library
from support.oracle import code_addresses, differences, resolve
from support.perf_writer import Recording
from support.product import PERF2DB, ROOT, Database, convert, perf2db
from support.programs import build, record, run

MIB = 1 << 20
OFF = "--disk-cache=0"
OTHER_USER = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture(autouse=True)
def folder(private_home, monkeypatch):
    """Where the cache is by default."""
    monkeypatch.delenv("PERF2DB_DISK_CACHE")
    return private_home / ".cache/perf2db"


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    build(folder / "inject.so", "inject_fault.c", "-shared", "-fPIC")
    return folder


def padding(folder, mib):
    """A source file that makes the debug info larger, in a section that DWARF 5 does not use."""
    path, noise = folder / "padding.s", folder / "noise"
    # Zeros alone would be compressed beyond the limit of 4096 to 1.
    noise.write_bytes(random.Random(1).randbytes(20_000))
    lines = [".section .note.GNU-stack", ".section .debug_ranges", f'.incbin "{noise}"']
    path.write_text("\n".join([*lines, f".fill {int(mib * MIB)}", ""]))
    return path


def large_library(path, *functions, mib=2, compression="zlib"):
    """All of these have the same build id."""
    flags = ["-gdwarf-5", "-Wl,--build-id=0x0123456789abcdef", padding(path.parent, mib)]
    library = Library(path, *functions, flags=flags)
    run("objcopy", f"--compress-debug-sections={compression}", path)
    library.offsets = {name: library.offsets[name] for name in functions}
    return library


@pytest.fixture
def library(tmp_path):
    return large_library(tmp_path / "library", "first", "second")


def arguments(library):
    return ["resolve", library.path, *map(hex, sorted(library.offsets.values()))]


def is_right(library, output):
    """Function n is on line n. Only the debug info knows that."""
    names = sorted(library.offsets, key=library.offsets.get)
    expected = [[name, f"{library.path}.c:{line}"] for line, name in enumerate(names, 1)]
    return [row.split("\t")[1:3] for row in output.splitlines()] == expected


def check(library, *options, **run_options):
    done = perf2db(*arguments(library), *options, **run_options)
    assert is_right(library, done.stdout) and not done.stderr, done


def entries(folder):
    return set(folder.iterdir()) if folder.is_dir() else set()


def pin(entry):
    """A second name, which is the same file for as long as the entry is not written again."""
    pinned = Path.home() / f"pinned-{entry.stat().st_ino}"
    os.link(entry, pinned)
    return pinned


def test_an_import_stores_the_same_rows_cold_warm_and_without(tmp_path, folder):
    command = ["/usr/bin/python3.11", ROOT / "bench/programs/library_mix.py", 0.3]
    recording = record(tmp_path / "perf.data", "-F 999 -k mono --call-graph dwarf", *command)
    copies = use_debug_copies(tmp_path / "debug", command[0], system_libc())
    off = convert(recording, copies, OFF)
    assert not folder.exists()
    assert off.value("select count(*) from line_costs where file like '%ceval.c'")
    cold = convert(recording, copies)
    pins = {entry: pin(entry) for entry in entries(folder)}
    warm = convert(recording, copies, "--threads=4")
    assert len(pins) >= 2 and all(entry.samefile(pinned) for entry, pinned in pins.items())
    assert contents(off) == contents(cold) == contents(warm)


def test_addresses_that_were_not_seen_agree_with_llvm(tmp_path, folder):
    libc = system_libc()
    resolve(libc, [0], use_debug_copies(tmp_path / "debug", libc))
    (entry,) = entries(folder)
    pinned, addresses = pin(entry), code_addresses_of_exports(libc)
    assert resolve(libc, addresses) == resolve(libc, addresses, OFF)
    assert differences(libc, addresses) == {} and entry.samefile(pinned)


def test_what_is_kept_of_units_serves_other_addresses_and_is_checked(tmp_path, folder):
    libc = system_libc()
    resolve(libc, [0], use_debug_copies(tmp_path / "debug", libc))
    image, starts = entries(folder), code_addresses_of_exports(libc)
    resolve(libc, starts)
    (units,) = entries(folder) - image
    pinned, others = pin(units), [start + 4 for start in starts]
    expected = resolve(libc, others, OFF)
    assert resolve(libc, others) == expected and units.samefile(pinned)
    sound, chance = units.read_bytes(), random.Random(1)
    for at in [0, len(sound) - 1, *chance.sample(range(len(sound)), 3)]:
        for damaged in (sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :], sound[:at]):
            units.write_bytes(damaged)
            assert resolve(libc, others) == expected and units.read_bytes() != damaged


def code_addresses_of_exports(library):
    symbols = (line.split() for line in run("nm", "-D", "--defined-only", library).splitlines())
    return sorted({int(address, 16) for address, kind, _ in symbols if kind == "T"})


@pytest.mark.parametrize("compression", ["zlib", "zlib-gnu", "zstd"])
def test_a_cached_image_is_mapped_and_not_held_in_memory(tmp_path, compression):
    library = large_library(tmp_path / "library", "first", mib=64, compression=compression)

    def peak_mib():
        command = ["/usr/bin/time", "-f", "%M", "-o", tmp_path / "peak", PERF2DB]
        assert is_right(library, run(*command, *arguments(library)))
        return int((tmp_path / "peak").read_text()) / 1024

    assert peak_mib() - peak_mib() > 40


def test_small_and_uncompressed_debug_info_is_not_kept(tmp_path, folder):
    check(large_library(tmp_path / "small", "first", mib=0.5))
    check(large_library(tmp_path / "plain", "first", compression="none"))
    assert not folder.exists()


def test_debug_info_that_needs_relocating_is_not_kept(tmp_path, folder):
    parts = [build(tmp_path / "a.o", "inlines.c", "-c", "-g"), padding(tmp_path, 2)]
    module = build(tmp_path / "module.ko", *parts, "-r", "-nostdlib")
    run("objcopy", "--compress-debug-sections", module)
    assert "inlines.c:" in perf2db("resolve", module, "0x4").stdout and not folder.exists()


def test_a_file_with_the_same_path_build_id_and_times_gets_its_own_answers(library):
    check(library)
    before = library.path.stat()
    rebuilt = large_library(library.path, "other", "second")
    os.utime(library.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rebuilt.build_id == library.build_id
    check(rebuilt)


def test_a_file_that_was_damaged_since_is_reported_as_without_the_cache(library, folder):
    check(library)
    content = bytearray(library.path.read_bytes())
    header = run("readelf", "-SW", library.path).split(".debug_ranges")[1].split()
    content[int(header[2], 16) + int(header[3], 16) // 2] ^= 0xFF
    library.path.write_bytes(content)
    warm, off = perf2db(*arguments(library)), perf2db(*arguments(library), OFF)
    assert (warm.stdout, warm.stderr) == (off.stdout, off.stderr)
    assert ".debug_ranges is damaged" in warm.stderr and not entries(folder)


def test_a_dwz_file_is_cached_apart_and_still_missed(tmp_path, folder):
    binary = build(tmp_path / "program", "inlines.c", "-O2", "-g")
    twin, common = shutil.copy(binary, tmp_path / "twin"), tmp_path / "common.debug"
    run("dwz", "-m", common, binary, twin)
    (tmp_path / "zeros").write_bytes(bytes(2 * MIB))
    for path in binary, common:
        run("objcopy", "--add-section", f".debug_ranges={tmp_path}/zeros", path)
        run("objcopy", "--compress-debug-sections", path)
    addresses = code_addresses(binary)
    whole = resolve(binary, addresses, OFF)
    assert resolve(binary, addresses) == whole == resolve(binary, addresses)
    assert len(entries(folder)) == 2
    common.unlink()
    assert resolve(binary, addresses) == resolve(binary, addresses, OFF) != whole


def test_split_files_are_read_afresh(tmp_path, folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["-O2", "-g", "-gz", "-gsplit-dwarf", padding(tmp_path, 2)]
    binary = build(tmp_path / "program", "inlines.c", *flags)
    addresses = code_addresses(binary)
    whole = resolve(binary, addresses, OFF)
    assert resolve(binary, addresses) == whole == resolve(binary, addresses) and entries(folder)
    for split_file in tmp_path.glob("*.dwo"):
        split_file.unlink()
    assert resolve(binary, addresses) == resolve(binary, addresses, OFF) != whole


def test_a_damaged_entry_is_written_again(library, folder, tmp_path):
    check(large_library(tmp_path / "another", "other", "second"))
    (foreign,) = entries(folder)
    check(library)
    (entry,) = entries(folder) - {foreign}
    sound, chance = entry.read_bytes(), random.Random(1)
    places = [0, sound.index(b"second"), len(sound) - 1, *chance.sample(range(len(sound)), 5)]
    flipped = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in places]
    resized = [b"", sound[:5], sound[:-1], sound + b"\0"]
    for damaged in [*flipped, *resized, bytes(len(sound)), foreign.read_bytes()]:
        entry.write_bytes(damaged)
        check(library)
        assert entry.read_bytes() == sound
    entry.unlink()
    os.mkfifo(entry)
    check(library)
    assert entry.is_file()


def test_an_entry_that_is_cut_while_in_use_is_reported(library, folder, kit, tmp_path):
    check(library)
    (entry,) = entries(folder)
    for name in library.offsets:
        recording = Recording()
        recording.event("cycles")
        library.map(recording, 0x100000)
        recording.sample(library.at(0x100000, name))
        recording.write(tmp_path / f"{name}.data")
    database = Database(tmp_path / "perf.db")
    command = [*sorted(tmp_path.glob("*.data")), "--jobs=1", "-o", database]
    with faults.paused(kit, command, 1, FAULT_CALL="link") as process:
        os.truncate(entry, 0)
    assert faults.finish(process)[0] == 0
    first, second = database.column("select problem from dsos order by profile_id")
    assert first is None and "disk cache became unreadable" in second
    perf2db("symbolize", database)
    assert database.column("select line from frames order by profile_id") == [1, 2]


def test_only_its_user_can_read_it(library, folder):
    check(library, umask=0)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, *entries(folder))]
    assert modes == [0o700, 0o600]


def give_away(path):
    os.chown(path, OTHER_USER, OTHER_USER)


def replace_by_link(path):
    path.symlink_to(path.rename(path.with_name("elsewhere")))


SHARING = [
    lambda path: path.chmod(0o770),
    lambda path: path.chmod(0o1707),
    pytest.param(give_away, marks=needs_root),
]


@pytest.mark.parametrize("share", [*SHARING, replace_by_link])
def test_a_folder_that_others_could_fill_is_neither_read_nor_written(library, folder, share):
    check(library)
    (entry,) = entries(folder)
    share(folder)
    os.utime(entry, (1, 1))
    check(library)
    assert entry.stat().st_mtime == 1
    entry.unlink()
    check(library)
    assert not entries(folder)


@pytest.mark.parametrize("share", SHARING)
def test_an_entry_that_others_could_change_is_replaced(library, folder, share):
    check(library)
    (entry,) = entries(folder)
    pinned = pin(entry)
    share(entry)
    check(library)
    assert not entry.samefile(pinned)


@needs_root
def test_root_makes_no_folder_in_the_home_of_another(library, private_home):
    give_away(private_home)
    check(library)
    assert not entries(private_home)


def test_the_longest_unused_entries_go(tmp_path, folder):
    libraries = [large_library(tmp_path / name, name) for name in ("aa", "bb", "cc")]
    kept = []
    for age, library in enumerate(libraries[:2], 1):
        check(library, "--disk-cache=5")
        kept += entries(folder) - set(kept)
        os.utime(kept[-1], (age, age))
    (folder / "notes").write_bytes(bytes(4 * MIB))
    check(libraries[0], "--disk-cache=5")
    check(libraries[2], "--disk-cache=5")
    left = entries(folder)
    assert len(left) == 3 and {kept[0], folder / "notes"} < left and kept[1] not in left
    check(large_library(tmp_path / "huge", "huge", mib=5), "--disk-cache=5")
    assert entries(folder) == left


def test_the_option_wins_over_the_variable(library, folder, monkeypatch):
    monkeypatch.setenv("PERF2DB_DISK_CACHE", "0")
    check(library)
    assert not folder.exists()
    check(library, "--disk-cache=10")
    (entry,) = entries(folder)
    os.utime(entry, (1, 1))
    check(library)
    assert entry.stat().st_mtime == 1
    monkeypatch.setenv("PERF2DB_DISK_CACHE", "off")
    assert "PERF2DB_DISK_CACHE takes" in perf2db(*arguments(library), status=1).stderr


def test_its_place_follows_the_xdg_specification(library, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", f"{tmp_path}/chosen/")
    check(library)
    assert entries(tmp_path / "chosen/perf2db") and not folder.exists()
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    check(library, cwd=tmp_path)
    assert entries(folder) and not (tmp_path / "relative").exists()


@pytest.mark.parametrize("home", [None, "", "{}/missing", "{}/library"])
def test_no_home_is_needed(library, tmp_path, monkeypatch, home):
    monkeypatch.delenv("HOME")
    if home is not None:
        monkeypatch.setenv("HOME", home.format(tmp_path))
    before = set(tmp_path.rglob("*"))
    check(library, cwd=tmp_path)
    assert set(tmp_path.rglob("*")) == before


def with_mount(mount, folder, library):
    """Runs in a namespace of its own, and gives the names of the entries afterwards."""
    if subprocess.run(["unshare", "-Urm", "true"], check=False).returncode:
        pytest.skip("user namespaces are not permitted")
    folder.mkdir(parents=True, exist_ok=True)
    listing = Path.home() / "listing"
    script = f'mount {mount} {folder} && "$@" && ls -A {folder} > {listing}'
    output = run("unshare", "-Urm", "sh", "-c", script, "sh", PERF2DB, *arguments(library))
    assert is_right(library, output)
    return listing.read_text().split()


def test_a_nearly_full_disk_is_left_to_others(library, folder):
    assert not with_mount("-t tmpfs -o size=10m,mode=700 none", folder, library)
    assert with_mount("-t tmpfs -o size=30m,mode=700 none", folder, library)


def test_a_read_only_folder(library, folder):
    assert not with_mount(f"--bind -o ro {folder}", folder, library)
    check(library)
    (entry,) = entries(folder)
    assert with_mount(f"--bind -o ro {folder}", folder, library)
    entry.write_bytes(entry.read_bytes().replace(b"second", b"broken"))
    assert with_mount(f"--bind -o ro {folder}", folder, library)


def test_a_limit_on_file_size(library, folder):
    check(library, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB)))
    assert not entries(folder)


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_fault_while_writing_leaves_nothing(library, folder, kit, fault):
    calls, _ = faults.trace(kit, arguments(library))
    (entry,) = entries(folder)
    entry.unlink()
    link = faults.first_call(calls, "link")
    for at in 1, link // 2, link - 1, link:
        status, output, _ = faults.finish(faults.start(kit, arguments(library), fault, at))
        assert status == -signal.SIGKILL if fault == "kill" else is_right(library, output)
        assert not entries(folder)


def test_processes_that_race_to_write_an_entry(library, folder, kit):
    with faults.paused(kit, arguments(library), 2) as slow:
        rivals = [faults.start(kit, arguments(library)) for _ in range(4)]
        results = list(map(faults.finish, rivals))
        (entry,) = entries(folder)
        pinned = pin(entry)
    for status, output, messages in [*results, faults.finish(slow)]:
        assert (status, messages) == (0, "") and is_right(library, output)
    check(library)
    assert entries(folder) == {entry} and entry.samefile(pinned)


def test_a_file_that_changes_while_it_is_read_is_not_kept(library, folder, kit):
    with faults.paused(kit, arguments(library), 1) as process:
        with open(library.path, "ab") as file:
            file.write(b"\0")
    assert faults.finish(process)[0] == 0 and not entries(folder)
