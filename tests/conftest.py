"""Fixtures that all end-to-end tests share."""

import os
import re
import tempfile
from pathlib import Path

import pytest
from support.postgres import Server
from support.product import Database

# A sanitizer's own exit status is 1, which would pass for an expected failure of perf2db.
SANITIZER_STATUS = 99


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports():
    """A folder for the reports of a sanitized build, which any user may write to."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        os.chmod(folder, 0o1777)
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
            options = f"exitcode={SANITIZER_STATUS}:log_path={folder}/report"
            patch.setenv(name, f"{options}:{os.environ.get(name, '')}")
        yield Path(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    """Fails a test that caused a report, even if it did not look at the exit status."""
    yield
    text = ""
    for report in sanitizer_reports.iterdir():
        text += report.read_text(errors="replace")
        report.unlink()
    assert not re.search("ERROR: |WARNING: ThreadSanitizer|runtime error", text), text


@pytest.fixture(scope="session", autouse=True)
def no_disk_cache():
    """Fixtures of a wide scope run in the user's own home. The cache's tests turn it on again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERF2DB_DISK_CACHE", "0")
        yield


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Keeps each test away from the user's build-id cache, debuginfod servers and databases."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in list(os.environ):
        if name.startswith(("DEBUGINFOD_", "PG", "XDG_", "PERF_BUILDID")):
            monkeypatch.delenv(name)
    return home


@pytest.fixture(scope="session")
def postgres_server():
    with Server() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """A new, empty PostgreSQL database."""
    database = postgres_server.new_database()
    yield database
    postgres_server.admin.run(f"drop database {database.uri.rsplit('/')[-1]} (force)")


@pytest.fixture(params=["sqlite", "postgres"])
def target(request, tmp_path):
    """A database of each kind, not yet written. str() of it is perf2db's TARGET."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    (tmp_path / "target").mkdir()
    return Database(tmp_path / "target/perf.db")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Under CI nothing may go untested, so a skip fails."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped under CI: {report.longrepr[2]}"
