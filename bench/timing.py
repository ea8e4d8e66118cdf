"""Times a command several times, and checks after each run that it did the whole job."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from tools import BenchError, Command, run, words

# A job stops being repeated once its runs have taken this long.
PATIENCE_SECONDS = 4.0
TIMED_OUT = 124  # the status of timeout(1)


class TooSlow(BenchError):
    """A job was stopped at its time limit."""


@dataclass
class Job:
    title: str
    command: Command
    # Gets the run's standard output, raises BenchError if work is missing, and may return a remark.
    check: Callable[[Path], str | None]
    # Untimed, before each run: removes what the run before left.
    reset: Callable[[], object] = lambda: None
    size: Callable[[], int] | None = None
    stdin: Path | None = None
    environment: dict[str, str] = field(default_factory=dict)
    # For output so long that writing it would distort the time. Only the first run is checked then.
    discards_output: bool = False
    least_runs: int = 3
    # Untimed, before each run: fills the disk cache. Without it a run starts with an empty one.
    warm_up: Command | None = None
    limit_seconds: float | None = None


@dataclass
class Timing:
    title: str
    times: list[float]
    peak_mib: float
    size_bytes: int | None
    remark: str

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


def run_once(job: Job, scratch: Path, prefix: Command, keeps_output: bool) -> float:
    shutil.rmtree(Path(os.environ["XDG_CACHE_HOME"], "perf2db"), ignore_errors=True)
    if job.warm_up:
        job.reset()
        run(*job.warm_up)
    job.reset()
    errors = scratch / "stderr"
    with (
        open(job.stdin or "/dev/null", "rb") as stdin,
        open(scratch / "stdout" if keeps_output else "/dev/null", "wb") as stdout,
        open(errors, "wb") as stderr,
    ):
        command = words([*prefix, *job.command])
        environment = {**os.environ, **job.environment}
        start = time.perf_counter()
        status = subprocess.call(
            command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=scratch, env=environment
        )
        seconds = time.perf_counter() - start
    if status == TIMED_OUT and job.limit_seconds:
        raise TooSlow(f"{job.title}: over {job.limit_seconds:g} s")
    if status != 0:
        raise BenchError(f"{job.title}: status {status}: {errors.read_text()[-1000:]}")
    return seconds


def measure(job: Job, scratch: Path, most_runs: int) -> Timing:
    """The first run, under time(1), gives the memory. It counts for time only if it is long."""
    print(f"  {job.title}", file=sys.stderr)
    peak, output = scratch / "peak", scratch / "stdout"
    limit: Command = ["timeout", job.limit_seconds] if job.limit_seconds else []
    first = run_once(job, scratch, [*limit, "/usr/bin/time", "-f", "%M", "-o", peak], True)
    remark = job.check(output) or ""
    times = [first] if first > PATIENCE_SECONDS / 2 and not job.discards_output else []
    while len(times) < most_runs and (len(times) < job.least_runs or sum(times) < PATIENCE_SECONDS):
        times.append(run_once(job, scratch, [], not job.discards_output))
        if not job.discards_output:
            job.check(output)
    size = job.size() if job.size else None
    return Timing(job.title, times, int(peak.read_text()) / 1024, size, remark)
