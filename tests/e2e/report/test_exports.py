"""Folded stacks, pprof, and the care taken over output files."""

import os
import re
import resource
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.perf_writer import BASIC, CALLCHAIN
from support.product import perf2db
from support.programs import build, record, run
from support.toy_profiles import Library, Sample, add_up, folded, names_of, query, random_samples

NAMES = ["main", "parse", "emit", "hash"]


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", NAMES)


@pytest.fixture(scope="module")
def pprof(tmp_path_factory):
    sources = Path("/usr/share/gocode")
    if not (sources / "src/github.com/google/pprof").exists():
        pytest.skip("golang-github-google-pprof-dev is not installed")
    program = tmp_path_factory.mktemp("pprof") / "pprof"
    environment = {**os.environ, "GO111MODULE": "off", "GOPATH": str(sources)}
    run("go", "build", "-o", program, "github.com/google/pprof", env=environment)
    return program


def test_folded_is_weighted_by_period(target, library):
    first, second = random_samples(1, NAMES, 200), random_samples(2, NAMES, 200, tid=101)
    library.store(target, first + random_samples(3, NAMES, 300, event="page-faults"))
    library.store(target, second, threads={100: "toy", 101: "a;b\nc"})

    def expected(samples):
        return add_up(samples, lambda sample: [names_of(sample)])

    def with_lines(sample):
        return [tuple(f"{frame[0]} (toy.c:{library.line(frame)})" for frame in sample.stack)]

    assert folded(target) == expected(second)
    assert folded(target, "--profile", "all") == expected(first + second)
    assert folded(target, "--by", "line") == add_up(second, with_lines)
    assert folded(target, "--by-thread") == add_up(second, lambda s: [("a:b\\x0ac", *names_of(s))])
    assert folded(target, "-p", "all", "--where", "profile_id = 1 -- the first") == expected(first)
    kept = [s for s in first + second if s.period > 2500 or names_of(s)[-1] == "emit"]
    condition = "--where", "period > 2500 OR function = 'emit'"
    assert folded(target, "-p", "all", *condition) == expected(kept)
    assert folded(target, *condition) == expected(s for s in kept if s in second)
    for condition, message in (("tid = 5", "no sample meets"), ("colour = 1", "colour")):
        done = perf2db("export", target, "-f", "folded", "--where", condition, status=1)
        assert message in done.stderr


def test_pprof_shows_the_same_costs_lines_and_inlines(target, tmp_path, pprof):
    program = build(tmp_path / "work", "report_workload.c", "-O1", "-g", "-fno-omit-frame-pointer")
    perf2db(record(tmp_path / "perf.data", "-g", program), "-o", target)
    perf2db("export", target, "--format", "pprof", "-o", tmp_path / "cpu.pb.gz")
    program.unlink()

    def top(*options):
        text = run(pprof, "-top", "-unit=ns", "-nodefraction=0", *options, tmp_path / "cpu.pb.gz")
        assert "File: work" in text and "Type: cpu-clock" in text
        rows = re.findall(r"^ *(\d+)(?:ns)? +\S+ +\S+ +(\d+)ns +\S+  (.*)$", text, re.M)
        return {name: (int(flat), int(total)) for flat, total, name in rows}

    functions = top()
    for row in query(target, "top-functions", "--dso", "work"):
        name = "mix (inline)" if row["function"] == "mix" else row["function"]
        assert name is None or functions[name] == (row["self_period"], row["total_period"])
    assert "mix (inline)" in functions
    row = query(target, "top-lines", "--function", "descend")[0]
    assert top("-lines")[f"descend {row['file']}:{row['line']}"][0] == row["self_period"]


def test_pprof_has_the_time_the_period_and_the_program(tmp_path, pprof):
    program = Library(tmp_path / "api.socket", NAMES)
    recording = program.recording()
    recording.event("cpu-clock", BASIC | CALLCHAIN)
    recording.mmap(1 << 30, 4096, "/lib/ld-linux.so.2")
    recording.mmap(1 << 31, 4096, "/lib/libplugin.so")
    program.start(recording)
    for period in (1000, 3000):
        recording.sample(callchain=program.chain(["main"]), period=period)
    output = tmp_path / "cpu.pb.gz"
    perf2db("export", recording.write(tmp_path / "perf.data"), "-f", "pprof", "-o", output)
    raw = run(pprof, "-raw", output, env={**os.environ, "TZ": "UTC"})
    assert "Period: 2000\n" in raw and "Time: 2023-11-14 22:15:0" in raw
    assert "File: api.socket" in run(pprof, "-top", output)


@pytest.fixture
def database(tmp_path, library):
    (tmp_path / "out").mkdir()
    library.store(tmp_path / "out/perf.db", random_samples(1, NAMES, 300))
    return tmp_path / "out/perf.db"


def test_output_never_replaces_a_database(database):
    before = database.read_bytes()
    database.with_name("link.html").symlink_to(database)
    for name in ("perf.db", "link.html", "perf.db-wal", "perf.db-journal"):
        done = perf2db("flamegraph", database, "-o", database.with_name(name), status=1)
        assert "will not write over a database" in done.stderr
    assert database.read_bytes() == before


@pytest.mark.parametrize("mode, expected", [(0o600, 0o600), (0o440, 0o640), (0o666, 0o644)])
def test_output_is_no_more_readable_than_the_database(database, mode, expected):
    database.chmod(mode)
    output = database.with_name("stacks.txt")
    for _ in ("new", "replacing"):
        perf2db("export", database, "-f", "folded", "-o", output, umask=0o022)
        assert output.stat().st_mode & 0o777 == expected
        output.chmod(0o666)


def test_failed_output_leaves_the_old_file(database):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    output = database.with_name("flame.html")
    output.write_text("old")
    done = perf2db("flamegraph", database, "-o", output, status=1, preexec_fn=limit_file_size)
    assert "flame.html: File too large" in done.stderr
    assert output.read_text() == "old"
    assert sorted(path.name for path in output.parent.iterdir()) == ["flame.html", "perf.db"]


def test_killed_output_leaves_nothing(database):
    def die_while_writing():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    command = "flamegraph", database, "-o", database.with_name("flame.html")
    perf2db(*command, status=-signal.SIGXFSZ, preexec_fn=die_while_writing)
    assert list(database.parent.iterdir()) == [database]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE stacks SET parent_id = id",
        "UPDATE stacks SET location_id = 999999",
        "UPDATE stack_rollups SET stack_id = 999999",
    ],
)
def test_damaged_stacks_are_refused(database, damage):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(damage)
    assert "damaged" in perf2db("export", database, "-f", "folded", status=1).stderr


def test_unnamed_code_goes_by_its_binary(tmp_path, library):
    recording = library.write([Sample(["main", "parse"], 7)])
    library.path.unlink()
    perf2db(recording, "-o", tmp_path / "perf.db")
    assert folded(tmp_path / "perf.db") == {("[libtoy.so]", "[libtoy.so]"): 7}


def test_focus_ignore_and_hide_agree_with_pprof(library, tmp_path, pprof):
    samples = [s._replace(stack=["main", *s.stack]) for s in random_samples(4, NAMES[1:], 200)]
    database, exported = tmp_path / "perf.db", tmp_path / "cpu.pb.gz"
    library.store(database, samples)
    perf2db("export", database, "--format", "pprof", "-o", exported)
    for options in (
        ["--focus=emit"],
        ["--ignore=^ha"],
        ["--hide=parse|emit"],
        ["--focus=parse", "--ignore=hash", "--hide=parse"],
    ):
        text = run(pprof, "-top", "-unit=ns", "-nodefraction=0", *options, exported)
        rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(\w+)$", text, re.M)
        ours = query(database, "top-functions", *options)
        assert {r["function"]: (r["self_period"], r["total_period"]) for r in ours} == {
            name: (int(flat), int(total)) for flat, total, name in rows
        }
