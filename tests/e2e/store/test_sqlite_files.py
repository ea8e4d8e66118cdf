"""SQLite files keep their locks, give up profiles on a full disk, and get truthful messages."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.contents import contents
from support.faults import finish, spread, start, trace
from support.perf_writer import Recording
from support.product import PERF2DB, Database, convert, perf2db
from support.programs import build, run
from support.released_database import format_version, restore_release, run_sql
from support.varied import varied, varied_library


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    library = varied_library(folder)
    varied(1, library).write(folder / "small.data")
    varied(2, library, 40_000).write(folder / "large.data")
    (folder / "debug").mkdir()
    library.path.rename(folder / "debug/library")
    build(folder / "inject.so", "inject_fault.c", "-shared", "-fPIC")
    return folder


@pytest.fixture
def disk(tmp_path):
    """A real file system of 10 MB."""
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=10m", "x", folder], check=False
    ).returncode:
        pytest.skip("needs the right to mount")
    yield folder
    run("umount", folder)


def leave_free(disk, size):
    (disk / "filler").write_bytes(b"")
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - size))


def can_write(path):
    """Asks in another process, since closing a file would drop this one's locks."""
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('begin immediate')"
    return not subprocess.run([sys.executable, "-c", script, path], capture_output=True).returncode


def test_opening_the_database_as_a_debug_file_keeps_its_locks(kit, tmp_path):
    """The walk of --debug-dir opens the database, a hard link to it, and its -shm file."""
    database = convert(kit / "small.data", target=tmp_path / "perf.db")
    os.link(database.path, tmp_path / "link")
    pristine = database.path.read_bytes()
    command = ["symbolize", database, "--debug-dir", tmp_path, "--debug-dir", kit / "debug"]
    calls, _ = trace(kit, command)
    # The commit writes the log last before that is synced and copied into the database.
    inode = str(database.path.stat().st_ino)
    copying = next(n for n in range(len(calls) // 3, len(calls)) if calls[n][1] == inode)
    last_write = max(n for n in range(copying) if "write" in calls[n][0]) + 1
    database.path.write_bytes(pristine)
    process = start(kit, command, "pause", last_write)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    was_open = can_write(database.path)
    process.send_signal(signal.SIGCONT)
    assert finish(process)[0] == 0 and not was_open
    assert "alpha" in database.column("select function from function_costs")


@pytest.mark.parametrize("version", [1, 2])
def test_delete_works_on_a_nearly_full_disk(kit, disk, version):
    database = restore_release(Database(disk / "perf.db"))
    if version == 2:
        perf2db(kit / "large.data", kit / "small.data", "-o", database)
    before = contents(database)
    doomed = 4 if version == 1 else 5
    leave_free(disk, 300_000)
    assert perf2db("delete", database, "--older-than", "1d", "--label", "no=such").stdout == ""
    assert perf2db("delete", database, "-p", doomed).stdout == f"{doomed}\n"
    assert contents(database, version) == before[: doomed - 1] + before[doomed:]
    assert sorted(path.name for path in disk.iterdir()) == ["filler", "perf.db"]


def test_delete_without_any_room_says_how_much_it_needs(kit, disk):
    database = convert(kit / "small.data", target=disk / "perf.db")
    before = contents(database)
    leave_free(disk, 40_000)
    assert "300 kB" in perf2db("delete", database, "-p1", status=1).stderr
    leave_free(disk, 300_000)
    assert contents(database) == before
    perf2db("delete", database, "-p1")


def test_a_killed_delete_on_a_full_disk_shows_all_of_a_profile_or_nothing(kit, disk):
    original = convert(kit / "large.data", kit / "small.data")
    database, command = Database(disk / "perf.db"), ["delete", disk / "perf.db", "-p1"]

    def reset():
        for path in disk.iterdir():
            path.unlink()
        shutil.copy(original.path, database.path)
        leave_free(disk, 300_000)

    def shown():
        views = "select count(*) from profiles", "select count(*) from sample_details"
        return [database.value(sql) for sql in views]

    reset()
    before, whole = shown(), contents(database)
    _, count = trace(kit, command, "kill")
    after, outcomes = shown(), []
    for point in spread(count):
        reset()
        finish(start(kit, command, "kill", point))
        outcomes.append(shown())
        assert outcomes[-1] in (before, after)
        perf2db("label", database, "-p2", "--name=small.data")
        assert contents(database) == (whole if outcomes[-1] == before else whole[1:])
    assert before in outcomes and after in outcomes


def test_an_import_that_fits_only_in_the_log_is_refused(kit, disk):
    size = convert(kit / "large.data").path.stat().st_size
    database = convert(kit / "small.data", target=disk / "perf.db")
    leave_free(disk, (size - database.path.stat().st_size) * 7 // 4)
    assert "the disk is full" in perf2db(kit / "large.data", "-o", database, status=1).stderr
    assert not (disk / "perf.db-wal").exists()
    perf2db("delete", database, "-p1")


def test_an_input_that_fills_the_disk_leaves_room_for_the_earlier_ones(kit, disk):
    database = convert(kit / "large.data", "--max-stack=1", target=disk / "perf.db")
    perf2db(kit / "small.data", "--max-stack=1", "-o", database)
    leave_free(disk, 2_000_000)
    inputs = [varied(3, varied_library(disk.parent), 3000).write(disk.parent / "3.data")]
    assert perf2db(*inputs, kit / "large.data", "-j1", "-o", database, status=1).stdout == "3\n"
    assert not (disk / "perf.db-wal").exists() and len(contents(database)) == 3


@pytest.mark.parametrize("work", ["query", "index", "pipe"])
def test_a_full_temporary_folder_is_not_blamed_on_the_database(kit, disk, work):
    database, options = convert(kit / "small.data"), {}
    rows = "with recursive n(i) as (select 1 union all select i + 1 from n limit 500000)"
    if work == "query":
        sql = f"{rows} select hex(zeroblob(100)) || i as text from n order by text"
        command = ["query", database, sql]
    elif work == "index":  # the tenth profile brings the indexes, whose rows SQLite sorts
        run_sql(database, "update sqlite_sequence set seq = 9")
        run_sql(database, f"insert into files {rows} select i + 100, 1, '' from n")
        command = [kit / "large.data", "-o", database]
    else:
        recording = Recording()
        event = recording.tracepoint("test:text", [("char text[4000]", 8, 4000, 0)])
        for _ in range(5000):
            recording.sample(event=event, raw=bytes(8) + b"x" * 4000)
        command = ["-", "-qo", database]
        options = {"input": recording.to_bytes(pipe=True).decode("latin-1"), "encoding": "latin-1"}
    leave_free(disk, 0)
    message = perf2db(*command, status=1, env=os.environ | {"TMPDIR": str(disk)}, **options).stderr
    assert f"{disk} (TMPDIR" in message and "database or disk" not in message
    assert work != "pipe" or str(database) not in message


@pytest.mark.parametrize("command", ["import", "list", "export", "flamegraph", "query"])
def test_a_full_standard_output_is_named(kit, command):
    database = convert(kit / "small.data")
    arguments = {
        "import": [kit / "small.data", "-o", database],
        "export": [database, "--format=pprof"],
        "flamegraph": [database, "-o-"],
        "query": [database, "select * from sample_details"],
    }
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [PERF2DB, command, *map(str, arguments.get(command, [database]))],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert done.returncode == 1 and "standard output: No space left on device" in done.stderr


@pytest.mark.parametrize("version", [1, 2])
def test_the_remedy_for_a_file_restored_from_a_dump_works(tmp_path, version):
    original = restore_release(Database(tmp_path / "original.db"))
    if version == 2:
        perf2db("upgrade", original)
    restored = Database(tmp_path / "restored.db")
    subprocess.run(
        ["sqlite3", restored.path],
        input=run("sqlite3", original.path, ".dump"),
        text=True,
        check=True,
    )
    run_sql(restored, re.search("PRAGMA .*;", perf2db("list", restored, status=1).stderr)[0])
    assert format_version(restored) == version
    perf2db("delete", restored, "-p1")
    perf2db("delete", original, "-p1")
    assert contents(restored) == contents(original)


def test_a_log_that_is_left_behind_is_named(kit):
    database = convert(kit / "small.data")
    log = Path(f"{database}-wal")
    with closing(sqlite3.connect(database.path)) as other:
        other.executescript("pragma journal_mode = wal; select * from profiles")
        assert str(log) in perf2db("label", database, "-p1", "a=b").stderr and log.exists()
    assert perf2db("label", database, "-p1", "a=c").stderr == "" and not log.exists()


def test_long_runs_of_alike_rows_keep_their_values_and_keys(tmp_path):
    """After some thousand rows, SQLite gets fixed columns and consecutive keys in other ways."""
    recording, expected = Recording(), []
    plain = recording.event("cpu-clock")
    probe = recording.tracepoint("test:count", [("int n", 8, 4, 1)])
    for n in range(15_000):
        is_probe, period = n < 9000 or n % 7 > 0, 5 if n < 12_000 else n
        raw = {"raw": bytes(8) + n.to_bytes(4, "little")} if is_probe else {}
        recording.sample(event=probe if is_probe else plain, period=period, **raw)
        expected.append((period, n if is_probe else None))
    database = convert(recording.write(tmp_path / "perf.data"))
    rows = (
        "select period, fields ->> 'n' from samples left join sample_tracepoints on sample_id = id"
    )
    assert database.rows(f"{rows} order by id") == expected
