"""The size of a Parquet export beside gzipped pprof, a file for each recording, and its time."""

import re
import shutil
from pathlib import Path
from typing import Callable

from session import Session, duration, print_table
from targets import Sqlite, value
from timing import Job
from tools import expect, run

FLEET_SHAPE = "short-python"
SHAPES = (FLEET_SHAPE, "small-files", "python", "cpp", "gcc", "javac", "node")


def size_of(folder: Path) -> int:
    """With what perf2db keeps there for itself."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def measure_shape(session: Session, name: str) -> list[str]:
    recording, database = session.recording(name), Sqlite(session.scratch / "source.db")
    lake, pprof = session.scratch / "lake", session.scratch / "profile.pb.gz"
    database.empty()
    run(session.perf2db, *recording.paths, "-o", database.name)
    export = [str(session.perf2db), "export", database.name]
    pprof_size = 0
    for (profile,) in database.rows("select id from profiles where sample_count > 0"):
        run(*export, "--format=pprof", f"--profile={profile}", "-o", pprof)
        pprof_size += pprof.stat().st_size
    samples = value(database, "select count(*) from samples")

    def check(_: Path) -> None:
        told = re.findall(r"with (\d+) samples", (session.scratch / "stderr").read_text())
        expect("exported samples", sum(map(int, told)), samples)

    def reset() -> None:
        shutil.rmtree(lake, ignore_errors=True)

    timing = session.measure(Job(name, [*export, "--format=parquet", "-o", lake], check, reset))
    size = size_of(lake)
    if name == FLEET_SHAPE:
        session.goal_at_most("Parquet against gzipped pprof", 100 * size / pprof_size, 50, "%")
    return [
        f"{name}: {len(recording.paths)} of {samples // len(recording.paths):,} samples",
        f"{size / samples:.1f}",
        f"{pprof_size / samples:.1f}",
        f"{100 * size / pprof_size:.0f}%",
        duration(timing.seconds),
        f"{timing.peak_mib:.0f} MiB",
    ]


def parquet(session: Session) -> None:
    rows = [measure_shape(session, name) for name in SHAPES]
    print("### Parquet, which has every sample, and pprof, which has their sums\n")
    print_table("recordings | bytes a sample | as pprof | of pprof | export | peak memory", rows)


CASES: dict[str, Callable[[Session], None]] = {"parquet": parquet}
