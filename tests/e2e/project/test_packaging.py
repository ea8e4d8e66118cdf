"""The demo, the installed files, and the scripts around the build."""

import os
import re
import struct
import subprocess
import sys

import pytest
from support.product import PERF2DB, ROOT, convert, perf2db
from support.programs import run

DEMO = ROOT / "examples/demo"


def outside_make():
    return {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}


def make(*arguments):
    """Uses the program under test as it is."""
    build = [f"BUILD={PERF2DB.parent}", f"--assume-old={PERF2DB}"]
    return run("make", "-C", ROOT, *build, *arguments, env=outside_make())


def test_demo_prints_top_functions_each_time():
    for _ in range(2):
        output = make("demo")
        assert {"collatz_length", "place_queens", "is_prime"} <= set(output.split())


def test_demo_recording_resolves_whole_and_says_nothing_of_its_machine():
    db = convert(DEMO / "puzzles.data", "--debug-dir", DEMO)
    assert None not in db.column("select function from stack_frames")
    assert db.value("select avg(line is not null) from sample_details") > 0.95
    assert db.rows("select hostname, kernel_release, command_line from profiles") == [
        ("demo", None, None)
    ]
    assert set(db.column("select path from dsos")) <= {"/opt/puzzles", "[vdso]"}
    data = (DEMO / "puzzles.data").read_bytes()
    words = (word for (word,) in struct.iter_unpack("<Q", data[: len(data) // 8 * 8]))
    assert not [word for word in words if 0xFFFF_FFFF_8000_0000 <= word < 0xFFFF_FFFF_FF00_0000]


def test_install_and_uninstall(tmp_path):
    stage = tmp_path / "a stage"
    places = [f"DESTDIR={stage}", "PREFIX=/opt/tools"]
    make("install", *places)
    prefix = stage / "opt/tools"
    assert run(prefix / "bin/perf2db", "--version") == perf2db("--version").stdout

    manual = subprocess.run(
        ["man", "--warnings", "-l", prefix / "share/man/man1/perf2db.1"],
        capture_output=True,
        text=True,
        env={**os.environ, "LC_ALL": "C"},
        check=True,
    )
    assert manual.stderr == ""
    for command in ("import", "query", "resolve"):
        for option in re.findall(r"^ +(?:-\w, )?(--\S+)", perf2db(command, "-h").stdout, re.M):
            assert option in manual.stdout
    assert (prefix / "share/bash-completion/completions/perf2db").is_file()

    make("uninstall", *places)
    assert not [path for path in stage.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "typed, offered",
    [
        ("fla", "flamegraph"),
        ("--debug", "--debug-dir"),
        ("a.data --no-in", "--no-inline"),
        ("delete perf.db --old", "--older-than"),
        ("list perf.db --old", ""),
        ("export perf.db --format p", "pprof parquet"),
        ("export perf.db --format = fo", "folded"),
    ],
)
def test_bash_completion(typed, offered, tmp_path):
    script = run(sys.executable, ROOT / "packaging/reference.py", "bash", PERF2DB)
    script += """
        COMP_WORDS=(perf2db "$@") COMP_CWORD=$#
        _perf2db perf2db "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"
    """
    assert run("bash", "-c", script, "bash", *typed.split(), cwd=tmp_path).strip() == offered


def test_each_target_installs_only_what_it_needs():
    demo, test = (
        set(run(ROOT / "packaging/list-packages.sh", goal).split()) for goal in ("demo", "test")
    )
    assert {"gcc", "pkg-config", "python3"} <= demo < test
    assert {"postgresql", "clang-tidy", "chromium"} <= test - demo
    assert "lintian" not in test


@pytest.mark.parametrize(
    "flags, apt_status, calls",
    [
        ([], 0, ["update", "install", "python"]),
        (["-j4"], 0, ["update", "install", "python"]),
        (["-j4"], 100, ["update", "install"]),
        (["-n"], 0, []),
    ],
)
def test_deps_installs_what_is_missing_before_anything_is_built(flags, apt_status, calls, tmp_path):
    log = tmp_path / "log"
    log.touch()
    stand_ins = {
        "dpkg-query": f"{ROOT}/packaging/list-packages.sh | sed '/^python3$/d; s/^/installed /'",
        "apt-get": f'sleep 0.1; echo "$@" >>{log}; exit {apt_status}',
        "sudo": 'exec "$@"',
        "python": f"echo python >>{log}",
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    build = tmp_path / "build"
    goals = ["deps", f"{build}/generated/rows.h", f"BUILD={build}", "PYTHON=python"]
    environment = {**outside_make(), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["make", *flags, *goals], cwd=ROOT, env=environment, check=False)
    assert (done.returncode == 0) == (apt_status == 0)
    assert [word for word in log.read_text().split() if word.isalpha()] == calls
    assert ("--no-install-recommends python3\n" in log.read_text()) == bool(calls)


@pytest.mark.parametrize(
    "folder, included, status",
    [
        ("cli", "store/store.h", 0),
        ("store", "store/sqlite/file.h", 0),
        ("base", "store/store.h", 1),
        ("store", "unwind/unwinder.h", 1),
        ("store", "store/../cli/command.h", 1),
        ("elsewhere", "base/error.h", 1),
    ],
)
def test_layer_check(folder, included, status, tmp_path):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "file.c").write_text(f'#include "{included}"\n')
    check = [sys.executable, ROOT / "tests/check_layers.py", tmp_path]
    assert subprocess.run(check, capture_output=True, check=False).returncode == status
