"""The units of examples/continuous are valid, and their commands do what they say."""

import os
import re
import shlex
import subprocess
import time

import pytest
from support import programs
from support.debug_packages import system_libc, use_debug_copies
from support.product import PERF2DB, ROOT, Database

FOLDER = ROOT / "examples/continuous"
SCRIPT = "/usr/local/libexec/perf2db-import-spool"


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setenv("PATH", f"{PERF2DB.parent}:{os.environ['PATH']}")


def commands(unit, **settings):
    """As in systemd, ${NAME} is part of one word, and $NAME is any number of words."""
    defaults = shlex.split((FOLDER / "perf2db.default").read_text(), comments=True)
    settings = dict(line.split("=", 1) for line in defaults) | settings
    text = (FOLDER / unit).read_text().replace("\\\n", " ")
    for line in re.findall("^ExecStart=(.*)", text, re.M):
        line = line.replace(SCRIPT, shlex.quote(str(FOLDER / "perf2db-import-spool")))
        line = re.sub(r"\$\{(\w+)}", lambda name: shlex.quote(str(settings[name[1]])), line)
        yield shlex.split(re.sub(r"\$(\w+)", lambda name: settings[name[1]], line))


def start(unit, status=0, **settings):
    for command in commands(unit, **settings):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr


def test_systemd_accepts_the_units(tmp_path):
    for unit in [*FOLDER.glob("*.service"), *FOLDER.glob("*.timer")]:
        text = unit.read_text().replace(SCRIPT, str(FOLDER / "perf2db-import-spool"))
        (tmp_path / unit.name).write_text(text.replace("=perf2db ", f"={PERF2DB} "))
    units = list(tmp_path.glob("perf2db-*"))
    done = subprocess.run(
        ["systemd-analyze", "verify", *units], capture_output=True, text=True, check=False
    )
    assert len(units) == 5 and done.returncode == 0 and "perf2db" not in done.stderr, done.stderr


def test_the_import_keeps_its_cache_where_systemd_makes_room(tmp_path, monkeypatch):
    text = (FOLDER / "perf2db-import.service").read_text().replace("%C", str(tmp_path))
    unit = dict(re.findall(r"^(\w+)=(.*)", text, re.M))
    cache = tmp_path / unit["CacheDirectory"]
    cache.mkdir(int(unit["CacheDirectoryMode"], 8))
    monkeypatch.setenv(*unit["Environment"].split("="))
    monkeypatch.delenv("HOME")
    monkeypatch.delenv("PERF2DB_DISK_CACHE")
    (tmp_path / "spool").mkdir()
    programs.record(
        tmp_path / "spool/perf.data.1", "-N -g", "sh", "-c", "seq 3000000 | sort >/dev/null"
    )
    paths = {"STATE_DIRECTORY": tmp_path / "spool", "TARGET": tmp_path / "perf.db"}
    copies = use_debug_copies(tmp_path / "debug", system_libc())
    start("perf2db-import.service", IMPORT_OPTIONS=copies, **paths)
    assert list(cache.iterdir())


def test_recordings_are_imported_merged_and_deleted(tmp_path):
    spool, database = tmp_path / "spool", Database(tmp_path / "perf.db")
    spool.mkdir()
    paths = {"STATE_DIRECTORY": spool, "TARGET": database}
    # A size, since perf never switches by time if it takes longer than that time to start.
    (record,) = commands("perf2db-record.service", FREQUENCY=4000, SWITCH_AFTER="100K", **paths)
    # Recording all processors needs root, so this records a program until a file is finished.
    record.remove("--all-cpus")
    busy = 'until set -- "$0"/perf.data.2*; [ -e "$1" ]; do :; done'
    subprocess.run([*record, "--no-bpf-event", "-q", "sh", "-c", busy, spool], check=True)
    count = len(list(spool.iterdir()))
    assert count >= 2

    start("perf2db-import.service", 1, **paths | {"TARGET": tmp_path / "missing/perf.db"})
    assert len(list(spool.iterdir())) == count
    (spool / "perf.data.1").write_text("not a recording")
    start("perf2db-import.service", 1, **paths)
    assert [file.name for file in spool.iterdir()] == ["perf.data.1"]
    assert database.rows("select count(*), min(value) from labels") == [(count, "web")]

    samples = database.value("select sum(sample_count) from profiles")
    start("perf2db-compact.service", **paths)
    assert database.value("select count(*) from samples") == samples > 0
    time.sleep(1.1)
    start("perf2db-compact.service", HOURLY_AFTER="1s", DAILY_AFTER="1s", **paths)
    assert database.value("select sum(sample_count) from profiles") == samples
    days = database.column("select date(started_at) from profiles where sample_count > 0")
    assert len(days) == len(set(days))
    start("perf2db-compact.service", KEEP_FOR="1s", **paths)
    assert database.value("select count(*) from profiles") == 0
