"""Times perf2db beside its peers and prints Markdown. docs/performance.md gives the method."""

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import annotating
import answers
import appends
import disk_cache
import flame
import fleet
import imports
import narrowing
import parquet
import released
import scale
import traces
import stack_questions
import waits
from session import Session, print_table
from tools import ROOT, BenchError, run

GROUPS = {
    "imports": {**imports.CASES, **appends.CASES, **disk_cache.CASES, **released.CASES},
    "answers": {
        **answers.CASES,
        **flame.CASES,
        **narrowing.CASES,
        **stack_questions.CASES,
        **annotating.CASES,
    },
    "shapes": answers.SHAPE_CASES,
    "scale": scale.CASES,
    "traces": traces.CASES,
    "waits": waits.CASES,
    "fleet": {**fleet.CASES, **parquet.CASES},
}
DEFAULT_GROUPS = ["imports", "answers"]
CASES = {name: case for cases in GROUPS.values() for name, case in cases.items()}
PEERS = ["samply", "exporter", "llvm-symbolizer", "perf", "separate-runs"]
SKIPPABLE = [*PEERS, "peers", "floors", "postgresql"]


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"\n  {group}: {' '.join(cases)}" for group, cases in GROUPS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"groups and their cases:{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", help=f"groups or cases (default: {' '.join(DEFAULT_GROUPS)})")
    add("--skip", action="append", default=[], choices=SKIPPABLE, help="leave out (repeatable)")
    add("--runs", type=int, default=5, help="the most timed runs of one job (default: 5)")
    add("--perf2db", type=Path, default=ROOT / "build/perf2db")
    add("--recordings", type=Path, default=ROOT / "build/bench", help="where they are kept")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in GROUPS and name not in CASES:
            parser.error(f"no group or case is named {name}{listing}")
    if arguments.runs < 1:
        parser.error("--runs takes a number from 1")
    return arguments


def install_samply(store: Path) -> Path:
    samply = store / "samply/bin/samply"
    if not samply.exists():
        if not shutil.which("micromamba"):
            sys.exit("samply comes from conda-forge: install micromamba, or pass --skip samply")
        run("micromamba", "create", "-yq", "-p", store / "samply", "-c", "conda-forge", "samply")
    return samply


def isolate(store: Path, scratch: Path) -> None:
    """The system's tools, caches of the benchmark's own, and no servers to ask."""
    (store / "home").mkdir(exist_ok=True)
    os.environ.update(HOME=str(store / "home"), PATH="/usr/bin:/usr/sbin")
    for name in list(os.environ):
        if name.startswith(("DEBUGINFOD_", "PG", "XDG_", "PYTHON", "PERF2DB_DISK_")):
            del os.environ[name]
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")


def print_machine(session: Session) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    tools = [session.perf2db, "perf", "sqlite3", "psql", "llvm-symbolizer"]
    tools += [] if "samply" in session.skipped else [session.samply]
    versions = []
    for tool in tools:
        number = re.findall(r"\d+\.[\d.]+", run(str(tool), "--version"))[0]
        versions.append(f"{Path(str(tool)).name} {number}")
    print(f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()},")
    print(
        f"{memory:.0f} GiB, Linux {platform.release()}, load {os.getloadavg()[0]:.1f} at the start."
    )
    print(f"{', '.join(versions)}.\n")


def main() -> int:
    arguments = parse_arguments()
    store = arguments.recordings.resolve()
    store.mkdir(parents=True, exist_ok=True)
    skipped = set(arguments.skip) | set(PEERS if "peers" in arguments.skip else [])
    samply = Path("samply") if "samply" in skipped else install_samply(store)
    with ExitStack() as cleanups:
        # Beside the build, since /tmp may be in memory.
        program = arguments.perf2db.resolve()
        scratch = cleanups.enter_context(tempfile.TemporaryDirectory(dir=program.parent))
        isolate(store, Path(scratch))
        session = Session(program, samply, store, Path(scratch), arguments.runs, skipped, cleanups)
        print_machine(session)
        for name in arguments.names or DEFAULT_GROUPS:
            for case in GROUPS.get(name, [name]):
                print(case, file=sys.stderr)
                try:
                    CASES[case](session)
                except BenchError as error:
                    session.fail(f"{case}: {error}")
    print("### Goals\n")
    print_table("subject | measured | goal | result", session.goals)
    for failure in session.failures:
        print(f"FAILED: {failure}")
    return 1 if session.failures else 0


if __name__ == "__main__":
    sys.exit(main())
