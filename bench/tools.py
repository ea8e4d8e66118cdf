"""Runs the programs that prepare and check measurements."""

import subprocess
from pathlib import Path
from typing import Any, Sequence

ROOT = Path(__file__).resolve().parents[1]
Command = Sequence[str | int | float | Path]


class BenchError(Exception):
    """A tool failed, or a timed run did not do the whole job."""


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def run(*command: str | int | float | Path, **options: Any) -> str:
    """Runs a command that must succeed, and returns its standard output."""
    done = subprocess.run(
        words(command), capture_output=True, text=True, errors="replace", check=False, **options
    )
    if done.returncode != 0:
        raise BenchError(f"{' '.join(words(command))[:300]}: {done.stderr[-1000:]}")
    return str(done.stdout)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchError(f"{what}: {found}, but {wanted} expected")
