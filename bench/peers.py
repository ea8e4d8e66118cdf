"""The other tools, each with its default options and a check that it read every sample."""

import gzip
import json
import re
from pathlib import Path

from session import Session
from targets import POSTGRES_SIZE, Sqlite, value
from timing import Job
from tools import BenchError, expect
from workloads import Recording

EXPORTERS = Path("/usr/lib/perf-core/scripts/python")


def samply(session: Session, recording: Recording) -> Job:
    output = session.scratch / "profile.json.gz"

    def check(_: Path) -> str:
        threads = json.loads(gzip.decompress(output.read_bytes()))["threads"]
        samples = sum(thread["samples"]["length"] for thread in threads)
        # It leaves out a sample that has the same time as its thread's last.
        if samples < 0.99 * recording.samples:
            raise BenchError(f"only {samples} of {recording.samples} samples")
        return f"{samples:,} samples; resolves no symbols"

    return Job(
        "samply",
        [session.samply, "import", "--save-only", recording.path],
        check,
        reset=lambda: output.unlink(missing_ok=True),
        size=lambda: output.stat().st_size,
    )


def exporter_command(recording: Recording, script: str, database: str) -> list[str | Path]:
    command: list[str | Path] = ["perf", "script", "-i", recording.path, "-s", EXPORTERS / script]
    return [*command, database, "all", "calls", "callchains"]


def check_exported(samples: int, recording: Recording) -> str:
    expect("exported samples", samples, recording.samples)
    return f"{samples:,} samples; no lines or inlined functions"


COUNT_EXPORTED = "select count(*) from samples where id > 0"


def sqlite_exporter(session: Session, recording: Recording) -> Job:
    target = Sqlite(session.scratch / "exported.db")
    return Job(
        "export-to-sqlite.py",
        exporter_command(recording, "export-to-sqlite.py", target.name),
        lambda _: check_exported(value(target, COUNT_EXPORTED), recording),
        reset=target.empty,
        size=target.size,
    )


def postgres_exporter(session: Session, recording: Recording) -> Job:
    server = session.postgres
    exported = type(server.admin)(server.uri("exported", "admin"))
    return Job(
        "export-to-postgresql.py",
        exporter_command(recording, "export-to-postgresql.py", "exported"),
        lambda _: check_exported(exported.value(COUNT_EXPORTED), recording),
        reset=lambda: server.admin.run("drop database if exists exported; checkpoint"),
        size=lambda: int(exported.value(POSTGRES_SIZE)),
        environment={"PGHOST": str(server.folder), "PGPORT": str(server.port), "PGUSER": "admin"},
    )


def perf_script(recording: Recording) -> Job:
    def check(output: Path) -> str:
        samples = len(re.findall(rb" \d+\.\d{6}: ", output.read_bytes()))
        expect("printed samples", samples, recording.samples)
        return f"{samples:,} samples printed"

    return Job("perf script", ["perf", "script", "-i", recording.path], check, discards_output=True)


def perf_report(recording: Recording) -> Job:
    def check(output: Path) -> None:
        expect("a row with a share", bool(re.search(rb"\d\.\d\d%", output.read_bytes())), True)

    options = "--stdio --no-inline -g none".split()
    return Job("perf report", ["perf", "report", *options, "-i", recording.path], check)


def address_list(session: Session, target: Sqlite, dso: str) -> tuple[str, Path, int]:
    """The binary's path, a file of its distinct sampled addresses, and their number."""
    rows = target.rows(
        "select distinct path, address from locations join dsos on dsos.id = dso_id"
        f" where name = '{dso}' and address is not null order by address"
    )
    if not rows:
        raise BenchError(f"no address in {dso} was resolved")
    listing = session.scratch / "addresses"
    listing.write_text("".join(f"{address:#x}\n" for _, address in rows))
    return rows[0][0], listing, len(rows)


def llvm_symbolizer(session: Session, target: Sqlite, dso: str) -> Job:
    path, listing, count = address_list(session, target, dso)

    def check(output: Path) -> str:
        answers = output.read_text().strip().split("\n\n")
        expect("answers", len(answers), count)
        lined = sum("??:0" not in answer for answer in answers)
        expect("most answers have lines", lined > count / 2, True)
        return f"{count:,} addresses of {dso}, {lined:,} with lines"

    return Job("llvm-symbolizer", ["llvm-symbolizer", f"--obj={path}"], check, stdin=listing)
