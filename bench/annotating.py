"""A function's source and instructions, beside perf annotate."""

import csv
import re
from pathlib import Path
from typing import Callable

from session import Session, print_timings
from targets import both_targets
from timing import Job
from tools import expect, run


def annotate_on(session: Session, workload: str) -> None:
    recording = session.recording(workload)
    for target in both_targets(session):
        target.empty()
        run(session.perf2db, recording.path, "-o", target.name)
        # perf knows a function only by its symbol, with all that is inlined into it.
        ours = [str(session.perf2db), "annotate", target.name, "--no-inline"]
        rows = list(csv.DictReader(run(*ours, "--asm", "--format", "raw-csv").splitlines()))
        symbol = max(rows, key=lambda row: int(row["self_samples"]))["symbol"]
        expected = {
            int(row["address"]): int(row["self_samples"])
            for row in rows
            if row["symbol"] == symbol and row["self_samples"] != "0"
        }

        def check_ours(output: Path) -> None:
            expect(
                "a row with a share", bool(re.search(rb"\d% +\w+ \|", output.read_bytes())), True
            )

        def check_perf(output: Path, expected: dict[int, int] = expected) -> None:
            found = re.findall(rb"^ +([1-9]\d*) +: +(\w+): ", output.read_bytes(), re.M)
            expect("samples by instruction", {int(at, 16): int(n) for n, at in found}, expected)

        perf = ["perf", "annotate", "--stdio", "-n", "--no-demangle", "-i", str(recording.path)]
        peer = session.beside("perf", Job("perf annotate", [*perf, symbol], check_perf))
        choices: list[list[str]] = [[], ["--asm"]]
        timings = [
            session.measure(Job(" ".join(["annotate", *options]), [*ours, *options], check_ours))
            for options in choices
        ]
        print_timings(f"Annotating {recording.name}, {target.kind}", [*timings, peer])
        session.goal_faster(f"annotate --asm on {workload}, {target.kind}", timings[1], peer, 2)


def annotating(session: Session) -> None:
    for workload in ("cpp", "python"):
        annotate_on(session, workload)


CASES: dict[str, Callable[[Session], None]] = {"annotate": annotating}
