"""Fixtures for the tests of `make check-runtimes`, which installs what they name."""

import os
from pathlib import Path

import pytest


@pytest.fixture
def use_runtime(monkeypatch):
    """`use_runtime("go")` puts that runtime first on the PATH, and returns its folder."""

    def use(name):
        folder = Path(os.environ["RUNTIMES"]) / name
        assert (folder / "bin").is_dir(), f"{folder} is not installed"
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
        return folder

    return use


@pytest.fixture(params=["system-perf", "new-perf"])
def each_perf(request, use_runtime):
    """Runs a test twice: `perf` is the machine's own, and then Debian unstable's."""
    if request.param == "new-perf":
        use_runtime("new-perf")
    return request.param
