"""First imports beside those of release 1.0, whose program PERF2DB_RELEASED must name."""

import os
from dataclasses import replace
from typing import Callable

from session import Session, print_timings
from targets import import_job, new_sqlite
from timing import Timing

WORKLOADS = ["cpp", "python", "gcc", "javac", "rust", "node", "tracepoints", "hundred"]


def first_import(session: Session, name: str, released: str) -> list[Timing]:
    job = replace(import_job(session, session.recording(name), new_sqlite(session)), title=name)
    older = replace(job, title=f"{name}, release 1.0", command=[released, *job.command[1:]])
    now, before = session.measure(job), session.measure(older)
    slowing = 100 * (now.seconds / before.seconds - 1)
    session.goal_at_most(f"{name}, slower than release 1.0", slowing, 10, "%")
    return [now, before]


def first_imports(session: Session) -> None:
    if released := os.environ.get("PERF2DB_RELEASED"):
        pairs = [first_import(session, name, released) for name in WORKLOADS]
        print_timings("First imports", [timing for pair in pairs for timing in pair])


CASES: dict[str, Callable[[Session], None]] = {"release-1.0": first_imports}
