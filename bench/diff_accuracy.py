"""Measures how often the query diff raises a false alarm, and how often it finds a slowdown."""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from diff_workloads import PROGRAMS, SLOWDOWNS, Program, recordings
from session import print_table
from tools import ROOT, run

RUNS_A_SIDE = [1, 5]
MEASURES = ["both", "cost", "share"]
MOST_FALSE_ALARMS = 0.05

Case = tuple[int, str, int]  # runs a side, measure, slowdown


@dataclass
class Counts:
    tried: Counter[Case] = field(default_factory=Counter)
    flagged: Counter[Case] = field(default_factory=Counter)


def comparisons(
    ids: dict[int, list[int]], draws: int
) -> Iterator[tuple[int, int, list[int], list[int]]]:
    """Runs a side, the slowdown, and two random sets of profiles that have none in common."""
    chance = random.Random(1)
    for runs in RUNS_A_SIDE:
        for slowdown in sorted(ids):
            for _ in range(draws if slowdown else 4 * draws):
                base = chance.sample(ids[0], runs)
                others = [profile for profile in ids[slowdown] if profile not in base]
                yield runs, slowdown, base, chance.sample(others, runs)


def is_flagged(rows: list[dict[str, str]], program: Program, slowdown: int) -> bool:
    """Any change between equal runs is a false alarm. A slowdown must be put on its function."""
    if not slowdown:
        return any(row["verdict"] in ("regression", "improvement") for row in rows)
    names = [row["function"] or row["dso"] or "" for row in rows if row["verdict"] == "regression"]
    return any(re.match(str(program.slowed), name) for name in names)


def count(arguments: argparse.Namespace, program: Program, counts: Counts) -> None:
    perf2db, runs = arguments.perf2db, recordings(
        arguments.recordings, program, arguments.frequency
    )
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch, "perf.db")
        run(perf2db, "-q", *(path for _, path in runs), "-o", database)
        listed = run(perf2db, "query", database, "select name, id from profiles", "-f", "json")
        id_of = {Path(row["name"]).stem: row["id"] for row in json.loads(listed)}
        ids = {size: [id_of[path.stem] for s, path in runs if s == size] for size, _ in runs}
        for runs_a_side, slowdown, base, chosen in comparisons(ids, arguments.draws):
            sides = "--base", ",".join(map(str, base)), "--profile", ",".join(map(str, chosen))
            for measure in MEASURES:
                options = "--measure", measure, "--limit", 50, "-f", "json"
                rows = json.loads(run(perf2db, "query", database, "diff", *sides, *options))
                counts.tried[runs_a_side, measure, slowdown] += 1
                counts.flagged[runs_a_side, measure, slowdown] += is_flagged(
                    rows, program, slowdown
                )


def print_counts(counts: Counts) -> None:
    def cell(case: Case) -> str:
        return f"{counts.flagged[case]} of {counts.tried[case]}"

    print_table(
        "runs a side | measure | false alarms | " + " | ".join(f"+{s}% found" for s in SLOWDOWNS),
        (
            [runs, measure, *(cell((runs, measure, slowdown)) for slowdown in [0, *SLOWDOWNS])]
            for runs in RUNS_A_SIDE
            for measure in MEASURES
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="programs (default: those that had no part in tuning the test)")
    add("--perf2db", type=Path, default=ROOT / "build/perf2db")
    add("--recordings", type=Path, default=ROOT / "build/bench/diff", help="where they are kept")
    add("--frequency", type=int, default=4000, help="samples a second (default: 4000)")
    add("--draws", type=int, default=10, help="comparisons for each slowdown (default: 10)")
    arguments = parser.parse_args()
    known = {program.name: program for program in PROGRAMS}
    if set(arguments.names) - set(known):
        parser.error(f"the programs are {' '.join(known)}")
    arguments.recordings.mkdir(parents=True, exist_ok=True)
    counts = Counts()
    for name in arguments.names or [program.name for program in PROGRAMS if program.is_held_out]:
        count(arguments, known[name], counts)
    print_counts(counts)
    for runs in RUNS_A_SIDE:
        if counts.flagged[runs, "both", 0] > MOST_FALSE_ALARMS * counts.tried[runs, "both", 0]:
            sys.exit(f"FAILED: over {MOST_FALSE_ALARMS:.0%} false alarms with {runs} a side")
    if counts.flagged[5, "cost", 100] < 0.9 * counts.tried[5, "cost", 100]:
        sys.exit("FAILED: five runs a side found under 90% of the doubled functions")


if __name__ == "__main__":
    main()
