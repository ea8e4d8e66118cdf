"""What the groups of one benchmark run share: settings, recordings, servers and results."""

import importlib
import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Iterable

import workloads
from timing import Job, Timing, measure
from tools import ROOT, BenchError


def print_table(headings: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"| {headings} |\n|{'---|' * (headings.count('|') + 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{int(seconds < 0.1)}f} ms"


def print_timings(heading: str, timings: Iterable[Timing | None]) -> None:
    print(f"### {heading}\n")
    rows = [
        (
            t.title,
            duration(t.seconds),
            f"{duration(min(t.times))} to {duration(max(t.times))} ({len(t.times)})",
            f"{t.peak_mib:.0f} MiB",
            "" if t.size_bytes is None else f"{t.size_bytes / 1e6:.1f} MB",
            t.remark,
        )
        for t in timings
        if t
    ]
    print_table("what | median | range (runs) | peak memory | output | checked", rows)


@dataclass
class Session:
    perf2db: Path
    samply: Path
    store: Path
    scratch: Path
    runs: int
    skipped: set[str]
    cleanups: ExitStack
    goals: list[tuple[str, str, str, str]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def recording(self, name: str) -> workloads.Recording:
        return workloads.recording(self.store, name)

    def measure(self, job: Job) -> Timing:
        return measure(job, self.scratch, self.runs)

    def beside(self, kind: str, job: Job) -> Timing | None:
        """Measures a peer or a floor, unless that kind is skipped. A slow one runs only once."""
        if kind in self.skipped:
            return None
        job.least_runs = 1
        try:
            return self.measure(job)
        except BenchError as error:
            self.fail(f"{job.title}: {error}")
            return None

    def fail(self, message: str) -> None:
        print(f"FAILED: {message}", file=sys.stderr)
        self.failures.append(message)

    @cached_property
    def postgres(self) -> Any:
        """The tests' throwaway server, but with PostgreSQL's own settings: commits are synced."""
        sys.path.append(os.fspath(ROOT / "tests"))
        server = importlib.import_module("support.postgres").Server(settings=())
        return self.cleanups.enter_context(server)

    def goal(self, subject: str, measured: str, goal: str, is_met: bool) -> None:
        self.goals.append((subject, measured, goal, "met" if is_met else "**missed**"))

    def goal_at_most(self, subject: str, value: float, limit: float, unit: str) -> None:
        self.goal(subject, f"{value:.1f}{unit}", f"at most {limit:.4g}{unit}", value <= limit)

    def goal_faster(self, subject: str, ours: Timing, peer: Timing | None, factor: float) -> None:
        if peer:
            ratio = peer.seconds / ours.seconds
            measured = f"{ratio:.2f}x ({duration(ours.seconds)} against {duration(peer.seconds)})"
            self.goal(f"{subject}, against {peer.title}", measured, f"{factor}x", ratio >= factor)
