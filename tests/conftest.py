"""Fixtures that all end-to-end tests share."""

import os

import pytest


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


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Under CI nothing may go untested, so a skip fails."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped under CI: {report.longrepr[2]}"
