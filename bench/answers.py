"""Every command, named query and view, on both databases, on a small and a large profile."""

import csv
import gzip
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

import peers
from session import Session, duration, print_table, print_timings
from targets import Sqlite, Target, both_targets, value
from timing import Job, Timing
from tools import ROOT, BenchError, Command, expect, run

VIEW_ROWS = 10_000
# What a cpu-clock recording leaves empty is read from another large one.
SPECIAL_RECORDINGS = {
    "memory": "faults",
    "memory_details": "faults",
    "off-cpu": "switches",
    "off_cpu_details": "switches",
    "sched-latency": "switches",
    "on_cpu_details": "switches",
    "tracepoint_fields": "switches",
}
# These read rows of samples or walk the call tree. The others read rolled-up costs.
SCANNING_QUERIES = {"timeline", "hot-paths", "memory", "branches"}


@dataclass
class Loaded:
    """A database that holds an earlier profile to compare with, and the one that is measured."""

    session: Session
    target: Target
    earlier: str
    recording: str
    special: dict[str, str]

    def __post_init__(self) -> None:
        self.target.empty()
        names = [*sorted(set(self.special.values())), self.earlier, self.recording]
        self.ids = {name: self.load(name) for name in names}

    def load(self, name: str) -> int:
        path = self.session.recording(name).path
        return int(
            run(self.session.perf2db, path, "--label", f"run={name}", "-o", self.target.name)
        )

    def profile(self, subject: str = "") -> int:
        return self.ids[self.special.get(subject, self.recording)]

    def command(self, name: str, *arguments: str | int | Path) -> Command:
        return [self.session.perf2db, name, self.target.name, *arguments]

    def count(self, table: str, profile: int) -> int:
        return int(value(self.target, f"select count(*) from {table} where profile_id = {profile}"))


def csv_rows(output: Path) -> int:
    with open(output, newline="", encoding="utf-8") as file:
        return sum(1 for _ in csv.reader(file)) - 1


def query_jobs(loaded: Loaded) -> Iterator[Job]:
    for name in sorted(path.stem for path in (ROOT / "sql").glob("*.sql")):
        choice: Command = ["--profile", loaded.profile(name)] if name in loaded.special else []
        if name == "diff":
            choice = ["--base", loaded.ids[loaded.earlier]]
        command = loaded.command("query", name, *map(str, choice))
        # A table shows the first 20 rows of what CSV shows whole.
        whole = loaded.session.scratch / "whole.csv"
        whole.write_text(run(*command, "--format", "csv"), encoding="utf-8")
        rows = min(csv_rows(whole), 20)

        def check(output: Path, rows: int = rows) -> str:
            expect("a line for each row", output.read_text().count("\n") >= rows, True)
            return "" if rows > 0 else "no rows"

        yield Job(f"query {name}", command, check)


def view_jobs(loaded: Loaded, views: list[str]) -> Iterator[Job]:
    def job(title: str, sql: str) -> Job:
        rows = value(loaded.target, f"select count(*) from ({sql}) q")

        def check(output: Path) -> str:
            expect("rows", max(csv_rows(output), 0), rows)
            return "" if rows else "no rows"

        return Job(title, loaded.command("query", sql, "--format", "csv"), check)

    for view in views:
        sql = f"select * from {view} where profile_id = {loaded.profile(view)} limit {VIEW_ROWS}"
        yield job(f"view {view}", sql)
    mine = f"where profile_id = {loaded.profile()}"
    stack = value(loaded.target, f"select max(stack_id) from samples {mine}")
    yield job("one stack of stack_frames", f"select * from stack_frames where stack_id = {stack}")
    sql = f"select comm, function, sum(period) from sample_details {mine} group by comm, function"
    yield job("all of sample_details, grouped", sql)


def command_jobs(loaded: Loaded) -> Iterator[Job]:
    target, profile, page = loaded.target, loaded.profile(), loaded.session.scratch / "flame.html"
    mine = f"where profile_id = {profile}"
    period = value(target, f"select sum(total_period) from events {mine}")
    frames = loaded.count("frames", profile)
    top = f"select function from function_costs {mine} and function not like '%<%'"
    hottest = value(target, f"{top} order by self_period desc limit 1").encode()

    def shows(content: bytes, wanted: bytes = hottest) -> None:
        expect(f"the output has {wanted!r}", wanted in content, True)

    def check_folded(output: Path) -> None:
        lines = output.read_bytes().splitlines()
        expect("folded period", sum(int(line.rsplit(b" ", 1)[1]) for line in lines), period)

    yield Job("list", loaded.command("list"), lambda out: shows(out.read_bytes(), b"run="))
    yield Job(
        "label",
        loaded.command("label", "--profile", profile, "commit=abc"),
        lambda _: expect("labels", loaded.count("labels", profile), 2),
    )
    yield Job(
        "flamegraph",
        loaded.command("flamegraph", "-o", page),
        lambda _: shows(page.read_bytes()),
        reset=lambda: page.unlink(missing_ok=True),
    )
    yield Job("export folded", loaded.command("export", "--format", "folded"), check_folded)
    yield Job(
        "export pprof",
        loaded.command("export", "--format", "pprof"),
        lambda output: shows(gzip.decompress(output.read_bytes())),
    )
    yield Job(
        "symbolize",
        loaded.command("symbolize", "--profile", profile),
        lambda _: expect("frames", loaded.count("frames", profile), frames),
    )
    path = loaded.session.recording(loaded.recording).path
    yield Job(
        "import of a duplicate",
        [loaded.session.perf2db, path, "-o", target.name],
        lambda output: expect("profile", int(output.read_text()), profile),
    )
    others = len(loaded.ids) - 1
    yield Job(
        "delete",
        loaded.command("delete", "--label", f"run={loaded.recording}"),
        lambda _: expect("profiles", value(target, "select count(*) from profiles"), others),
        reset=lambda: loaded.load(loaded.recording),
    )


def resolve_job(session: Session, target: Sqlite) -> Job:
    path, listing, count = peers.address_list(session, target, "containers")

    def check(output: Path) -> str:
        expect("a line for each address", output.read_text().count("\n") >= count, True)
        return f"{count:,} addresses"

    return Job("perf2db resolve", [session.perf2db, "resolve", path], check, stdin=listing)


def time_all(loaded: Loaded, views: list[str]) -> dict[str, Timing]:
    timings = {}
    for jobs in (query_jobs(loaded), view_jobs(loaded, views), command_jobs(loaded)):
        for job in jobs:
            try:
                timings[job.title] = loaded.session.measure(job)
            except BenchError as error:
                loaded.session.fail(f"{job.title} on {loaded.target.kind}: {error}")
    return timings


def judge(session: Session, columns: dict[str, dict[str, Timing]], report: Timing | None) -> None:
    for kind, timings in columns.items():
        queries = {title[6:]: t for title, t in timings.items() if title.startswith("query ")}
        for limit, names in (
            (50, queries.keys() - SCANNING_QUERIES),
            (1000, queries.keys() & SCANNING_QUERIES),
        ):
            slowest = max(names, key=lambda name: queries[name].seconds)
            subject = f"slowest of {len(names)} named queries on {kind}: {slowest}"
            session.goal_at_most(subject, queries[slowest].seconds * 1000, limit, " ms")
        session.goal_faster(f"top-functions on {kind}", queries["top-functions"], report, 50)
        if "flamegraph" in timings:
            session.goal_faster(f"flamegraph on {kind}", timings["flamegraph"], report, 4)


def cell(timing: Timing | None) -> str:
    if not timing:
        return "failed"
    remark = f" ({timing.remark})" if timing.remark else ""
    return f"{duration(timing.seconds)}, {timing.peak_mib:.0f} MiB{remark}"


def answers(session: Session, earlier: str, recording: str, is_large: bool) -> None:
    columns: dict[str, dict[str, Timing]] = {}
    for target in both_targets(session):
        loaded = Loaded(session, target, earlier, recording, SPECIAL_RECORDINGS if is_large else {})
        if isinstance(target, Sqlite):
            views = [
                row[0] for row in target.rows("select name from sqlite_master where type='view'")
            ]
            resolve = session.measure(resolve_job(session, target))
        columns[target.kind] = time_all(loaded, views)

    print(f"### Commands, queries and views on {recording}\n")
    titles = dict.fromkeys(title for timings in columns.values() for title in timings)
    rows = (
        [title, *(cell(timings.get(title)) for timings in columns.values())] for title in titles
    )
    print_table(" | ".join(["what", *columns]), rows)
    report = session.beside("perf", peers.perf_report(session.recording(recording)))
    print_timings(f"Without a database, on {recording}", [resolve, report])
    if is_large:
        judge(session, columns, report)


CASES: dict[str, Callable[[Session], None]] = {
    "small-answers": partial(answers, earlier="small-files", recording="hundred", is_large=False),
    "large-answers": partial(answers, earlier="cpp", recording="million", is_large=True),
}
