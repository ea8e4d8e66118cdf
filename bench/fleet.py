"""What many profiles cost: short ones, merged ones, one among many, and a server full of them."""

import importlib
import os
import re
import resource
import secrets
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Callable

from session import Session, duration, print_table, print_timings
from targets import Postgres, Sqlite, Target, both_targets, import_job, value
from timing import Job
from tools import ROOT, BenchError, Command, expect, run

FEW, MANY, MOST_GROWTH = 10, 1000, 1.5
SERVER_SIZES = (2, 8, 32)  # in profiles of the C++ workload
LOADERS = 2
LEAST_SHRINKING = 5
# Ten times the profiles may take this many times as long: sorting and caches add a little.
GROWTH_SIZES, MOST_TENFOLD_GROWTH = (1_000, 10_000), 15
SUBJECT = ["--function=alpha"]
QUERY_OPTIONS = {"callers": SUBJECT, "callees": SUBJECT, "diff": ["--base=1"]}
QUERY_OPTIONS |= {"memory": ["--event=loads"], "memory-by-mapping": ["--event=loads"]}
QUERY_OPTIONS |= {"branches": ["--event=branches"]}
TOP_FUNCTIONS = "select function from function_costs where {} order by self_period desc limit 10"
ONE_PROFILE = {
    "function_costs by profile_id": TOP_FUNCTIONS.format("profile_id = {profile}"),
    "function_costs by event_id": TOP_FUNCTIONS.format("event_id = {event}"),
    "sample_details by profile_id": "select comm, function, sum(period) from sample_details"
    " where profile_id = {profile} group by 1, 2",
    "samples by profile_id": "select sum(period) from samples where profile_id = {profile}",
    "stack_frames by stack_id": "select * from stack_frames where stack_id = {stack}",
}
ALL_PROFILES = {
    "top functions, all profiles": "select dso, function, sum(self_period) from function_costs"
    " group by 1, 2 order by 3 desc limit 10",
    "all samples by thread name": "select comm, sum(period) from sample_details group by 1",
}


def converted(session: Session, workload: str, name: str = "source.db") -> Path:
    source = Sqlite(session.scratch / name)
    source.empty()
    run(session.perf2db, session.recording(workload).path, "-o", source.name)
    return source.path


def add_copies(session: Session, source: Path, target: Target, count: int) -> None:
    """With another fingerprint, a profile passes for another recording."""
    for _ in range(count):
        with closing(sqlite3.connect(source)) as database, database:
            database.execute("update profiles set fingerprint = ?", [secrets.token_hex(16)])
        run(session.perf2db, source, "-o", target.name)


def settle(target: Target) -> None:
    """Does now what the server would do in the background, during the measurements."""
    if isinstance(target, Postgres):
        target.database.run("vacuum analyze")
        target.admin.run("checkpoint")


def has_rows(output: Path) -> None:
    if len(output.read_text().splitlines()) < 2:
        raise BenchError("a query gave no rows")


def time_queries(
    session: Session, target: Target, queries: dict[str, list[str]]
) -> dict[str, float]:
    command: Command = [session.perf2db, "query", target.name, "--format=csv"]
    jobs = [Job(title, [*command, *words], has_rows) for title, words in queries.items()]
    return {job.title: session.measure(job).seconds for job in jobs}


def queries_of_last_profile(target: Target) -> dict[str, list[str]]:
    last = "select profile_id, event_id, stack_id from samples order by id desc limit 1"
    ids = dict(zip(("profile", "event", "stack"), target.rows(last)[0]))
    plain = {title: [sql.format(**ids)] for title, sql in ONE_PROFILE.items()}
    return {"top-functions": ["top-functions", f"--profile={ids['profile']}"], **plain}


def time_one_profile(session: Session, target: Target, stored: int) -> dict[str, float]:
    def has(count: int) -> Callable[[Path], None]:
        return lambda _: expect("profiles", value(target, "select count(*) from profiles"), count)

    add = [session.perf2db, session.recording("fleet").path, "--label=new=1", "-o", target.name]
    delete = [session.perf2db, "delete", target.name, "--label=new=1"]
    jobs = [
        Job("import", [*map(str, add)], has(stored + 1), lambda: run(*map(str, delete))),
        Job("delete", [*map(str, delete)], has(stored), lambda: run(*map(str, add))),
    ]
    times = time_queries(session, target, queries_of_last_profile(target))
    return {job.title: session.measure(job).seconds for job in jobs} | times


def stored_profiles(session: Session) -> None:
    source = converted(session, "fleet")
    for target in both_targets(session):
        target.empty()
        times = []
        for before, stored in ((0, FEW), (FEW, MANY)):
            add_copies(session, source, target, stored - before)
            settle(target)
            times.append(time_one_profile(session, target, stored))
        few, many = times
        print(f"### One profile among {FEW} and among {MANY:,}, in {target.kind}\n")
        rows = [(x, duration(few[x]), duration(many[x]), f"{many[x] / few[x]:.2f}x") for x in few]
        print_table(f"what | among {FEW} | among {MANY:,} | growth", rows)
        worst = max(few, key=lambda title: many[title] / few[title])
        subject = f"{MANY:,} profiles against {FEW} in {target.kind}, at worst ({worst})"
        session.goal_at_most(subject, many[worst] / few[worst], MOST_GROWTH, "x")
        target.empty()


def one_server(session: Session) -> None:
    if "postgresql" in session.skipped:
        return
    target = Postgres(session.postgres)
    sources = [converted(session, "cpp", f"source-{number}.db") for number in range(LOADERS)]
    each, rows, titles = session.recording("cpp").samples, [], []
    for before, stored in zip((0, *SERVER_SIZES), SERVER_SIZES):
        start = time.perf_counter()
        with ThreadPoolExecutor(LOADERS) as loaders:
            share = (stored - before) // LOADERS
            list(loaders.map(lambda source: add_copies(session, source, target, share), sources))
        rate = (stored - before) * each / (time.perf_counter() - start)
        expect("samples", value(target, "select count(*) from samples"), stored * each)
        settle(target)
        queries = {"top-functions, one profile": queries_of_last_profile(target)["top-functions"]}
        times = time_queries(session, target, queries | {t: [q] for t, q in ALL_PROFILES.items()})
        size = f"{target.size() / 1e9:.1f} GB ({target.size() / (stored * each):.0f} B a sample)"
        rows.append([f"{stored * each:,}", size, f"{rate:,.0f}", *map(duration, times.values())])
        titles = list(times)
    print("### One PostgreSQL server as it fills\n")
    print_table(" | ".join(["samples", "size", "samples loaded a second", *titles]), rows)
    target.empty()


def cpu_seconds(session: Session, target: Target, command: Command) -> float:
    """Of perf2db, and of the server's processes that served it."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        ticks = 0
        if isinstance(target, Postgres):
            time.sleep(0.2)  # The server counts a process once that has ended.
            status = Path(f"/proc/{session.postgres.process.pid}/stat").read_text().split()
            ticks = int(status[15]) + int(status[16])
        return children.ru_utime + children.ru_stime + ticks / os.sysconf("SC_CLK_TCK")

    before = used()
    run(*command)
    return used() - before


def short_profiles(session: Session) -> None:
    recording, rows = session.recording("short-python"), []
    ways: dict[str, tuple[list[str], int]] = {
        "a profile each": ([], len(recording.paths)),
        "--merge, 15 files": (["--merge"], 15),
        "--merge": (["--merge"], len(recording.paths)),
    }
    for target in both_targets(session):
        sizes = {}

        def note(title: str, seconds: float, count: int) -> None:
            samples = int(value(target, "select sum(self_samples) from function_costs"))
            if count == len(recording.paths):
                expect("samples in function_costs", samples, recording.samples)
            sizes[title] = target.size() / samples
            graph: Command = [session.perf2db, "flamegraph", target.name, "-p", "all", "-o"]
            graph_seconds = cpu_seconds(session, target, [*graph, session.scratch / "graph.html"])
            figures = [f"{sizes[title]:.0f}", f"{count / seconds:.0f}", duration(graph_seconds)]
            rows.append([target.kind, title, *figures])

        for title, (options, count) in ways.items():
            target.empty()
            command: Command = [session.perf2db, *recording.paths[:count], *options]
            note(title, cpu_seconds(session, target, [*command, "-o", target.name]), count)
            if title == "a profile each":
                compact: Command = [
                    session.perf2db,
                    "compact",
                    target.name,
                    "--older-than=1s",
                    "--per=100y",
                ]
                seconds = cpu_seconds(session, target, compact)
                expect("profiles", value(target, "select count(*) from profiles"), 1)
                if isinstance(target, Postgres):
                    target.database.run("vacuum full")
                note("then compact", seconds, count)
        ratio = sizes["a profile each"] / sizes["--merge"]
        subject = f"{len(recording.paths)} merged recordings in {target.kind}: smaller"
        session.goal(subject, f"{ratio:.1f}x", f"{LEAST_SHRINKING}x", ratio >= LEAST_SHRINKING)
        target.empty()
    print(f"### {len(recording.paths)} short recordings, {recording.samples:,} samples in all\n")
    headings = "bytes a sample | recordings a CPU second | CPU time of a flame graph"
    print_table(f"database | stored as | {headings}", rows)


def short_imports(session: Session) -> None:
    """PERF2DB_RELEASED may name the program of release 1.0, to compare with."""
    if "postgresql" in session.skipped:
        return
    recording, target = session.recording("short-python"), Postgres(session.postgres)

    def has_all_costs(_: Path) -> None:
        samples = value(target, "select sum(self_samples) from function_costs")
        expect("samples in function_costs", samples, recording.samples)

    job = import_job(session, recording, target)
    each = session.measure(job)
    merged = session.measure(
        replace(import_job(session, recording, target, "--merge"), check=has_all_costs)
    )
    released = None
    if program := os.environ.get("PERF2DB_RELEASED"):
        command = [program, *job.command[1:]]
        released = session.measure(replace(job, title="release 1.0", command=command))
    subject = f"{len(recording.paths)} short recordings into PostgreSQL"
    print_timings(subject, [each, merged, released])
    session.goal_faster(subject, each, released, 2)
    session.goal_faster(f"{subject} with --merge", merged, released, 5)


def tiny_recordings(folder: Path, numbers: range) -> Path:
    """The tests' written recordings, which put a few rows into every table."""
    sys.path.append(os.fspath(ROOT / "tests"))
    varied = importlib.import_module("support.varied")
    (folder / "recordings").mkdir(parents=True)
    library = varied.varied_library(folder)
    for number in numbers:
        varied.varied(number, library, 4).write(folder / f"recordings/{number}.data")
    return folder / "recordings"


def commands_on_all(session: Session) -> list[list[str]]:
    queries = re.findall(r"^  ([a-z-]+) ", run(session.perf2db, "query"), re.M)
    reports = [["query", name, *QUERY_OPTIONS.get(name, [])] for name in queries] + [
        ["query", "top-functions", "--focus=alpha"],
        ["flamegraph", "-o", "graph.html"],
        ["export", "--format=folded"],
        ["export", "--format=pprof", "--by-thread", "-o", "profile.pb.gz"],
        ["annotate", *SUBJECT],
    ]
    others = [["list"], ["compact", "--older-than=1d", "--per=1h", "--dry-run"]]
    return [[*report, "--profile=all"] for report in reports] + others


def growth(session: Session) -> None:
    parts = zip((0, *GROWTH_SIZES), GROWTH_SIZES)
    folders = [tiny_recordings(session.scratch / f"tiny-{b}", range(a, b)) for a, b in parts]
    for target in both_targets(session):
        target.empty()
        times: dict[str, list[float]] = {}
        for folder in folders:
            run(session.perf2db, folder, "-q", "-o", target.name)
            settle(target)
            for name, *words in commands_on_all(session):
                command: Command = [session.perf2db, name, target.name, *words]
                job = Job(" ".join([name, *words]), command, lambda _: None, least_runs=1)
                times.setdefault(job.title, []).append(session.measure(job).seconds)
        print(f"### Commands on all profiles, in {target.kind}\n")
        rows = [(x, duration(a), duration(b), f"{b / a:.1f}x") for x, (a, b) in times.items()]
        print_table(
            " | ".join(["what", *(f"{n:,} profiles" for n in GROWTH_SIZES), "growth"]), rows
        )
        worst = max(times, key=lambda title: times[title][1] / times[title][0])
        subject = f"Ten times the profiles in {target.kind}, at worst ({worst})"
        session.goal_at_most(subject, times[worst][1] / times[worst][0], MOST_TENFOLD_GROWTH, "x")
        target.empty()


CASES: dict[str, Callable[[Session], None]] = {
    "stored-profiles": stored_profiles,
    "one-server": one_server,
    "short-profiles": short_profiles,
    "short-imports": short_imports,
    "growth": growth,
}
