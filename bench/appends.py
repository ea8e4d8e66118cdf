"""Imports into a SQLite file that has profiles already."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Callable

import peers
from session import Session, print_timings
from targets import Sqlite, import_job, new_sqlite, value
from timing import Timing
from tools import expect, run


def append_to(session: Session, title: str, earlier: list[Path]) -> Timing:
    recording, target = session.recording("cpp"), new_sqlite(session)
    filled = Sqlite(session.scratch / "filled.db")
    filled.empty()
    run(session.perf2db, *earlier, "-q", "-o", filled.name)

    def reset() -> None:
        target.empty()
        shutil.copy(filled.path, target.path)
        run("sync", target.path)

    def check(_: Path) -> None:
        count = f"select count(*) from samples where profile_id = {len(earlier) + 1}"
        expect("samples", value(target, count), recording.samples)

    job = import_job(session, recording, target)
    return session.measure(replace(job, title=title, reset=reset, check=check))


def append(session: Session) -> None:
    """From its tenth profile on, a file also keeps up indexes by profile."""
    two = [session.recording(name).path for name in ("python", "rust")]
    few = append_to(session, "appended to 2 profiles", two)
    small = session.recording("small-files").paths
    many = append_to(session, f"appended to {len(small) + 2} profiles", two + small)
    samply = session.beside("samply", peers.samply(session, session.recording("cpp")))
    print_timings("cpp appended to a SQLite file", [few, many, samply])
    session.goal_faster(f"cpp {few.title}", few, samply, 2.5)
    session.goal_faster(f"cpp {many.title}", many, samply, 2)


CASES: dict[str, Callable[[Session], None]] = {"append": append}
