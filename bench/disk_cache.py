"""Imports with a warm disk cache, beside the same imports with a cold one and with none."""

from dataclasses import replace
from functools import partial
from typing import Callable

import peers
from session import Session, print_timings
from targets import import_job, new_sqlite
from tools import Command


def warm(session: Session, name: str, seen_before: str) -> None:
    """Another, short recording of the same binaries has filled the disk cache."""
    recording, target = session.recording(name), new_sqlite(session)
    job = import_job(session, recording, target)
    earlier: Command = [session.perf2db, session.recording(seen_before).path, "-o", target.name]
    ours = session.measure(replace(job, title=f"warm, after {seen_before}", warm_up=earlier))
    cold = session.measure(replace(job, title="cold, filling the cache"))
    off = session.measure(import_job(session, recording, target, "--disk-cache=0"))
    samply = session.beside("samply", peers.samply(session, recording))
    print_timings(f"{name}, warm and cold", [ours, cold, off, samply])
    session.goal_faster(f"{name}, warm", ours, samply, 2)
    session.goal_at_most(f"{name}, warm, memory", ours.peak_mib, 200, " MiB")
    share = 100 * cold.seconds / off.seconds
    session.goal_at_most(f"{name}, cold against no cache", share, 110, "%")


CASES: dict[str, Callable[[Session], None]] = {
    "warm-javac": partial(warm, name="javac", seen_before="java-start"),
    "warm-python": partial(warm, name="python", seen_before="python-start"),
}
