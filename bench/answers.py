"""Every command, named query and view, on both databases, on profiles of six shapes."""

import csv
import gzip
import shutil
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Callable, Iterator

import fleet
import peers
from session import Session, duration, print_table, print_timings
from targets import Sqlite, Target, both_targets, value
from timing import Job, Timing, TooSlow
from tools import ROOT, BenchError, Command, expect, run

VIEW_ROWS = 10_000
LIMIT_SECONDS = 20
# These queries and views are empty unless the recording is of a special kind.
WAITS = "off-cpu sched-latency wakers off_cpu_details on_cpu_details wakeup_details".split()
WAITS += ["wait_sites", "tracepoint_fields"]
MEMORY = ["memory", "memory-by-mapping", "memory_details"]
SYSCALLS = ["syscalls", "syscall_details"]
BRANCHES = ["branches", "branch_costs"]
CALLS = ["calls", "slowest-calls", "call_details"]
MAY_BE_EMPTY = {*WAITS, *MEMORY, *SYSCALLS, *BRANCHES, *CALLS, "inlined"}
# These read rows of samples or of stacks. The others read costs by function or line.
SCANNING_QUERIES = {"timeline", "hot-paths", *MEMORY, *BRANCHES, *CALLS}
# {0} is the hottest function.
NARROWED = [
    "top-functions --focus ^{0}$",
    "top-functions --hide ^{0}$",
    "top-functions --time 10%-30%",
    "top-functions --where function='{0}'",
    "top-lines --ignore ^{0}$",
    "hot-paths --function {0}",
    "hot-paths --no-inline",
    "timeline --ignore ^{0}$",
]
ON_WAITS = ["top-functions --event wall", "timeline --event wall", "hot-paths --event off-cpu"]
ON_WAITS += ["off-cpu --time 10%-90%", "wakers --time 10%-90%", "wakers --function {0}"]


@dataclass
class Shape:
    recording: str
    earlier: str  # what diff compares it with
    special: dict[str, str] = field(default_factory=dict)  # recordings by query or view
    crowd: int = 0  # tiny profiles that are stored before
    neighbours: tuple[str, ...] = ()  # recordings that are stored before, and never asked about


SHAPES = {
    "small": Shape("hundred", "small-files"),
    "large": Shape(
        "million",
        "cpp",
        {
            **dict.fromkeys(WAITS, "scheduler"),
            **dict.fromkeys(MEMORY, "faults"),
            **dict.fromkeys(SYSCALLS, "tracepoints"),
            **dict.fromkeys(BRANCHES, "lbr"),
            **dict.fromkeys(CALLS, "trace"),
        },
    ),
    "deep": Shape("deep", "hundred", dict.fromkeys(WAITS, "deep-waits")),
    "wide": Shape("wide", "deep", dict.fromkeys(WAITS, "wide-waits")),
    "crowded": Shape("hundred", "small-files", crowd=10_000),
    "dwarfed": Shape("hundred", "small-files", neighbours=("wide", "wide-waits")),
}


@dataclass
class Loaded:
    """A database that holds the profiles of a shape."""

    session: Session
    target: Target
    shape: Shape
    ids: dict[str, int] = field(default_factory=dict)

    def fill(self) -> None:
        self.target.empty()
        if self.shape.crowd:
            folder = self.session.scratch / "crowd"
            if not folder.exists():
                fleet.tiny_recordings(folder, range(self.shape.crowd))
            run(self.session.perf2db, folder / "recordings", "-q", "-o", self.target.name)
        special = sorted(set(self.shape.special.values()))
        for name in [*self.shape.neighbours, *special, self.shape.earlier, self.shape.recording]:
            self.ids[name] = self.load(name)
        fleet.settle(self.target)

    def load(self, name: str) -> int:
        path = self.session.recording(name).path
        return int(
            run(self.session.perf2db, path, "--label", f"run={name}", "-o", self.target.name)
        )

    def profile(self, subject: str = "") -> int:
        return self.ids[self.shape.special.get(subject, self.shape.recording)]

    def command(self, name: str, *arguments: str | int | Path) -> Command:
        return [self.session.perf2db, name, self.target.name, *arguments]

    def count(self, table: str, profile: int) -> int:
        return int(value(self.target, f"select count(*) from {table} where profile_id = {profile}"))

    def hottest(self, subject: str = "") -> str:
        """Of the functions whose names need no quoting."""
        costs = (
            f"function_costs where profile_id = {self.profile(subject)} and function is not null"
        )
        names = self.target.rows(f"select function from {costs} order by self_period desc")
        return str(next(name for name, in names if name.isidentifier()))


def csv_rows(output: Path) -> int:
    with open(output, newline="", encoding="utf-8") as file:
        return sum(1 for _ in csv.reader(file)) - 1


def query_job(loaded: Loaded, title: str, words: str, subject: str) -> Job:
    is_special = subject in loaded.shape.special
    choice: list[str | int] = ["--profile", loaded.profile(subject)] if is_special else []
    if subject == "diff":
        choice = ["--base", loaded.ids[loaded.shape.earlier]]

    def check(output: Path) -> str:
        has_rows = output.read_text().count("\n") > 1
        expect("rows", has_rows or (subject in MAY_BE_EMPTY and not is_special), True)
        return "" if has_rows else "no rows"

    return Job(title, loaded.command("query", *words.split(), *choice), check)


def query_jobs(loaded: Loaded) -> Iterator[Job]:
    for name in sorted(path.stem for path in (ROOT / "sql").glob("*.sql")):
        yield query_job(loaded, f"query {name}", name, name)
    for subject, commands in (("", NARROWED), ("wakers", ON_WAITS)):
        if not subject or subject in loaded.shape.special:
            hottest = loaded.hottest(subject)
            for words in commands:
                yield query_job(loaded, words.format("F"), words.format(hottest), subject)


def view_jobs(loaded: Loaded, views: list[str]) -> Iterator[Job]:
    def job(title: str, sql: str) -> Job:
        rows = cache(lambda: int(value(loaded.target, f"select count(*) from ({sql}) q")))

        def check(output: Path) -> str:
            expect("rows", max(csv_rows(output), 0), rows())
            return "" if rows() else "no rows"

        return Job(title, loaded.command("query", sql, "--format", "csv"), check)

    for view in views:
        # Each row of these two is a whole stack.
        limit = VIEW_ROWS // 100 if view in ("stack_names", "wait_sites") else VIEW_ROWS
        sql = f"select * from {view} where profile_id = {loaded.profile(view)} limit {limit}"
        yield job(f"view {view}", sql)
    mine = f"where profile_id = {loaded.profile()}"
    stack = value(loaded.target, f"select max(stack_id) from samples {mine}")
    yield job("one stack of stack_frames", f"select * from stack_frames where stack_id = {stack}")
    sql = f"select comm, function, sum(period) from sample_details {mine} group by comm, function"
    yield job("all of sample_details, grouped", sql)


def report_jobs(loaded: Loaded) -> Iterator[Job]:
    hottest, scratch = loaded.hottest(), loaded.session.scratch
    events = f"events where profile_id = {loaded.profile()}"
    period = value(loaded.target, f"select sum(total_period) from {events}")

    def shows(content: bytes, wanted: str = hottest) -> None:
        expect(f"the output has {wanted}", wanted.encode() in content, True)

    def flame_graph(name: str, *options: str) -> Job:
        return Job(
            " ".join(["flamegraph", *options, "-o", name]),
            loaded.command("flamegraph", *options, "-o", scratch / name),
            lambda _: shows((scratch / name).read_bytes(), "</script>"),
            reset=lambda: (scratch / name).unlink(missing_ok=True),
        )

    def check_folded(output: Path) -> None:
        lines = output.read_bytes().splitlines()
        expect("folded period", sum(int(line.rsplit(b" ", 1)[1]) for line in lines), period)

    yield flame_graph("flame.html")
    yield flame_graph("flame.html", "--diff")
    yield flame_graph("flame.svg")
    yield flame_graph("flame.svg", "--inverted")
    yield Job("export folded", loaded.command("export", "--format", "folded"), check_folded)
    for kind in ("pprof", "firefox"):
        yield Job(
            f"export {kind}",
            loaded.command("export", "--format", kind),
            lambda output: shows(gzip.decompress(output.read_bytes())),
        )
    folder = scratch / "parquet"
    yield Job(
        "export parquet",
        loaded.command("export", "--format=parquet", "--profile", loaded.profile(), "-o", folder),
        lambda _: expect("files of samples", any((folder / "samples").rglob("*.parquet")), True),
        reset=lambda: shutil.rmtree(folder, ignore_errors=True),
    )
    yield Job(
        "annotate --asm",
        loaded.command("annotate", "--asm", "--function", hottest),
        lambda output: shows(output.read_bytes()),
    )


def command_jobs(loaded: Loaded) -> Iterator[Job]:
    target, profile, name = loaded.target, loaded.profile(), loaded.shape.recording
    frames = loaded.count("frames", profile)
    profiles = value(target, "select count(*) from profiles")
    yield Job(
        "list",
        loaded.command("list"),
        lambda output: expect("the label", f"run={name}" in output.read_text(), True),
    )
    yield Job(
        "label",
        loaded.command("label", "--profile", profile, "commit=abc"),
        lambda _: expect("labels", loaded.count("labels", profile), 2),
    )
    yield Job(
        "symbolize",
        loaded.command("symbolize", "--profile", profile),
        lambda _: expect("frames", loaded.count("frames", profile), frames),
    )
    yield Job(
        "import of a duplicate",
        [loaded.session.perf2db, loaded.session.recording(name).path, "-o", target.name],
        lambda output: expect("profile", int(output.read_text()), profile),
    )
    yield Job(
        "delete",
        loaded.command("delete", "--label", f"run={name}"),
        lambda _: expect("profiles", value(target, "select count(*) from profiles"), profiles - 1),
        reset=lambda: loaded.load(name),
    )


def resolve_job(session: Session, target: Sqlite) -> Job:
    path, listing, count = peers.address_list(session, target, "containers")

    def check(output: Path) -> str:
        expect("a line for each address", output.read_text().count("\n") >= count, True)
        return f"{count:,} addresses"

    return Job("perf2db resolve", [session.perf2db, "resolve", path], check, stdin=listing)


def time_all(loaded: Loaded, views: list[str]) -> dict[str, Timing | None]:
    """A job that was stopped at the limit has no timing."""
    timings: dict[str, Timing | None] = {}
    groups = query_jobs(loaded), view_jobs(loaded, views), report_jobs(loaded), command_jobs(loaded)
    for job in (job for jobs in groups for job in jobs):
        try:
            limited = replace(job, least_runs=1, limit_seconds=LIMIT_SECONDS)
            timings[job.title] = loaded.session.measure(limited)
        except TooSlow:
            timings[job.title] = None
        except BenchError as error:
            loaded.session.fail(f"{job.title} on {loaded.target.kind}: {error}")
    return timings


def judge_large(
    session: Session, kind: str, all_of: dict[str, Timing], report: Timing | None
) -> None:
    queries = {title[6:]: t for title, t in all_of.items() if title.startswith("query ")}
    for limit, names in (
        (50, queries.keys() - SCANNING_QUERIES),
        (1000, queries.keys() & SCANNING_QUERIES),
    ):
        slowest = max(names, key=lambda name: queries[name].seconds)
        subject = f"slowest of {len(names)} named queries on {kind}: {slowest}"
        session.goal_at_most(subject, queries[slowest].seconds * 1000, limit, " ms")
    for title, factor in (("query top-functions", 50), ("flamegraph -o flame.html", 4)):
        if title in all_of:
            session.goal_faster(f"{title} on {kind}", all_of[title], report, factor)


def judge(
    session: Session, name: str, kind: str, timings: dict[str, Timing | None], report: Timing | None
) -> None:
    ended = {title: timing for title, timing in timings.items() if timing}
    slowest = max(ended.values(), key=lambda timing: timing.seconds)
    stopped = ", ".join(title for title in timings if title not in ended)
    session.goal(
        f"slowest on the {name} profile in {kind}: {stopped or slowest.title}",
        "stopped" if stopped else duration(slowest.seconds),
        f"at most {LIMIT_SECONDS} s",
        not stopped,
    )
    if name == "large":
        judge_large(session, kind, ended, report)


def cell(timings: dict[str, Timing | None], title: str) -> str:
    timing = timings.get(title)
    if not timing:
        return f"over {LIMIT_SECONDS} s" if title in timings else "failed"
    remark = f" ({timing.remark})" if timing.remark else ""
    return f"{duration(timing.seconds)}, {timing.peak_mib:.0f} MiB{remark}"


def answers(session: Session, name: str) -> None:
    shape, columns, resolve = SHAPES[name], {}, None
    for target in both_targets(session):
        loaded = Loaded(session, target, shape)
        loaded.fill()
        if isinstance(target, Sqlite):
            views = [
                row[0] for row in target.rows("select name from sqlite_master where type='view'")
            ]
            if name in ("small", "large"):
                resolve = session.measure(resolve_job(session, target))
        columns[target.kind] = time_all(loaded, views)
        target.empty()

    print(f"### Commands, queries and views on the {name} profile\n")
    titles = dict.fromkeys(title for timings in columns.values() for title in timings)
    rows = ([title, *(cell(timings, title) for timings in columns.values())] for title in titles)
    print_table(" | ".join(["what", *columns]), rows)
    peer = peers.perf_report(session.recording(shape.recording))
    report = session.beside("perf", replace(peer, command=[*peer.command, "--max-stack", 1024]))
    print_timings(f"Without a database, on {shape.recording}", [resolve, report])
    for kind, timings in columns.items():
        judge(session, name, kind, timings, report)


def cases(*names: str) -> dict[str, Callable[[Session], None]]:
    return {f"{name}-answers": partial(answers, name=name) for name in names}


CASES = cases("small", "large")
SHAPE_CASES = cases(*SHAPES)
