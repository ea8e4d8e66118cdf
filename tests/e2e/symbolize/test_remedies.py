"""Each remedy for missing names or lines is followed, and must help."""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.known_code import Library
from support.perf_writer import KERNEL_START, Recording
from support.product import PERF2DB, Database, convert, perf2db
from support.programs import build, run

BASE, MODULE_START = 0x7F0000000000, 0xFFFFFFFFC0400000
HERE = {"hostname": platform.node(), "arch": platform.machine(), "osrelease": platform.release()}
SYMBOLIZE = "`perf2db symbolize`"


def recording_of(library, origin=None, **identity):
    recording = Recording(**(origin or {}))
    recording.event("cpu-clock")
    recording.mmap(BASE, 0x4000, library.path, **(identity or {"build_id": library.build_id}))
    recording.sample(library.at(BASE, "work"))
    return recording.write(Path.home() / "perf.data")


def sample(database):
    return database.rows("select function, line from sample_details")[0]


def remedy(database):
    return database.value("select remedy from dsos where remedy is not null")


def follow(database, option, value):
    """Does what the remedy says, which must be to symbolize with that option."""
    assert SYMBOLIZE in remedy(database) and option in remedy(database)
    perf2db("symbolize", database, option, value)
    return sample(database)


def move(path, to):
    to.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(to)


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "lib/library.so", "work")


def test_debug_info_for_only_a_part_of_the_code(tmp_path):
    names = [f"plain_{number}" for number in range(20)]
    (tmp_path / "part.c").write_text("int described(void) { return -1; }\n")
    (tmp_path / "rest.c").write_text("".join(f"int {n}(void) {{ return 1; }}\n" for n in names))
    run("gcc", "-g", "-c", "part.c", cwd=tmp_path)

    def imported(*options):
        run("gcc", "-shared", *options, "part.o", "rest.c", "-o", "library.so", cwd=tmp_path)
        recording = Recording()
        build_id = run("readelf", "-n", tmp_path / "library.so").split("Build ID:")[1].split()[0]
        recording.mmap(BASE, 0x4000, tmp_path / "library.so", build_id=build_id)
        for row in run("nm", tmp_path / "library.so").splitlines():
            if row.split()[-1] in names:
                recording.sample(BASE + int(row.split()[0], 16))
        return convert(recording.write(tmp_path / "perf.data"))

    assert "all of it with -g" in remedy(imported())
    assert imported("-g").value("select count(line) from sample_details") == len(names)


def test_a_missing_binary(library, tmp_path):
    recording = recording_of(library)
    folder = move(library.path, tmp_path / "kept/any").parent
    assert follow(convert(recording), "--debug-dir", folder) == ("work", 1)


def test_a_missing_binary_without_a_build_id(library, tmp_path):
    recording, root = recording_of(library, inode=7), tmp_path / "root"
    move(library.path, root / library.path.relative_to("/"))
    database = convert(recording)
    assert "--debug-dir" not in remedy(database) and "--symfs /" not in remedy(database)
    assert follow(database, "--symfs", root) == ("work", 1)


def test_vouching_is_offered_only_for_a_file_that_may_be_the_right_one(library):
    inode = library.path.stat().st_ino
    elsewhere = convert(recording_of(library, {"hostname": "elsewhere"}, inode=inode))
    assert "--symfs /" in remedy(elsewhere) and follow(elsewhere, "--symfs", "/") == ("work", 1)
    assert "--symfs /" not in remedy(convert(recording_of(library, HERE, inode=inode + 1)))


def test_a_stripped_binary(library, tmp_path):
    (tmp_path / "debug").mkdir()
    run("objcopy", "--only-keep-debug", library.path, tmp_path / "debug/library.debug")
    run("strip", library.path)
    database = convert(recording_of(library))
    assert sample(database) == ("work", None)
    assert follow(database, "--debug-dir", tmp_path / "debug") == ("work", 1)


def test_no_debug_file_is_asked_for_where_none_could_be_matched(library):
    def imported():
        run("objcopy", "--remove-section=.note.gnu.build-id", library.path)
        return convert(recording_of(library, inode=7), "--symfs", "/")

    run("strip", library.path)
    assert remedy(imported()) == "build it with -g, do not strip it, and record again"
    Library(library.path, "work")
    assert sample(imported()) == ("work", 1)


def test_a_file_that_may_not_be_read():
    if os.geteuid() != 0:
        pytest.skip("acting as two users needs root")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        library, database = Library(folder / "library.so", "work"), Database(folder / "perf.db")
        library.path.chmod(0o600)
        files = [shutil.copy(path, folder) for path in (PERF2DB, recording_of(library))]
        subprocess.run([*files, "-qo", database.path], user="nobody", check=True)
        assert remedy(database) == f"run {SYMBOLIZE} as a user who may read it"
        os.chown(database.path, 0, 0)
        perf2db("symbolize", database)
        assert sample(database) == ("work", 1)


def test_a_missing_dwz_file(tmp_path):
    library = Library(tmp_path / "library.so", "work")
    twin, common = shutil.copy(library.path, tmp_path / "twin"), tmp_path / "common"
    run("dwz", "-m", common, library.path, twin)
    folder = move(common, tmp_path / "kept/common").parent
    database = convert(recording_of(library))
    assert "dwz" in database.value("select problem from dsos")
    assert follow(database, "--debug-dir", folder) == ("work", 1)
    assert database.value("select problem from dsos") is None


def test_a_missing_split_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    library = Library(tmp_path / "library.so", "work", flags=("-g", "-gsplit-dwarf"))
    (split_file,) = tmp_path.glob("*.dwo")
    kept = move(split_file, tmp_path / "kept/dwo")
    database = convert(recording_of(library))
    assert "where they were built" in remedy(database) and SYMBOLIZE in remedy(database)
    kept.rename(split_file)
    perf2db("symbolize", database)
    assert database.value("select problem from dsos") is None


def test_a_missing_kernel_then_its_lines(tmp_path):
    (tmp_path / "k.c").write_text("int _text(int x) { return x; }\nint work(int x) { return x; }\n")
    flags = ["-g", "-nostdlib", "-static", "-Wl,-e,work", f"-Wl,-Ttext={KERNEL_START:#x}"]
    image = build(tmp_path / "vmlinux", tmp_path / "k.c", *flags)
    (tmp_path / "kallsyms").write_text(run("nm", "-n", image))
    symbols = {line.split()[2]: int(line.split()[0], 16) for line in run("nm", image).splitlines()}
    recording = Recording()
    recording.kernel_mmap(KERNEL_START, build_id=run("readelf", "-n", image).split()[-1])
    recording.sample(symbols["work"] + 4)
    database = convert(recording.write(tmp_path / "perf.data"))
    assert follow(database, "--kallsyms", tmp_path / "kallsyms") == ("work", None)
    assert follow(database, "--vmlinux", image) == ("work", 2)


def test_a_missing_module(tmp_path):
    recording = Recording()
    recording.kernel_mmap(MODULE_START, 0x1000, "[net]")
    recording.sample(MODULE_START + 4)
    (tmp_path / "kallsyms").write_text(f"{MODULE_START:x} t work\t[net]\n")
    database = convert(recording.write(tmp_path / "perf.data"))
    assert follow(database, "--kallsyms", tmp_path / "kallsyms") == ("work", None)


def test_the_remedy_for_lines_is_not_given_for_names(library, tmp_path):
    run("strip", "--strip-debug", library.path)
    recording = Recording()
    recording.event("cpu-clock")
    library.map(recording, BASE)
    recording.sample(BASE + 8)
    summary = perf2db(recording.write(tmp_path / "perf.data"), "-o", tmp_path / "perf.db").stderr
    assert summary.rstrip().endswith("its symbols do not cover these addresses")
