"""Each kind of large input at its usual size and at ten times that."""

from dataclasses import replace
from functools import partial
from typing import Callable

from session import Session, print_timings
from targets import import_job, new_sqlite

# Linear growth, with room for the larger input's falling out of the processor's caches.
MOST_TIME_GROWTH = 13


def tenfold(session: Session, usual: str, large: str, most_memory_growth: float) -> None:
    target = new_sqlite(session)
    small, big = (
        session.measure(replace(import_job(session, session.recording(name), target), title=name))
        for name in (usual, large)
    )
    print_timings(f"{usual} and {large}", [small, big])
    subject = f"{large} against {usual}"
    session.goal_at_most(f"{subject}, time", big.seconds / small.seconds, MOST_TIME_GROWTH, "x")
    growth = big.peak_mib / small.peak_mib
    session.goal_at_most(f"{subject}, memory", growth, most_memory_growth, "x")


# More samples must not need more memory. More processes, mappings or symbols may, in proportion.
CASES: dict[str, Callable[[Session], None]] = {
    name: partial(tenfold, usual=usual, large=large, most_memory_growth=growth)
    for name, usual, large, growth in [
        ("many-samples", "million", "ten-million", 1.5),
        ("large-dwarf", "python", "python-10x", 1.5),
        ("no-rounds", "no-rounds", "no-rounds-10x", 1.5),
        ("processes", "processes", "processes-10x", 10),
        ("mappings", "mappings", "mappings-10x", 10),
        ("jit-symbols", "jit-symbols", "jit-symbols-10x", 10),
    ]
}
