"""`perf2db symbolize` and --strict."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support.known_code import Library
from support.perf_writer import BASIC, CALLCHAIN, KERNEL_START, USER_CONTEXT, Recording
from support.product import convert, perf2db
from support.programs import build, record, run

BASE, OTHER_BASE = 0x7F0000000000, 0x7F1000000000


def contents(db):
    """Every row but the profile's own. Sound for databases with one profile."""
    tables = db.column(
        "select name from sqlite_schema where type = 'table'"
        " and name not in ('profiles', 'id_ranges')"
        " and name not like 'sqlite%'"
    )
    return {table: db.rows(f"select * from {table}") for table in tables}


@pytest.fixture
def data(tmp_path):
    """Three samples in two libraries, which then move to the folders `one` and `two`."""
    one = Library(tmp_path / "one.so", "alpha", "beta")
    two = Library(tmp_path / "two.so", "gamma")
    recording = Recording()
    recording.event("cpu-clock", BASIC | CALLCHAIN)
    one.map(recording, BASE)
    two.map(recording, OTHER_BASE)
    alpha, beta, gamma = one.at(BASE, "alpha"), one.at(BASE, "beta"), two.at(OTHER_BASE, "gamma")
    for chain in ([alpha, beta], [gamma, beta], [beta]):
        recording.sample(callchain=[USER_CONTEXT, *chain])
    for library in (one, two):
        (tmp_path / library.path.stem).mkdir()
        library.path.rename(tmp_path / library.path.stem / "any name")
    return recording.write(tmp_path / "perf.data")


@pytest.mark.parametrize("options", [[], ["--no-inline"]])
def test_it_leaves_what_a_fresh_import_gives(tmp_path, private_home, options):
    program = build(
        tmp_path / "split_work", "split_work.c", "-O1", "-g", "-pthread", "-fno-omit-frame-pointer"
    )
    data = record(tmp_path / "perf.data", "-g", program)
    shutil.rmtree(private_home / ".debug")
    (tmp_path / "debug").mkdir()
    program.rename(tmp_path / "debug/program")
    late, fresh = convert(data, *options), convert(
        data, *options, "--debug-dir", tmp_path / "debug"
    )
    assert "heavy" not in late.column("select function from function_costs")
    data.unlink()
    perf2db("symbolize", late, "--debug-dir", tmp_path / "debug")
    assert "heavy" in late.column("select function from function_costs")
    assert contents(late) == contents(fresh)


def test_no_frame_gets_worse(data, tmp_path):
    db = convert(data, "--debug-dir", tmp_path / "one")
    assert db.stacks() == [["alpha", "beta"], [None, "beta"], ["beta"]]
    run("strip", "--strip-debug", tmp_path / "one/any name")
    perf2db("symbolize", db, "--debug-dir", tmp_path / "one", "--debug-dir", tmp_path / "two")
    assert db.stacks() == [["alpha", "beta"], ["gamma", "beta"], ["beta"]]
    assert db.stacks("line") == [[1, 2], [1, 2], [2]]
    before = contents(db)
    perf2db("symbolize", db)
    assert contents(db) == before
    assert "unresolved_samples" not in db.diagnostics()
    assert db.column("select problem from dsos") == [None, None]


def test_one_profile_among_several(data, tmp_path):
    db = convert(data)
    for limit in (1, 2):
        convert(data, "--max-stack", limit, target=db.path)
    perf2db("symbolize", db, "--profile", 2, "--debug-dir", tmp_path / "one")
    named = (
        "select profile_id, function, total_samples from function_costs where function is not null"
    )
    assert sorted(db.rows(named)) == [(2, "alpha", 1), (2, "beta", 1)]
    perf2db("symbolize", db, "--debug-dir", tmp_path / "two")
    assert db.column(
        "select profile_id from function_costs where function = 'gamma' order by 1"
    ) == [1, 2, 3]
    assert db.rows("pragma foreign_key_check") == []
    assert "9" in perf2db("symbolize", db, "--profile", 9, status=1).stderr


def test_it_says_that_short_stacks_stay_short(tmp_path, private_home):
    program = build(tmp_path / "split_work", "split_work.c", "-O1", "-g", "-pthread")
    data = record(tmp_path / "perf.data", "--call-graph dwarf -F 500", program)
    shutil.rmtree(private_home / ".debug")
    (tmp_path / "debug").mkdir()
    program.rename(tmp_path / "debug/program")
    assert (
        "stay short"
        in perf2db("symbolize", convert(data), "--debug-dir", tmp_path / "debug").stderr
    )


def test_a_profile_with_deleted_rows_is_refused_unchanged(data, tmp_path):
    db = convert(data)
    with closing(sqlite3.connect(db.path)) as connection, connection:
        connection.execute("delete from locations where id = 1")
    before = contents(db)
    assert "--replace" in perf2db("symbolize", db, "--debug-dir", tmp_path / "one", status=1).stderr
    assert contents(db) == before


def test_strict_counts_unresolved_samples(data, tmp_path):
    options = [data, "--debug-dir", tmp_path / "one", "-o", tmp_path / "perf.db", "--strict"]
    message = perf2db(*options, "33", status=1).stderr
    assert "33.3%" in message and "two.so" in message
    assert not (tmp_path / "perf.db").exists()
    assert perf2db(*options, "34%").stdout == "1\n"
    perf2db(*options, "33", status=1)  # also when the recording is stored already


def test_strict_counts_lost_samples_once(tmp_path):
    library = Library(tmp_path / "one.so", "alpha")
    recording = Recording()
    library.map(recording, BASE)
    for _ in range(9):
        recording.sample(library.at(BASE, "alpha"))
    recording.lost(1)
    recording.lost_samples(1, time=0)
    data = recording.write(tmp_path / "perf.data")
    perf2db(data, "--strict", "9.9", "-o", tmp_path / "perf.db", status=1)
    perf2db(data, "--strict", "10", "-o", tmp_path / "perf.db")


def test_it_finds_a_binary_whose_path_is_not_utf8(tmp_path):
    library = Library(tmp_path / "one.so", "alpha")
    path = bytes(tmp_path) + b"/caf\xe9\\x2d.so"
    recording = Recording()
    recording.mmap(BASE, 0x4000, path, build_id=library.build_id)
    recording.sample(library.at(BASE, "alpha"))
    data = recording.write(tmp_path / "perf.data")
    late = convert(data)
    assert late.stacks() == [[None]]
    shutil.move(library.path, path)
    perf2db("symbolize", late)
    assert late.stacks() == [["alpha"]] and contents(late) == contents(convert(data))


def test_kernel_module_perf_map_and_debug_file_come_out_as_in_a_fresh_import(tmp_path):
    module, late = 0xFFFFFFFFC0000000, tmp_path / "late"
    late.mkdir()
    library = Library(tmp_path / "one.so", "alpha")
    run("objcopy", "--only-keep-debug", library.path, late / "one.debug")
    library.path.unlink()
    (late / "perf-100.map").write_text("10000 100 compiled\n")
    (late / "kallsyms").write_text(
        f"{KERNEL_START:x} T _text\n{KERNEL_START + 64:x} T core\n{module:x} t driver\t[disk]\n"
    )
    recording = Recording()
    recording.kernel_mmap()
    recording.kernel_mmap(module, 0x1000, "/lib/modules/6.1.0-test/disk.ko")
    recording.mmap(0x10000, 0x1000, "//anon")
    recording.mmap(BASE + 0x1000, 0x1000, library.path, 0x1000, build_id=library.build_id)
    for address in (KERNEL_START + 70, module + 4, 0x10004, library.at(BASE, "alpha")):
        recording.sample(address)
    data = recording.write(tmp_path / "perf.data")
    options = "--debug-dir", late, "--kallsyms", late / "kallsyms"
    db = convert(data)
    assert db.stacks() == [[None]] * 4
    perf2db("symbolize", db, *options)
    assert db.stacks() == [["core"], ["driver"], ["compiled"], ["alpha"]]
    assert contents(db) == contents(convert(data, *options))
