"""The two kinds of database behind one interface, and the import that fills them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from session import Session
from timing import Job
from tools import BenchError, expect
from workloads import MOSTLY_WITH_DEBUG_INFO, Recording

POSTGRES_SIZE = (
    "select sum(pg_total_relation_size(oid)) from pg_class"
    " where relkind = 'r' and relnamespace = 'public'::regnamespace"
)


class Sqlite:
    kind = "SQLite"

    def __init__(self, path: Path):
        self.path = path
        self.name = str(path)

    def empty(self) -> None:
        for ending in ("", "-wal", "-shm"):
            Path(self.name + ending).unlink(missing_ok=True)

    def rows(self, sql: str) -> list[Any]:
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()

    def size(self) -> int:
        return self.path.stat().st_size


class Postgres:
    kind = "PostgreSQL"

    def __init__(self, server: Any):
        self.admin = server.admin
        self.database = server.new_database()
        self.name = str(self.database)

    def empty(self) -> None:
        self.database.run("drop schema public cascade; create schema public")
        # Or else this run would pay for writing out the one before.
        self.admin.run("checkpoint")

    def rows(self, sql: str) -> list[Any]:
        return list(self.database.rows(sql))

    def size(self) -> int:
        return int(self.database.value(POSTGRES_SIZE))


Target = Sqlite | Postgres


def new_sqlite(session: Session) -> Sqlite:
    return Sqlite(session.scratch / "perf.db")


def both_targets(session: Session) -> list[Target]:
    if "postgresql" in session.skipped:
        return [new_sqlite(session)]
    return [new_sqlite(session), Postgres(session.postgres)]


def value(target: Target, sql: str) -> Any:
    return target.rows(sql)[0][0]


def check_import(target: Target, recording: Recording) -> str:
    """Every sample that perf counts is stored and rolled up, and names were looked up."""
    samples = recording.samples
    expect("samples", value(target, "select count(*) from samples"), samples)
    costs = "select coalesce(sum(self_samples), 0) from"
    recorded = "where event not in ('off-cpu', 'on-cpu')"
    expect("samples in costs", value(target, f"{costs} function_costs {recorded}"), samples)
    named = value(target, f"{costs} function_costs {recorded} and function is not null") / samples
    lined = value(target, f"{costs} line_costs {recorded} and line is not null") / samples
    if not named:
        raise BenchError("no sample has a function")
    if recording.name in MOSTLY_WITH_DEBUG_INFO and lined < 0.3:
        raise BenchError(f"only {lined:.1%} of the samples have a line")
    if recording.name == "tracepoints":
        expect("with fields", value(target, "select count(*) from sample_tracepoints"), samples)
    nodes = value(target, "select count(*) from stacks")
    return f"{samples:,} samples, {named:.1%} named, {lined:.1%} with a line, {nodes:,} tree nodes"


def import_job(session: Session, recording: Recording, target: Target, *options: str) -> Job:
    return Job(
        " ".join(["perf2db", *options, "into", target.kind]),
        [session.perf2db, *recording.paths, *options, "-o", target.name],
        check=lambda _: check_import(target, recording),
        reset=target.empty,
        size=target.size,
    )
