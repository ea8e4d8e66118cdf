"""Questions about whole stacks, on a JVM's large call tree, beside a plain perf report."""

import csv
import shutil
from collections import Counter
from pathlib import Path
from typing import Callable, Iterator

import peers
from session import Session, print_timings
from targets import Target, both_targets
from timing import Job
from tools import expect, run

Costs = Counter[tuple[str, ...]]

# The first function of the second pair is in most Java stacks many times over.
PAIRS = [("PhaseChaitin::Register_Allocate", "start_thread"), ("Interpreter", "JavaMain")]
FORMS = {
    "IN": "stack_id IN (SELECT stack_id FROM stack_functions WHERE function = '{}')",
    "EXISTS": "EXISTS (SELECT 1 FROM stack_functions f"
    " WHERE f.stack_id = c.stack_id AND f.function = '{}')",
}


def folded_costs(session: Session, target: Target) -> Costs:
    """The export walks the call tree, and so shares nothing with the index that is timed."""
    costs: Costs = Counter()
    for line in run(session.perf2db, "export", target.name, "--format", "folded").splitlines():
        stack, period = line.rsplit(" ", 1)
        costs[tuple(stack.split(";"))] += int(period)
    return costs


def rows_of(output: Path) -> list[dict[str, str]]:
    with open(output, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def jobs(session: Session, target: Target) -> Iterator[Job]:
    costs = folded_costs(session, target)
    query = [str(session.perf2db), "query", target.name, "--format", "raw-csv"]
    for pair in PAIRS:
        wanted = sum(period for stack, period in costs.items() if all(f in stack for f in pair))
        expect(f"some cost below {pair}", wanted > 0, True)

        def check_sum(output: Path, wanted: int = wanted) -> None:
            expect("period", int(rows_of(output)[0]["period"]), wanted)

        for name, form in FORMS.items():
            condition = " AND ".join(form.format(function) for function in pair)
            sql = f"SELECT sum(period) AS period FROM stack_costs c WHERE {condition}"
            yield Job(f"below {' and '.join(pair)}, by {name}", [*query, sql], check_sum)

    def check_paths(output: Path) -> None:
        hottest = [(" > ".join(stack), period) for stack, period in costs.most_common(5)]
        rows = [(row["path"], int(row["period"])) for row in rows_of(output)]
        # The export does not mark cut stacks.
        shown = [(path.split("] > ", path.startswith("[stack cut"))[-1], p) for path, p in rows]
        expect("the hottest paths are shown", [row for row in hottest if row not in shown], [])

    yield Job("hot-paths", [*query, "hot-paths", "--limit", "20"], check_paths)


def stack_questions(session: Session) -> None:
    recording = session.recording("named-javac")
    for perf_map in recording.folder.glob("perf-*.map"):
        if not Path("/tmp", perf_map.name).exists():
            shutil.copy2(perf_map, "/tmp")
    report = session.beside("perf", peers.perf_report(recording))
    for target in both_targets(session):
        target.empty()
        run(session.perf2db, recording.path, "-o", target.name)
        timings = [session.measure(job) for job in jobs(session, target)]
        print_timings(f"Stack questions on {recording.name}, {target.kind}", [*timings, report])
        for timing in timings:
            session.goal_faster(f"{timing.title}, on {target.kind}", timing, report, 2)


CASES: dict[str, Callable[[Session], None]] = {"stack-questions": stack_questions}
