"""Imports with a warm disk cache, beside the same imports with a cold one and with none."""

from dataclasses import replace
from functools import partial
from typing import Callable

import peers
from session import Session, print_timings
from targets import import_job, new_sqlite
from tools import Command


def warm(session: Session, name: str, seen_before: list[str]) -> None:
    """Each time, another recording of the same binaries has filled the disk cache."""
    recording, target = session.recording(name), new_sqlite(session)
    job, warmed = import_job(session, recording, target), []
    for other in seen_before:
        earlier: Command = [session.perf2db, session.recording(other).path, "-o", target.name]
        warmed.append(session.measure(replace(job, title=f"warm, after {other}", warm_up=earlier)))
    cold = session.measure(replace(job, title="cold, filling the cache"))
    off = session.measure(import_job(session, recording, target, "--disk-cache=0"))
    samply = session.beside("samply", peers.samply(session, recording))
    print_timings(f"{name}, warm and cold", [*warmed, cold, off, samply])
    for ours in warmed:
        session.goal_faster(f"{name}, {ours.title}", ours, samply, 2)
        session.goal_at_most(f"{name}, {ours.title}, memory", ours.peak_mib, 200, " MiB")
    share = 100 * cold.seconds / off.seconds
    session.goal_at_most(f"{name}, cold against no cache", share, 110, "%")


CASES: dict[str, Callable[[Session], None]] = {
    "warm-javac": partial(warm, name="javac", seen_before=["java-start", "named-javac"]),
    "warm-python": partial(warm, name="python", seen_before=["python-start"]),
}
