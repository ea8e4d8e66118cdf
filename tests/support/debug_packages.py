"""The debug files that the distribution's packages install."""

import re
import shutil
from pathlib import Path

import pytest

from support.programs import run


def system_libc():
    return run("gcc", "-print-file-name=libc.so.6").strip()


def debug_file_of(binary):
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))[1]
    path = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    if not path.exists():
        pytest.skip(f"the debug package of {binary} is not installed")
    return path


def use_debug_copies(folder, *binaries):
    """Copies the debug files, and returns the option that makes perf2db read the copies.

    A file whose ctime changes while it is read stays out of the disk cache. That happens to the
    installed files whenever another test's perf links them into its build-id cache.
    """
    folder.mkdir()
    for binary in binaries:
        shutil.copy(debug_file_of(binary), folder)
    return f"--debug-dir={folder}"
