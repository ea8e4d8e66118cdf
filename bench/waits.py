"""Scheduling and system calls on a million events, beside `perf sched` and `perf trace`."""

import csv
from functools import partial
from pathlib import Path
from typing import Callable

from session import Session, print_timings
from targets import both_targets, import_job
from timing import Job, Timing
from tools import expect
from workloads import PIPE_ROUNDS

DD_BLOCKS = 250_000  # as in the workload tracepoints

# For each question, the column that counts its rows' events, and the least that this adds up to.
COUNTS = {
    "sched-latency": ("count", PIPE_ROUNDS),
    "wakers": ("wakeups", PIPE_ROUNDS),
    "off-cpu": ("waits", PIPE_ROUNDS),
    "top-threads --event wall": ("samples", PIPE_ROUNDS),
    "syscalls": ("calls", 2 * DD_BLOCKS),
}


def question_job(session: Session, source: str | Path, place: str, question: str) -> Job:
    column, least = COUNTS[question]

    def check(output: Path) -> str:
        with open(output, newline="", encoding="utf-8") as file:
            count = sum(int(row[column]) for row in csv.DictReader(file))
        expect(f"at least {least} {column}", count >= least, True)
        return f"{count:,} in all"

    command = [session.perf2db, "query", source, *question.split(), "--format", "csv"]
    return Job(f"{question}, {place}", list(map(str, command)), check)


def perf_job(session: Session, path: Path, words: str, wanted: str) -> Job:
    report = session.scratch / "perf-report.txt"  # perf trace prints to standard error otherwise
    is_trace = words.startswith("trace")

    def check(output: Path) -> str:
        text = (report if is_trace else output).read_text()
        expect(f"the report has {wanted}", wanted in text, True)
        return ""

    options = ["-i", str(path), *["-o", str(report)] * is_trace]
    return Job(f"perf {words}", ["perf", *words.split(), *options], check)


def compare(session: Session, name: str, peers: dict[str, str], wanted: str) -> None:
    """`peers` gives the matching perf command for each question."""
    recording = session.recording(name)
    theirs = {
        words: session.beside("perf", perf_job(session, recording.path, words, wanted))
        for words in dict.fromkeys(peers.values())
    }
    timings: list[Timing | None] = [*theirs.values()]
    first = next(iter(peers))
    direct = session.measure(question_job(session, recording.path, "from the recording", first))
    session.goal_faster(direct.title, direct, theirs[peers[first]], 2)
    timings.append(direct)
    for target in both_targets(session):
        imported = session.measure(import_job(session, recording, target))
        timings.append(imported)
        for question, words in peers.items():
            answer = session.measure(question_job(session, target.name, target.kind, question))
            session.goal_faster(answer.title, answer, theirs[words], 20)
            timings.append(answer)
            if question == first and (peer := theirs[words]):
                ratio = peer.seconds / (imported.seconds + answer.seconds)
                subject = f"import and {answer.title}, against {peer.title}"
                session.goal(subject, f"{ratio:.2f}x", "2x", ratio >= 2)
    print_timings(f"{name}: {recording.samples:,} events", timings)


SCHEDULER_PEERS = {
    "sched-latency": "sched latency",
    "wakers": "sched timehist --wakeups",
    "off-cpu": "sched timehist",
    "top-threads --event wall": "sched timehist --summary",
}
CASES: dict[str, Callable[[Session], None]] = {
    "scheduling": partial(compare, name="scheduler", peers=SCHEDULER_PEERS, wanted="sched-pipe"),
    "syscalls": partial(
        compare, name="tracepoints", peers={"syscalls": "trace -s"}, wanted="write"
    ),
}
