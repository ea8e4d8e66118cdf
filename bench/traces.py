"""Intel PT beside perf's exporter, and LBR beside `perf script`, on traces that are generated."""

import importlib
import os
import sys
from pathlib import Path
from typing import Callable

import imports
import peers
import workloads
from session import Session, print_timings
from targets import Sqlite, new_sqlite, value
from timing import Job
from tools import ROOT, expect, run

# The rounds of work in each file of the workload.
ROUNDS = {"perf.data": 30, "tenth.data": 3}


def generate(folder: Path) -> None:
    """Single-steps a program, and writes what Intel PT would record of many of its rounds."""
    sys.path.append(os.fspath(ROOT / "tests"))
    stepping = importlib.import_module("support.stepping")
    program = workloads.compiled(folder, "traced.cpp", "g++", "-std=c++17", "-O2", "-g")
    stepped = stepping.single_step(folder, program, from_breakpoint=True)
    (folder / "steps").unlink()
    steps = stepped.steps
    start, end = [i + 1 for i, step in enumerate(steps) if step.kind == stepping.SYSCALL][:2]
    for name, rounds in ROUNDS.items():
        trace = importlib.import_module("support.pt_recording").PtRecording()
        trace.start(stepped)
        trace.switch_in()
        parts = [steps[:start], *[steps[start:end]] * rounds, steps[end:]]
        for part in parts:
            trace.run(part)
            trace.times.clear()
        trace.exit()
        trace.save(piece_size=4 << 20)
        trace.write(folder / name)
        (folder / f"instructions-{name}").write_text(str(sum(map(len, parts))))


def inject_lbr(folder: Path) -> None:
    trace = workloads.recording(folder.parent, "trace").path
    run("perf", "inject", "--itrace=i1000il32", "--strip", "-i", trace, "-o", folder / "perf.data")


workloads.RECORDERS.update(trace=generate, lbr=inject_lbr)


def import_job(session: Session, name: str) -> Job:
    folder, target = session.recording("trace").folder, new_sqlite(session)

    def check(_: Path) -> str:
        stored = value(target, "select total_period from events where unit = 'instructions'")
        expect("instructions", stored, int((folder / f"instructions-{name}").read_text()))
        return f"{value(target, 'select count(*) from calls'):,} calls, {stored:,} instructions"

    command = [session.perf2db, folder / name, "--itrace=cr", "-o", target.name]
    return Job(f"perf2db, {name}", list(map(str, command)), check, target.empty, target.size)


def exporter_job(session: Session, our_count: int) -> Job:
    target = Sqlite(session.scratch / "exported.db")

    def check(_: Path) -> str:
        count = value(target, "select count(*) from calls where id > 0")
        # With --itrace=cr it sees no tail calls, and it counts each system call.
        expect("within 1% of our calls", abs(count - our_count) < our_count / 100, True)
        return f"{count:,} calls; no lines or inlined functions"

    script = ["-s", str(peers.EXPORTERS / "export-to-sqlite.py"), target.name, "branches", "calls"]
    command = ["perf", "script", "--itrace=cr", "-i", str(session.recording("trace").path), *script]
    return Job("export-to-sqlite.py", command, check, target.empty, target.size)


def intel_pt(session: Session) -> None:
    tenth = session.measure(import_job(session, "tenth.data"))
    ours = session.measure(import_job(session, "perf.data"))
    count = value(new_sqlite(session), "select count(*) from calls where started_by = 'call'")
    exporter = session.beside("exporter", exporter_job(session, count))
    print_timings("intel-pt", [ours, tenth, exporter])
    session.goal_faster("intel-pt", ours, exporter, 50)
    subject = "intel-pt, memory against a tenth of the trace"
    session.goal_at_most(subject, ours.peak_mib, tenth.peak_mib * 1.2, " MiB")


def lbr(session: Session) -> None:
    recording = session.recording("lbr")
    ours, *beneath = imports.time_import(session, recording)
    assert ours
    expect(
        "branches",
        value(new_sqlite(session), "select count(*) from branches"),
        32 * recording.samples,
    )
    job = peers.perf_script(recording)
    job.command = [*job.command, "-F", "+brstacksym"]
    script = session.beside("perf", job)
    print_timings("lbr", [ours, script, *beneath])
    session.goal_faster("lbr", ours, script, 2)


CASES: dict[str, Callable[[Session], None]] = {
    "intel-pt": intel_pt,
    "lbr": lbr,
}
