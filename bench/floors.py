"""Parts of an import that no converter could avoid, each done alone by the plainest means."""

from pathlib import Path

from session import Session
from targets import Postgres, Sqlite, value
from timing import Job
from tools import expect, run
from workloads import PROGRAMS, Recording


def read_file(recording: Recording) -> Job:
    return Job(
        "floor: read the file",
        ["cat", *recording.paths],
        lambda output: f"{output.stat().st_size / 1e6:.1f} MB",
        discards_output=True,
    )


def inflate_debug_info(session: Session, target: Sqlite) -> Job:
    program = session.scratch / "inflate"
    if not program.exists():
        run("gcc", "-O2", PROGRAMS / "inflate.c", "-o", program, "-lelf", "-ldeflate")
    paths = [Path(path) for (path,) in target.rows("select distinct symbol_path from dsos") if path]
    return Job(
        "floor: inflate the debug info",
        [program, *filter(Path.is_file, paths)],
        lambda output: f"{int(output.read_text()) / 1e6:.1f} MB inflated, on one core",
    )


def insert_rows(session: Session, source: Sqlite) -> Job:
    copy = Sqlite(session.scratch / "copy.db")
    tables = [name for (name,) in source.rows("select name from sqlite_master where type='table'")]
    tables = [name for name in tables if not name.startswith("sqlite_")]
    sql = f"attach '{source.name}' as source; pragma main.journal_mode = off; begin;"
    sql += "".join(f"create table {name} as select * from source.{name};" for name in tables)

    def count(target: Sqlite) -> int:
        return sum(value(target, f"select count(*) from {name}") for name in tables)

    def check(_: Path) -> str:
        expect("copied rows", count(copy), count(source))
        return f"{count(copy):,} rows, no index"

    return Job("floor: insert the rows", ["sqlite3", copy.name, f"{sql}commit"], check, copy.empty)


def copy_samples(session: Session, target: Postgres, recording: Recording) -> Job:
    dump = session.scratch / "samples.copy"
    target.database.run(f"\\copy samples to '{dump}' (format binary)")
    return Job(
        "floor: binary COPY of the samples",
        ["psql", "-Xq", target.name, "-c", f"\\copy bare from '{dump}' (format binary)"],
        lambda _: expect("rows", value(target, "select count(*) from bare"), recording.samples),
        lambda: target.database.run("drop table if exists bare; create table bare (like samples)"),
    )


def decompress(session: Session, plain: Recording) -> Job:
    packed = session.scratch / "plain.zst"
    run("zstd", "-1", "-f", plain.path, "-o", packed)
    return Job(
        "zstd -d",
        ["zstd", "-dc", packed],
        lambda output: expect("bytes", output.stat().st_size, plain.path.stat().st_size),
        discards_output=True,
    )
