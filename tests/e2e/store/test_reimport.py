"""Importing a recording again loses nothing that is stored, and stores nothing twice."""

import shutil

import pytest
from support.contents import contents
from support.perf_writer import Recording
from support.product import ROOT, Database, convert, perf2db
from support.programs import run
from support.released_database import restore_release
from support.varied import varied, varied_library


@pytest.fixture
def library(tmp_path):
    return varied_library(tmp_path)


@pytest.fixture
def data(tmp_path, library):
    return varied(1, library).write(tmp_path / "perf.data")


def labels(database):
    return dict(database.rows("select key, value from labels"))


@pytest.mark.parametrize("through_a_copy", [False, True])
def test_replace_keeps_the_names_of_a_binary_that_has_gone(target, data, library, through_a_copy):
    before = contents(convert(data, target=target))
    (data.parent / "kept").mkdir()
    library.path.rename(data.parent / "kept/library")
    again = convert(data) if through_a_copy else data
    message = perf2db(again, "--replace", "-o", target, status=1).stderr
    assert f"has names for {library.path}" in message and contents(target) == before
    perf2db(data, "--replace", "--debug-dir", data.parent / "kept", "-o", target)
    (profile_id,) = target.column("select id from profiles")
    assert profile_id != 1 and "alpha" in target.column("select name from functions")


def test_replace_keeps_the_lines_of_a_binary_that_was_stripped(target, tmp_path):
    shutil.copy(ROOT / "examples/demo/puzzles", tmp_path)
    arguments = [ROOT / "examples/demo/puzzles.data", "--debug-dir", tmp_path, "-o", target]
    perf2db(*arguments)
    run("strip", "--strip-debug", tmp_path / "puzzles")
    assert "has lines for" in perf2db(*arguments, "--replace", status=1).stderr
    assert target.value("select count(line) from frames")


def test_replace_keeps_a_chosen_name(target, data):
    def name_after(*arguments):
        perf2db(*arguments, "--replace", "-o", target)
        return target.value("select name from profiles")

    assert name_after(data) == "perf.data"
    data = data.rename(data.with_name("moved.data"))
    assert name_after(data) == "moved.data"
    assert name_after(data, "--name=checkout") == "checkout"
    assert name_after(data) == name_after(convert(data)) == "checkout"
    assert name_after(data, "--name=moved.data") == "moved.data"


def test_a_duplicate_does_not_change_a_label(target, data):
    perf2db(data, "-l", "commit=a", "-o", target)
    message = perf2db(data, "-l", "commit=b", "-o", target).stderr
    assert "commit=a, and not commit=b" in message and "nothing was added" in message
    assert "commit=b" in perf2db(convert(data, "-l", "commit=b"), "-qo", target).stderr
    assert "nothing was added" in perf2db(data, "-l", "commit=a", "-o", target).stderr
    assert "only labels were added" in perf2db(data, "-l", "os=x", "-o", target).stderr
    assert labels(target) == {"commit": "a", "os": "x"}
    assert "not commit=a" in perf2db(data, "-l", "commit=b", "--replace", "-o", target).stderr
    assert labels(target) == {"commit": "b", "os": "x"}


@pytest.mark.parametrize("form", ["k=a b\r", " k = a b\t\n", "\ufeffk=a b\u00a0"])
def test_blanks_around_a_label_are_no_part_of_it(target, data, form):
    perf2db(data, "-l", form, "-o", target)
    assert labels(target) == {"k": "a b"}
    assert perf2db("delete", target, "-l", "k=a").stdout == ""
    assert perf2db("delete", target, "-l", form).stdout == "1\n"


def test_a_label_that_was_stored_with_a_carriage_return_is_found(target):
    assert labels(restore_release(target))["commit"] == "abc\r"
    assert "alpha" in perf2db("query", target, "top-functions", "-l", "commit=abc").stdout
    assert perf2db("delete", target, "-l", "commit=abc").stdout == "3\n"


@pytest.mark.parametrize("again", ["files", "replace", "copy"])
def test_a_new_shard_gets_no_recording_that_another_has(target, tmp_path, library, again):
    inputs = [varied(seed, library, 5).write(tmp_path / f"{seed}.data") for seed in range(12)]
    added = Database(tmp_path / "added.db")
    perf2db(*inputs[:6], "-o", target)
    inputs = [convert(*inputs)] if again == "copy" else inputs
    perf2db(*inputs, *["--replace"] * (again == "replace"), "-o", added, "-o", target)
    shards = [target, added] if added.path.exists() else [target]
    names = [name for shard in shards for name in shard.column("select name from profiles")]
    assert sorted(names) == sorted(f"{seed}.data" for seed in range(12))


def starting(name):
    recording = Recording()
    for tid in range(100, 106):
        recording.comm(name, tid=tid)
    return recording


def test_a_recording_cut_before_its_first_sample_is_not_stored(target, tmp_path):
    recording = starting("program")
    recording.sample()
    data = tmp_path / "perf.data"
    data.write_bytes(recording.to_bytes(pipe=True)[:-20])
    message = perf2db(data, "-o", target, status=1).stderr
    assert "before its first sample" in message and not contents(target)


def test_a_recording_replaces_the_stub_of_its_beginning(target, tmp_path):
    for name in ("program", "other"):
        perf2db(starting(name).write(tmp_path / name, pipe=True), "-l", f"of={name}", "-o", target)
    recording = starting("program")
    recording.sample()
    perf2db(recording.write(tmp_path / "whole.data", pipe=True), "-o", target)
    stored = "select sample_count, value from profiles join labels on profile_id = id order by id"
    assert target.rows(stored) == [(0, "other"), (1, "program")]
