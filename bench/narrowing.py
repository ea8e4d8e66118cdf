"""A narrowed top-functions beside perf report with the same filter."""

import csv
import re
from pathlib import Path
from typing import Callable

import peers
from session import Session, print_timings
from targets import both_targets, value
from timing import Job
from tools import expect, run


def narrowing(session: Session) -> None:
    recording = session.recording("cpp")
    targets = list(both_targets(session))
    for target in targets:
        target.empty()
        run(session.perf2db, recording.path, "-o", target.name)
    first = targets[0]
    tid = value(first, "select tid from thread_costs order by period desc limit 1")
    start = value(first, "select start_ns + duration_ns / 2 from profiles") / 1e9
    filters = {
        "one thread": (["--tid", str(tid)],) * 2,
        "all threads by name": (["--comms", "containers"],) * 2,
        "a fifth of the time": (["--time", "10%-30%"],) * 2,
        "a stall of 200 ms": (["--time", f"{start:.6f},{start + 0.2:.6f}"],) * 2,
        "below malloc": (["--focus", "^malloc$"], ["--parent", "^malloc$", "--exclude-other"]),
    }
    for title, (ours, theirs) in filters.items():
        report = peers.perf_report(recording)
        report.command = [*report.command, *theirs]
        # perf filters its rows, so they must be sorted by what the filters ask about.
        counted = run(*report.command, "--no-children", "--sort", "pid,comm", "-n")
        samples = sum(map(int, re.findall(r"^ +[\d.]+% +(\d+) ", counted, re.M)))

        def check(output: Path, samples: int = samples) -> str:
            with open(output, newline="", encoding="utf-8") as file:
                kept = sum(int(row["self_samples"]) for row in csv.DictReader(file))
            expect("the samples that perf report keeps", kept, samples)
            return f"{kept:,} samples"

        timings = []
        for target in targets:
            query = [str(session.perf2db), "query", target.name, "top-functions", "-f", "csv"]
            timings.append(session.measure(Job(target.kind, [*query, *ours], check)))
        peer = session.beside("perf", report)
        print_timings(f"top-functions of {title}, on {recording.name}", [*timings, peer])
        for timing in timings:
            session.goal_faster(f"top-functions of {title}, on {timing.title}", timing, peer, 5)


CASES: dict[str, Callable[[Session], None]] = {"narrowing": narrowing}
