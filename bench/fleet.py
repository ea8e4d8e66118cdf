"""What the profiles that are already stored cost: for one profile, and for one server."""

import secrets
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Callable

from session import Session, duration, print_table
from targets import Postgres, Sqlite, Target, both_targets, value
from timing import Job
from tools import BenchError, Command, expect, run

FEW, MANY, MOST_GROWTH = 10, 1000, 1.5
SERVER_SIZES = (2, 8, 32)  # in profiles of the C++ workload
LOADERS = 2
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


CASES: dict[str, Callable[[Session], None]] = {
    "stored-profiles": stored_profiles,
    "one-server": one_server,
}
