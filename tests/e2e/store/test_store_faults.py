"""The database survives kills, full disks, failed allocations, lost servers and rivals."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from support.contents import contents
from support.faults import SMALL_COUNT, finish, first_call, make_kit, paused, spread, start, trace
from support.perf_writer import BASIC, CALLCHAIN, USER_CONTEXT, Recording
from support.postgres import PostgresDatabase, Server
from support.product import Database, convert, perf2db


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    return make_kit(tmp_path_factory.mktemp("faults"))


class Scene:
    """A command, and a way back to the database that it starts from."""

    def __init__(self, kit, target, name):
        self.target, self.earlier = target, None
        if name != "create":
            self.earlier = convert(kit / "0.data", kit / "1.data", "--label", "a=b")
        self.arguments = {
            "create": [kit / "large.data", "-o", target],
            "append": [kit / "large.data", "-o", target],
            "replace": [kit / "1.data", "--replace", "--debug-dir", kit / "debug", "-o", target],
            "symbolize": ["symbolize", target, "--profile=1", "--debug-dir", kit / "debug"],
            "delete": ["delete", target, "--label", "a=b"],
        }[name]

    def reset(self):
        if isinstance(self.target, PostgresDatabase):
            self.target.run("drop schema public cascade; create schema public")
            if self.earlier:
                perf2db(self.earlier, "-o", self.target)
            return
        for path in self.target.path.parent.iterdir():
            path.unlink()
        if self.earlier:
            shutil.copy(self.earlier.path, self.target.path)


def assert_one_plain_file(database):
    """Bytes 18 and 19 are 2 in WAL mode, in which a file cannot be opened in a read-only folder."""
    assert list(database.path.parent.iterdir()) == [database.path]
    assert database.path.read_bytes()[18:20] == b"\1\1"


SCENES = ["create", "append", "replace", "symbolize", "delete"]
CASES = [("sqlite", scene, fault) for scene in SCENES for fault in ("kill", "full")]
CASES += [("sqlite", scene, "memory") for scene in ("create", "append", "delete")]
CASES += [("sqlite", scene, "interrupt") for scene in ("create", "append")]
CASES += [("postgres", scene, "kill") for scene in ("create", "symbolize", "delete")]
CASES += [("postgres", "append", "drop"), ("postgres", "replace", "memory")]


@pytest.mark.parametrize("target, name, fault", CASES, indirect=["target"])
def test_a_fault_leaves_the_state_before_or_after(kit, target, name, fault):
    is_file = not isinstance(target, PostgresDatabase)
    scene = Scene(kit, target, name)
    scene.reset()
    before = contents(target)
    _, count = trace(kit, scene.arguments, fault)
    after, undone_count = contents(target), 0
    assert after != before
    for point in spread(count):
        scene.reset()
        status, _, messages = finish(start(kit, scene.arguments, fault, point))
        where = f"at {point} of {count}: {messages}"
        assert status in (0, {"kill": -9, "interrupt": -2}.get(fault, 1)), where
        assert status != 1 or messages, where
        found = contents(target)
        assert found == after or (found == before and status != 0), where
        undone_count += found == before
        if is_file and name == "create" and found == before:
            assert not list(target.path.parent.iterdir()), where
        if found == before:
            perf2db(*scene.arguments)
            assert contents(target) == after, where
            if is_file:
                assert_one_plain_file(target)
    assert undone_count


@pytest.mark.parametrize("has_reader", [False, True])
def test_all_that_was_written_is_synced_before_exit(kit, tmp_path, has_reader):
    database = Database(tmp_path / "perf.db")

    def assert_synced(calls, path):
        own = [call for call, inode in calls if int(inode) == path.stat().st_ino]
        assert own[-1] == "sync" and (path.is_dir() or "write" in own)

    calls, _ = trace(kit, [kit / "0.data", "-o", database])
    assert_synced(calls[: first_call(calls, "link")], database.path)
    assert_synced(calls[first_call(calls, "link") :], tmp_path)
    with closing(sqlite3.connect(database.path)) as reader:
        if has_reader:  # whose snapshot keeps the new rows in the log
            reader.executescript("pragma journal_mode = wal; begin; select * from profiles")
        calls, _ = trace(kit, [kit / "1.data", kit / "2.data", "-o", database])
        assert_synced(calls, tmp_path / ("perf.db-wal" if has_reader else "perf.db"))


def test_the_log_of_a_deleted_database_does_not_reach_a_new_one(kit, tmp_path):
    database = convert(kit / "0.data", target=tmp_path / "perf.db")
    with closing(sqlite3.connect(database.path)) as writer:
        writer.executescript("pragma journal_mode = wal; delete from samples")
        stale = (tmp_path / "perf.db-wal").read_bytes()
    database.path.unlink()
    (tmp_path / "perf.db-wal").write_bytes(stale)
    assert contents(convert(kit / "1.data", target=database)) == contents(convert(kit / "1.data"))


def test_the_server_stops_in_mid_copy(kit):
    with Server() as server:
        database, rehearsal = server.new_database(), server.new_database()
        for each in (database, rehearsal):
            perf2db(kit / "0.data", "-o", each)
        before = contents(database)
        calls, _ = trace(kit, [kit / "large.data", "-o", rehearsal])
        arguments = [kit / "large.data", "-o", database]
        with paused(kit, arguments, first_call(calls, "copy") + 5) as loader:
            server.stop()
        status, output, messages = finish(loader)
        assert (status, output) == (1, "") and "postgresql://" in messages
        server.start()
        assert contents(database) == before
        perf2db(*arguments)
        assert contents(database) == contents(rehearsal)


def test_an_error_of_the_server_in_mid_copy_leaves_nothing(kit, postgres):
    """A trigger stands in for the server's full disk."""
    before = contents(convert(kit / "0.data", target=postgres))
    postgres.run(
        "create function fail() returns trigger language plpgsql as"
        " 'begin raise disk_full using message = ''No space left''; end';"
        "create trigger disk before insert on samples for each row when (new.id = 3000)"
        " execute function fail()"
    )
    done = perf2db(kit / "large.data", kit / "1.data", "--jobs=1", "-o", postgres, status=1)
    assert "large.data" in done.stderr and "No space left" in done.stderr
    assert contents(postgres) == before + contents(convert(kit / "1.data"))


def test_readers_go_on_and_see_whole_profiles_while_a_loader_writes(kit, target):
    scene = Scene(kit, target, "append")
    scene.reset()
    calls, _ = trace(kit, scene.arguments)
    scene.reset()
    before = contents(target)
    is_file = not isinstance(target, PostgresDatabase)
    with paused(kit, scene.arguments, 20 if is_file else first_call(calls, "copy") + 5) as loader:
        assert contents(target) == before
        assert "large.data" not in perf2db("list", target).stdout
        second = start(kit, [kit / "2.data", "-o", target])
        if is_file:
            assert "waiting" in second.stderr.readline()
        else:
            second.wait(60)
    assert finish(loader)[0] == finish(second)[0] == 0
    assert len(contents(target)) == 4


@pytest.mark.parametrize("rival, profile_count", [("1.data", 2), ("0.data", 1)])
def test_a_new_file_never_overwrites_a_rivals(kit, tmp_path, rival, profile_count):
    (tmp_path / "target").mkdir()
    database = Database(tmp_path / "target/perf.db")
    with paused(kit, [kit / "0.data", "-o", database, "--label", "a=b"], 1) as loader:
        perf2db(kit / rival, "-o", database)
    assert finish(loader)[:2] == (0, f"{profile_count}\n")
    assert contents(database)[-1] == contents(convert(kit / "0.data", "--label", "a=b"))[0]
    assert len(contents(database)) == profile_count
    assert_one_plain_file(database)


def test_racing_loaders_store_each_recording_once(kit, target):
    inputs = [kit / "large.data", *(kit / f"{seed}.data" for seed in range(SMALL_COUNT))]
    loaders = [
        start(kit, [*inputs[n:], *inputs[:n], "-o", target, "--label", f"loader{n}=x"])
        for n in (0, 1, 2, 4, 6)
    ]
    results = [finish(loader) for loader in loaders]
    assert [status for status, _, _ in results] == [0] * 5, results
    if not isinstance(target, PostgresDatabase):
        assert_one_plain_file(target)
    ids = sorted(target.column("select id from profiles"))
    assert all(sorted(map(int, output.split())) == ids for _, output, _ in results)
    alone = convert(*inputs, *(f"--label=loader{n}=x" for n in (0, 1, 2, 4, 6)))
    by_fingerprint = {"key": lambda profile: profile["profiles"]}
    assert sorted(contents(target), **by_fingerprint) == sorted(contents(alone), **by_fingerprint)


@pytest.mark.parametrize("options", [[], ["--replace"], ["--strict=99"]], ids=str)
def test_racing_batches_with_bad_files_fill_their_shards_once(kit, target, tmp_path, options):
    """Each loader starts elsewhere in the list, so they take the shards in different orders."""
    (tmp_path / "bad.data").write_text("no recording")
    (tmp_path / "cut.data").write_bytes((kit / "large.data").read_bytes()[:200_000])
    whole = [kit / "large.data", *(kit / f"{seed}.data" for seed in range(SMALL_COUNT))]
    inputs = [*whole, tmp_path / "bad.data", tmp_path / "cut.data", kit / "0.data"]
    other = Database(tmp_path / "other.db")
    options = [*options, "--jobs=4", "--debug-dir", kit / "debug", "-o", target, "-o", other]
    loaders = [start(kit, [*inputs[n:], *inputs[:n], *options]) for n in (0, 3, 8)]
    stored = len(inputs) - 1 - ("--strict=99" in options)
    for status, output, messages in map(finish, loaders):
        assert (status, len(output.split())) == (1, stored), messages
    counts = [
        x for shard in (target, other) for x in shard.column("select sample_count from profiles")
    ]
    assert sorted(counts) == [70] * SMALL_COUNT + [6030]
    assert len(contents(target) + contents(other)) == len(whole)


def test_a_printed_id_outlives_a_kill_and_the_log_is_as_private_as_the_file(kit, tmp_path):
    """The batch stands still at its last input, a FIFO that nobody writes to."""
    database = convert(kit / "0.data")
    database.path.chmod(0o600)
    os.mkfifo(tmp_path / "fifo")
    loader = start(kit, [kit / "1.data", tmp_path / "fifo", "--jobs=1", "-o", database])
    printed = loader.stdout.readline()
    loader.kill()
    assert (printed, finish(loader)[0]) == ("2\n", -signal.SIGKILL)
    files = database.path.parent.glob(f"{database.path.name}*")
    assert [path.stat().st_mode & 0o777 for path in files] == [0o600] * 3
    assert len(contents(database)) == 2


def batch_behind_a_lock(kit, database, inputs, *fault):
    """Another writer holds the first input back, so all are converted and can share a commit."""
    with closing(sqlite3.connect(database.path, isolation_level=None)) as writer:
        writer.execute("begin immediate")
        loader = start(kit, [*inputs, f"--jobs={len(inputs)}", "-o", database], *fault)
        assert "wait" in loader.stderr.readline().lower()
    return finish(loader)


def test_inputs_that_share_a_commit_end_as_they_would_alone(kit, tmp_path):
    """Among them are a duplicate, and a cut recording that a later input replaces."""
    (tmp_path / "cut.data").write_bytes((kit / "large.data").read_bytes()[:100_000])
    inputs = [kit / "1.data", tmp_path / "cut.data", kit / "1.data", kit / "large.data"]
    inputs += [kit / "2.data"]
    together, apart = convert(kit / "0.data"), convert(kit / "0.data")
    printed = "".join(perf2db(path, "-o", apart, status=None).stdout for path in inputs)
    assert batch_behind_a_lock(kit, together, inputs)[:2] == (3, printed)
    assert contents(together) == contents(apart)


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_fault_in_a_shared_commit_prints_no_id_that_is_not_stored(kit, fault):
    inputs = [kit / "1.data", kit / "2.data", kit / "large.data", kit / "3.data"]
    wholes = contents(convert(kit / "0.data", *inputs))
    _, count = trace(kit, [*inputs, "-o", convert(kit / "0.data")])
    for point in spread(count):
        database = convert(kit / "0.data")
        status, output, messages = batch_behind_a_lock(kit, database, inputs, fault, point)
        where = f"at {point} of {count}: {messages}"
        stored = contents(database)
        assert all(profile in wholes for profile in stored), where
        assert set(map(int, output.split())) <= set(database.column("select id from profiles"))
        assert status != 0 or stored == wholes, where
        assert status != 1 or messages, where
        perf2db(*inputs, "-o", database)
        assert len(contents(database)) == len(wholes), where


def test_two_files_are_copied_into_each_other_at_once(kit):
    """A reader of both holds the loaders back until each has come to its first write."""
    one, other = convert(kit / "0.data"), convert(kit / "1.data")
    with closing(sqlite3.connect(one.path, isolation_level=None)) as reader:
        reader.execute("attach ? as other", [str(other)])
        reader.executescript("begin; select * from main.profiles, other.profiles")
        loaders = [start(kit, [a, "-o", b]) for a, b in ((one, other), (other, one))]
        for loader in loaders:
            assert "wait" in loader.stderr.readline().lower()
    assert [finish(loader)[0] for loader in loaders] == [0, 0]
    assert len(contents(one)) == len(contents(other)) == 2


def test_rows_wait_in_an_unnamed_file_when_memory_is_not_enough(kit, tmp_path):
    recording = Recording()
    recording.event("cpu-clock", BASIC | CALLCHAIN)
    paths = [f"/{number:03}" + "x" * 4000 for number in range(3000)]
    for number, path in enumerate(paths, 1):
        recording.mmap(number << 12, 0x1000, path)
        recording.sample(callchain=[USER_CONTEXT, number << 12])
    data = recording.to_bytes(pipe=True)
    (tmp_path / "spool").mkdir()

    def load(folder, status):
        options = {"input": data, "text": False, "env": os.environ | {"TMPDIR": str(folder)}}
        return perf2db("-", "-o", tmp_path / "perf.db", status=status, **options).stderr

    assert b"TMPDIR" in load(tmp_path / "missing", 1) and not (tmp_path / "perf.db").exists()
    load(tmp_path / "spool", 0)
    assert Database(tmp_path / "perf.db").column("select path from dsos order by id") == paths
    assert not list((tmp_path / "spool").iterdir())
