"""Several inputs in one run, and what the import command refuses."""

import os

import pytest
from support.perf_writer import Recording
from support.product import Database, convert, perf2db


def write(path, sample_count, **form):
    recording = Recording()
    for _ in range(sample_count):
        recording.sample(pid=sample_count)
    return recording.write(path, **form)


@pytest.fixture
def db(tmp_path):
    return Database(tmp_path / "perf.db")


@pytest.mark.parametrize("jobs", [1, 4])
def test_ids_follow_the_order_of_the_inputs(tmp_path, target, jobs):
    db, sizes = target, [90000, 1, 20000, 2, 3, 10000]
    paths = [write(tmp_path / f"{size}.data", size) for size in sizes]
    done = perf2db(*paths, "--jobs", jobs, "-o", db, "--label", "run=a=b")
    assert done.stdout.split() == ["1", "2", "3", "4", "5", "6"]
    query = "select profile, count(*), min(pid), max(pid) from sample_details"
    query += " group by profile_id, profile order by profile_id"
    assert db.rows(query) == [(f"{size}.data", size, size, size) for size in sizes]
    assert db.rows("select key, value from labels") == [("run", "a=b")] * 6


def test_a_folder_means_the_recordings_in_it(tmp_path, db):
    folder = tmp_path / "series"
    folder.mkdir()
    for size, name in enumerate(("perf.data.10", "perf.data.9", "no extension"), 1):
        write(folder / name, size)
    (folder / "notes.txt").write_text("not a recording")
    os.mkfifo(folder / "pipe.data")
    assert "left out 2" in perf2db(f"{folder}/", "-o", db).stderr
    assert db.column("select name from profiles order by id") == [
        "no extension",
        "perf.data.9",
        "perf.data.10",
    ]


def test_a_bad_file_is_reported_and_the_rest_load(tmp_path, db):
    good, cut = write(tmp_path / "good.data", 3), write(tmp_path / "cut.data", 5, finished=False)
    (tmp_path / "empty.data").touch()
    assert perf2db(good, cut, "-o", db, status=3).stdout.split() == ["1", "2"]
    done = perf2db(tmp_path, "-o", tmp_path / "other.db", status=1)
    assert done.stdout.split() == ["1", "2"] and "empty.data" in done.stderr


def test_one_recording_twice_in_a_batch_is_stored_once(tmp_path, db):
    data = write(tmp_path / "perf.data", 20000)
    assert perf2db(data, data, data, "--jobs", 3, "-o", db).stdout.split() == ["1", "1", "1"]
    assert db.value("select count(*) from samples") == 20000


def test_several_targets_share_the_profiles_and_duplicates_meet(tmp_path):
    paths = [write(tmp_path / f"{size}.data", size) for size in range(1, 13)]
    shards = [Database(tmp_path / name) for name in ("a.db", "b.db")]
    whole = Database(tmp_path / "whole.db")
    perf2db(*paths, "-o", whole)
    for inputs in (paths, [whole]):
        perf2db(*inputs, "-o", shards[0], "-o", shards[1])
    sizes = [shard.column("select sample_count from profiles") for shard in shards]
    assert all(sizes) and sorted(sizes[0] + sizes[1]) == list(range(1, 13))


@pytest.mark.parametrize(
    "modes, expected", [([0o600], 0o600), ([0o644], 0o644), ([0o644, 0o640], 0o640)]
)
def test_a_new_database_is_no_more_readable_than_its_inputs(tmp_path, db, modes, expected):
    paths = [write(tmp_path / f"{n}.data", n + 1) for n in range(len(modes))]
    for path, mode in zip(paths, modes):
        path.chmod(mode)
    perf2db(*paths, "-o", db, umask=0o022)
    assert db.path.stat().st_mode & 0o777 == expected


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["missing.data"], "missing.data: cannot open: No such file"),
        (["empty folder"], "holds no perf recording"),
        (["perf.data", "-o", "./perf.data"], "both input and target"),
        (["old.db", "-o", "perf.data"], "a perf recording, not a database"),
        (["perf.data", "-o", "notes.txt"], "notes.txt"),
        (["perf.data", "-o", "no/such/folder/x.db"], "no/such/folder"),
        (["old.db", "--pid", "1"], "--pid 1 cannot apply"),
    ],
)
def test_wrong_input_gets_one_line_and_changes_nothing(tmp_path, arguments, cause):
    convert(write(tmp_path / "perf.data", 1), target=tmp_path / "old.db")
    (tmp_path / "notes.txt").write_text("keep me")
    (tmp_path / "empty folder").mkdir()

    def files():
        return {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    before = files()
    done = perf2db(*arguments, cwd=tmp_path, status=1)
    assert cause in done.stderr and done.stderr.count("\n") == 1
    assert files() == before and not done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["--no-such-option=secret"],
        ["-o"],
        ["--jobs", "0"],
        ["--label", "x"],
        ["--strict", "101"],
        ["--debug-dir", "/no/such"],
        ["postgresql://me:secret@localhost/db"],
        ["symbolize"],
    ],
)
def test_wrong_usage(tmp_path, arguments):
    done = perf2db(*arguments, cwd=tmp_path, status=2)
    assert "--help" in done.stderr and "secret" not in done.stderr


def test_control_characters_do_not_reach_the_terminal(tmp_path, db):
    recording = Recording()
    recording.mmap(0x1000, 0x1000, "/no/\x1b]0;title\x07")
    recording.sample(0x1000)
    message = perf2db(recording.write(tmp_path / "perf.data"), "-o", db).stderr
    assert "\\x1b]0;title\\x07" in message and "\x1b" not in message


def test_help_and_version():
    assert perf2db("--version").stdout.startswith("perf2db 2.")
    assert "flamegraph" in perf2db("--help").stdout
    assert "--debug-dir" in perf2db("symbolize", "--help").stdout


@pytest.mark.parametrize(
    "word, meant",
    [("lsit", "list"), ("symbolise", "symbolize"), ("qury", "query"), ("labels", "label")],
)
def test_a_mistyped_command_imports_nothing(tmp_path, word, meant):
    convert(write(tmp_path / "data", 1), target=tmp_path / "old.db")
    assert f"did you mean '{meant}'" in perf2db(word, "old.db", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "perf.db").exists()
    write(tmp_path / word, 1)
    assert perf2db(word, cwd=tmp_path).stdout == "1\n"


@pytest.mark.parametrize("mode, is_told", [(0o644, True), (0o600, False)])
def test_a_database_more_readable_than_its_new_input_is_pointed_out(tmp_path, db, mode, is_told):
    convert(write(tmp_path / "old.data", 1), target=db).path.chmod(mode)
    write(tmp_path / "new.data", 2).chmod(0o600)
    assert ("read by all users" in perf2db(tmp_path / "new.data", "-o", db).stderr) == is_told


@pytest.mark.parametrize("words", [["show", "old.db"], ["ls", "postgresql:///x"], ["help"]])
def test_an_unknown_command_points_to_the_help(tmp_path, words):
    convert(write(tmp_path / "data", 1), target=tmp_path / "old.db")
    assert "--help lists the commands" in perf2db(*words, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "perf.db").exists()


def test_more_profiles_bring_the_indexes_that_tell_them_apart(tmp_path, target):
    is_sqlite = type(target) is Database
    names = "select name from sqlite_schema" if is_sqlite else "select relname from pg_class"
    *earlier, last = (write(tmp_path / f"{n}.data", n + 1) for n in range(10 if is_sqlite else 2))
    perf2db(*earlier, "-o", target)
    assert "samples_by_profile" not in target.column(names)
    convert(last, target=target)
    assert "samples_by_profile" in target.column(names)
