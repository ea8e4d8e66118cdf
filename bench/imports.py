"""Imports, beside the peers and the floors."""

from dataclasses import replace
from functools import partial
from typing import Callable

import floors
import peers
from session import Session, print_timings
from targets import Postgres, both_targets, import_job, new_sqlite
from timing import Timing
from tools import Command, run
from workloads import Recording


def time_import(session: Session, recording: Recording) -> list[Timing | None]:
    """Times the floors too. The database stays in place."""
    target = new_sqlite(session)
    return [
        session.measure(import_job(session, recording, target)),
        session.beside("floors", floors.read_file(recording)),
        session.beside("floors", floors.inflate_debug_info(session, target)),
        session.beside("floors", floors.insert_rows(session, target)),
    ]


def against_samply(session: Session, name: str, most_mib: int = 0, exports: bool = False) -> None:
    recording = session.recording(name)
    ours, *beneath = time_import(session, recording)
    assert ours
    samply = session.beside("samply", peers.samply(session, recording))
    job = peers.sqlite_exporter(session, recording)
    exporter = session.beside("exporter", job) if exports else None
    print_timings(name, [ours, samply, exporter, *beneath])
    session.goal_faster(name, ours, samply, 2)
    if most_mib:
        session.goal_at_most(f"{name}, memory", ours.peak_mib, most_mib, " MiB")
    if name == "cpp" and ours.size_bytes and exporter and exporter.size_bytes:
        sizes = ours.size_bytes / 1e6, exporter.size_bytes / 1e6
        session.goal_at_most("cpp, database against the exporter's", *sizes, " MB")


def against_perf_script(session: Session, name: str) -> None:
    recording = session.recording(name)
    ours, *beneath = time_import(session, recording)
    assert ours
    script = session.beside("perf", peers.perf_script(recording))
    print_timings(name, [ours, script, *beneath])
    session.goal_faster(name, ours, script, 2)


def javac(session: Session) -> None:
    ours, *beneath = time_import(session, session.recording("javac"))
    assert ours
    job = peers.llvm_symbolizer(session, new_sqlite(session), "libjvm.so")
    lookup = session.beside("llvm-symbolizer", job)
    print_timings("javac", [ours, lookup, *beneath])
    session.goal_faster("javac", ours, lookup, 2)
    if lookup:
        subject = "javac, memory against llvm-symbolizer's"
        session.goal_at_most(subject, ours.peak_mib, lookup.peak_mib, " MiB")


def compressed(session: Session) -> None:
    """samply 0.13 finds no samples in such a recording, so it is no peer here."""
    recording, plain = session.recording("compressed"), session.recording("cpp")
    target = new_sqlite(session)
    ours = session.measure(import_job(session, recording, target))
    twin = session.measure(
        replace(import_job(session, plain, target), title="the same, without -z")
    )
    zstd = session.measure(floors.decompress(session, plain))
    print_timings("compressed", [ours, twin, zstd])
    allowed = (twin.seconds + zstd.seconds) * recording.samples / plain.samples
    subject = "compressed, against plain plus zstd -d"
    session.goal_at_most(subject, ours.seconds * 1000, allowed * 1000, " ms")


def archive(session: Session) -> None:
    recording, packed = session.recording("cpp"), session.scratch / "cpp.tar.gz"
    run("tar", "czf", packed, "-C", recording.folder, recording.path.name)
    job = import_job(session, replace(recording, paths=[packed]), new_sqlite(session))
    ours = session.measure(job)
    script = 'tar xf "$1" -C "$2" && "$0" "$2/$3" -o "$4"'
    words: Command = [
        session.perf2db,
        packed,
        session.scratch,
        recording.path.name,
        job.command[-1],
    ]
    command: Command = ["sh", "-c", script, *words]
    by_hand = session.measure(replace(job, title="tar xf, then perf2db", command=command))
    print_timings("archive", [ours, by_hand])
    session.goal_faster("archive", ours, by_hand, 1)


def postgresql(session: Session) -> None:
    if "postgresql" in session.skipped:
        return
    recording, target = session.recording("cpp"), Postgres(session.postgres)
    ours = session.measure(import_job(session, recording, target))
    copy = session.beside("floors", floors.copy_samples(session, target, recording))
    exporter = session.beside("exporter", peers.postgres_exporter(session, recording))
    print_timings("cpp into PostgreSQL", [ours, exporter, copy])
    session.goal_faster("cpp into PostgreSQL", ours, exporter, 5)


def small_files(session: Session) -> None:
    recording = session.recording("small-files")
    timings: list[Timing | None] = []
    for target in both_targets(session):
        job = import_job(session, recording, target)
        batch = session.measure(job)
        loop = 'target=$1; shift; for file; do "$0" "$file" -o "$target"; done'
        command: Command = ["sh", "-ec", loop, session.perf2db, target.name, *recording.paths]
        title = f"a run for each file into {target.kind}"
        separate = session.beside("separate-runs", replace(job, title=title, command=command))
        timings += [batch, separate]
        session.goal_faster(f"{len(recording.paths)} small files", batch, separate, 3)
    print_timings("small-files", timings)


CASES: dict[str, Callable[[Session], None]] = {
    "cpp": partial(against_samply, name="cpp", most_mib=100, exports=True),
    "python": partial(against_samply, name="python", most_mib=200, exports=True),
    "gcc": partial(against_samply, name="gcc", exports=True),
    "javac": javac,
    "postgresql": postgresql,
    "hundred": partial(against_perf_script, name="hundred"),
    "rust": partial(against_samply, name="rust"),
    "node": partial(against_samply, name="node"),
    "tracepoints": partial(against_perf_script, name="tracepoints"),
    "compressed": compressed,
    "archive": archive,
    "small-files": small_files,
}
