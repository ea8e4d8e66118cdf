"""`export --format parquet`. tests/engines has the same files read by real engines."""

import os
import random
import shutil
import signal
import stat
import sys
from collections import Counter

import pytest
from support import faults
from support.contents import TABLES, read
from support.parquet_reader import footer, read_file, read_table
from support.perf_writer import BASIC, CALLCHAIN
from support.product import ROOT, Database, convert, perf2db
from support.programs import build, run
from support.released_database import unpack
from support.scheduling import Scheduler
from support.short_recordings import NAMES, compact, random_recording, short_recording
from support.toy_profiles import Library, Sample, folded, random_samples
from support.traced_programs import TracedPrograms, trace_of
from support.varied import varied, varied_library

DAY = 24 * 60


@pytest.fixture
def library(tmp_path):
    (tmp_path / "recordings").mkdir()
    return Library(tmp_path / "recordings/toy.so", NAMES)


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def export(source, lake, *options, **expected):
    return perf2db("export", source, "--format", "parquet", "-o", lake, *options, **expected)


def by_id(lake, table):
    rows = read_table(lake, table)
    assert len({row["id"] for row in rows}) == len(rows)
    return {row["id"]: row for row in rows}


def by_location(frames):
    found = {}
    for frame in sorted(frames, key=lambda frame: frame["inline_depth"]):
        found.setdefault(frame["location_id"], []).append(frame)
    return found


def stack_costs(lake, event=None):
    """As export --format folded gives them."""
    frames, stacks = by_location(read_table(lake, "frames")), by_id(lake, "stacks")
    events, costs = by_id(lake, "events"), Counter()
    for row in read_table(lake, "samples") + read_table(lake, "thread_stack_rollups"):
        own = events[row["event_id"]]
        if own["name"] == event if event else own["is_default"]:
            locations = stacks[row["stack_id"]]["location_ids"]
            names = [frame["function"] for id in locations for frame in frames[id]]
            costs[tuple(reversed(names))] += row["period"]
    return costs


def files(lake):
    return {p.relative_to(lake): p.read_bytes() for p in lake.rglob("*") if p.is_file()}


def sample_count(lake):
    return len(read_table(lake, "samples"))


class Rows:
    """Gives rows without ids: each reference is replaced by what it refers to."""

    COLUMNS = {table.name: table.columns for table in TABLES}
    IGNORED = ("id", "lineage", "last_replaced_id", "started_at", "imported_at", "group_leader_id")

    def __init__(self, tables):
        self.tables = tables
        self.ids = {name: {row.get("id"): row for row in rows} for name, rows in tables.items()}
        self.frames = by_location(tables["frames"])

    def row(self, table, row):
        columns = (column for column in self.COLUMNS[table] if column.name not in self.IGNORED)
        return tuple(self.value(column.references, row[column.name]) for column in columns)

    def value(self, table, value):
        if value is None or not table:
            return value
        if table in ("stacks", "locations"):
            return getattr(self, table)(value)
        return self.row(table, self.ids[table][value])

    def of(self, table):
        return Counter(self.row(table, row) for row in self.tables[table])


class ExportedRows(Rows):
    FRAME = "dso_path build_id mode file_offset address unmapped_address function file line"

    def __init__(self, lake):
        super().__init__({path.name: read_table(lake, path.name) for path in lake.glob("[a-z]*")})

    def stacks(self, id):
        stack = self.ids["stacks"][id]
        return stack["ending"], *map(self.locations, stack["location_ids"])

    def locations(self, id):
        return tuple(tuple(f[name] for name in self.FRAME.split()) for f in self.frames[id])


class StoredRows(Rows):
    def __init__(self, database):
        tables = read(database, TABLES)
        tables["sample_tracepoints"] = [
            dict(zip(("sample_id", "profile_id", "fields"), row))
            for row in database.rows("select sample_id, profile_id, fields from sample_tracepoints")
        ]
        super().__init__(tables)

    def get(self, table, id, column):
        return id and self.ids[table][id][column]

    def stacks(self, id):
        path = [self.get("stack_endings", self.get("stacks", id, "ending_id"), "reason")]
        while id:
            path.append(self.locations(self.get("stacks", id, "location_id")))
            id = self.get("stacks", id, "parent_id")
        return tuple(path)

    def locations(self, id):
        own = self.ids["locations"][id]
        place = [self.get("dsos", own["dso_id"], name) for name in ("path", "build_id")]
        place += [own[name] for name in ("mode", "file_offset", "address", "unmapped_address")]
        return tuple(
            (
                *place,
                self.get("functions", frame.get("function_id"), "name"),
                self.get("files", frame.get("file_id"), "path"),
                frame.get("line"),
            )
            for frame in self.frames.get(id, [{}])
        )


def waiting(library):
    recording = library.recording()
    clock = recording.event("cpu-clock", BASIC | CALLCHAIN)
    scheduler = Scheduler(recording, library.chain)
    library.start(recording, {100: "sleeper", 101: "waker"})
    scheduler.call(5, 100, 0, result=-2, stack=["a", "b"])
    for at in (10, 110):
        scheduler.switch(at, 100, 101, stack=["a", "c"])
        scheduler.wake(at + 40, 101, 100, stack=["a", "d"])
        scheduler.switch(at + 50, 101, 100, stack=["a", "e"])
    recording.sample(callchain=library.chain(["a"]), event=clock)
    return recording.write(library.path.with_name("waiting.data"))


def test_every_row_of_a_database_is_there(tmp_path, library, lake):
    database, code = Database(tmp_path / "perf.db"), varied_library(tmp_path)
    (tmp_path / "traced").mkdir()
    trace = trace_of(TracedPrograms(tmp_path / "traced").run("plain")).write(tmp_path / "pt.data")
    inputs = [varied(seed, code).write(tmp_path / f"{seed}.data") for seed in range(3)]
    inputs += [waiting(library), trace, ROOT / "examples/demo/puzzles.data"]
    for number, path in enumerate(inputs):
        options = "--debug-dir", ROOT / "examples/demo", "--label", f"n={number}"
        convert(path, *options, target=database)
    export(database, lake, "--profile", "2,4")
    export(database, lake)
    stored, exported = StoredRows(database), ExportedRows(lake)
    compared = {name for name in exported.tables if not name.endswith("rollups")}
    for table in compared - {"stacks", "frames", "mappings"}:
        assert exported.of(table) == stored.of(table), table
    filled = {name for name in compared if exported.tables[name]}
    assert filled >= {"labels", "sample_tracepoints", "sample_memory", "mappings", "branches"}
    assert filled >= {"off_cpu_intervals", "wakeups", "syscalls", "calls", "sample_cgroups"}
    assert not exported.of("mappings") - stored.of("mappings")


@pytest.mark.parametrize("from_database", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--event", "page-faults"],
        ["--comms", "worker", "--time", "20%-90%"],
        ["--focus", "^a$", "--ignore", "^b$", "--hide", "^[cd]$"],
        ["--where", "period > 2000 and event = 'cpu-clock'"],
    ],
    ids=" ".join,
)
def test_costs_are_those_that_the_selection_keeps(library, lake, options, from_database):
    chance = random.Random(1)
    for minute in (0, 1, DAY):
        random_recording(chance, library, minute)
    database = convert(library.path.parent)
    export(database if from_database else library.path.parent, lake, *options)
    assert stack_costs(lake) == folded(database, "--profile", "all", *options)
    assert {row["selection"] for row in read_table(lake, "profiles")} == {" ".join(options) or None}
    totals = [row["total_period"] for row in read_table(lake, "events")]
    assert sum(totals) == sum(row["period"] for row in read_table(lake, "samples"))


def test_both_databases_and_an_old_one_export(target, library, lake, tmp_path):
    convert(random_recording(random.Random(2), library, 0), target=target)
    export(target, lake)
    assert stack_costs(lake) == folded(target)
    unpack(tmp_path / "old.db")
    export(tmp_path / "old.db", tmp_path / "old", "--profile", "1")
    count = "select sample_count from profiles where id = 1"
    assert sample_count(tmp_path / "old") == Database(tmp_path / "old.db").value(count) > 0


def test_waiting_time_is_no_sample_unless_it_is_asked_for(library, lake, tmp_path):
    database = convert(waiting(library))
    export(database, lake)
    assert sample_count(lake) == database.value("select count(*) from samples")
    expected = folded(database, "--event", "off-cpu")
    assert stack_costs(lake, "off-cpu") == expected != {}
    export(database, tmp_path / "waits", "--event", "off-cpu")
    assert stack_costs(tmp_path / "waits") == expected
    assert not read_table(tmp_path / "waits", "thread_stack_rollups")
    told = export(database, tmp_path / "where", "--where", "period > 0").stderr
    assert "no waits" in told and not read_table(tmp_path / "where", "off_cpu_intervals")


def test_a_merged_profile_has_its_costs_and_sums(library, lake, tmp_path):
    random_recording(random.Random(3), library, 0)
    waiting(library)
    database = convert(library.path.parent, "--merge")
    export(database, lake)
    assert sample_count(lake) == 0 and stack_costs(lake) == folded(database)
    assert stack_costs(lake, "off-cpu") == folded(database, "--event", "off-cpu")
    stored, exported = StoredRows(database), ExportedRows(lake)
    for table in ("merged_recordings", "wait_rollups", "wakeup_rollups", "syscall_rollups"):
        assert exported.of(table) == stored.of(table) != Counter(), table
    assert "it had 2 already" in export(library.path.parent, lake).stderr
    assert "merging" in export(database, tmp_path / "timed", "--seconds", "0,1", status=1).stderr


def test_days_have_folders_and_share_their_stacks(library, lake):
    samples = random_samples(4, NAMES, 50)
    for minute in (0, 1, 2, DAY):
        short_recording(library, samples, minute)
    export(library.path.parent, lake)
    assert sorted(path.name for path in lake.glob("samples/*")) == [
        "date=2023-11-14",
        "date=2023-11-15",
    ]
    stacks = {tuple(sample.stack) for sample in samples}
    assert [len(read_file(path)) for path in lake.glob("stacks/*/*")] == [len(stacks)] * 2
    profiles = by_id(lake, "profiles")
    for row in read_table(lake, "samples"):
        wall_ns = row["time_ns"] + profiles[row["profile_id"]]["wall_offset_ns"]
        assert row["wall_second"] == wall_ns // 10**9 * 10**6


def test_a_large_profile_has_several_row_groups(library, lake):
    periods = random.Random(5).sample(range(1, 10**6), 110_000)
    export(short_recording(library, [Sample(["a"], period) for period in periods]), lake)
    (path,) = lake.glob("samples/*/*")
    assert len(footer(path.read_bytes())[4]) == 2
    assert [row["period"] for row in read_file(path)] == periods


@pytest.mark.parametrize("count", [0, 2])
def test_it_takes_exactly_one_source(library, lake, count):
    files = [short_recording(library, [Sample(["a"])]) for _ in range(count)]
    assert "give one" in perf2db("export", *files, "-f", "parquet", "-o", lake, status=2).stderr


def test_exporting_again_adds_nothing(library, lake, tmp_path):
    chance = random.Random(6)
    paths = [random_recording(chance, library, minute) for minute in range(4)]
    database = convert(library.path.parent)
    expected = folded(database, "--profile", "all")
    export(paths[1], lake)
    assert "Added 1 profile " in export(database, lake, "--profile", "2,3").stderr
    export(database, lake)
    before = files(lake)
    filtered = convert(paths[0], "--comms", "worker")
    for source in (database, library.path.parent, shutil.copy(paths[2], tmp_path), filtered):
        assert "Added 0 profiles" in export(source, lake).stderr
    assert compact(database, "1h") and "it had 1 already" in export(database, lake).stderr
    assert files(lake) == before and stack_costs(lake) == expected


@pytest.mark.parametrize("part", ["cut", "filtered", "merged"])
def test_a_part_in_the_folder_is_not_passed_off_as_the_whole(library, lake, tmp_path, part):
    first, second = (short_recording(library, random_samples(n, NAMES, 3000), n) for n in (0, 1))
    if part == "cut":
        (tmp_path / "cut.data").write_bytes(first.read_bytes()[:-20000])
        export(tmp_path / "cut.data", lake, status=3)
    else:
        export(convert(first, *["--time", "0%-50%"] * (part == "filtered")), lake)
    before = sample_count(lake)
    database = convert(library.path.parent, *["--merge"] * (part == "merged"))
    message = export(database, lake, status=1).stderr
    assert "left out profile 1," in message
    assert sample_count(lake) == before + 3000 * (part != "merged")
    for path in lake.glob(message.split(f"remove {lake}/")[1].split()[0]):
        path.unlink()
    export(database, lake)
    assert stack_costs(lake) == folded(database, "--profile", "all")


def test_two_imports_of_one_recording_count_once(library, lake):
    path = random_recording(random.Random(7), library, 0)
    database = convert(path, target=convert(path, "--comms", "worker"))
    export(database, lake, "--profile", "1,2")
    assert stack_costs(lake) == folded(database, "--profile", "2")


def test_a_folder_holds_one_selection(library, lake, tmp_path):
    path, narrowed = random_recording(random.Random(8), library, 0), tmp_path / "narrowed"
    assert "no sample meets" in export(path, lake, "--comms", "typo", status=1).stderr
    export(path, lake)
    export(path, narrowed, "--comms", "io")
    assert "holds whole profiles" in export(path, lake, "--comms", "io", status=1).stderr
    assert "narrowed by --comms io" in export(path, narrowed, status=1).stderr
    assert "Added 0" in export(path, narrowed, "--comms", "io").stderr


def test_folders_of_two_hosts_can_be_copied_together(library, lake, tmp_path):
    for host in ("web", "db"):
        export(short_recording(library, random_samples(9, NAMES, 30), host=host), tmp_path / host)
        shutil.copytree(tmp_path / host, lake, dirs_exist_ok=True)
    assert files(tmp_path / "web").items() <= files(lake).items()
    assert stack_costs(lake) == folded(library.path.parent)
    assert "it had 2 already" in export(library.path.parent, lake).stderr


@pytest.fixture
def kit(tmp_path):
    build(tmp_path / "inject.so", "inject_fault.c", "-shared", "-fPIC")
    return tmp_path


def test_an_exporter_that_is_overtaken_adds_only_the_rest(library, lake, kit):
    paths = [short_recording(library, random_samples(n, NAMES, 30), n) for n in range(3)]
    # Its files are written, and it has not yet taken the lock to commit them.
    command = ["export", convert(library.path.parent), "-f", "parquet", "-o", lake]
    with faults.paused(kit, command, 2, FAULT_CALL="flock") as slow:
        export(paths[1], lake)
    status, _, told = faults.finish(slow)
    assert status == 0 and "Added 2 profiles" in told
    assert stack_costs(lake) == folded(library.path.parent)


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_failure_at_any_point_leaves_whole_files(library, lake, kit, fault):
    for minute in (0, 1):
        short_recording(library, random_samples(minute, NAMES, 30), minute)
    database = convert(library.path.parent)
    command = ["export", database, "-f", "parquet", "-o", lake]
    calls, count = faults.trace(kit, command)
    expected, seen = stack_costs(lake), set()
    renames = [number for number, (name, _) in enumerate(calls, 1) if name == "rename"]
    syncs = [number for number, (name, _) in enumerate(calls, 1) if name == "sync"]
    for at in {*faults.spread(count), *renames[::9], *renames[-2:]} if fault == "kill" else syncs:
        shutil.rmtree(lake)
        status = faults.finish(faults.start(kit, command, fault, at))[0]
        assert status == (-signal.SIGKILL if fault == "kill" else 1)
        assert stack_costs(lake) in ({}, expected)
        seen.add((sample_count(lake), len(read_table(lake, "profiles"))))
        export(database, lake, "--profile", "2")
        export(database, lake)
        assert stack_costs(lake) == expected and len(read_table(lake, "profiles")) == 2
        assert not list(lake.glob("_perf2db/staged/[!.]*"))
    assert seen == ({(0, 0), (60, 0), (60, 2)} if fault == "kill" else {(0, 0)})


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_files_are_no_more_readable_than_the_source(library, tmp_path, mode):
    path = short_recording(library, [Sample(["a"])])
    database = convert(path)
    for number, source in enumerate((path, path.parent, database)):
        os.chmod(path, mode)
        os.chmod(database.path, mode)
        export(source, tmp_path / str(number), umask=0o022)
        written = (tmp_path / str(number)).rglob("*.parquet")
        assert {stat.S_IMODE(file.stat().st_mode) for file in written} == {mode}
        # An engine that runs as another user must be able to reach the files that it may read.
        folders = [tmp_path / str(number), *(tmp_path / str(number)).rglob("*/")]
        assert {stat.S_IMODE(folder.stat().st_mode) for folder in folders} == {0o755}


@pytest.mark.parametrize(
    "options, status, message",
    [
        ([], 2, "give -o FOLDER"),
        (["-o", "-"], 2, "give -o FOLDER"),
        (["-o", "s3://bucket/lake"], 2, "a local folder"),
        (["-o", "lake", "--by-thread"], 2, "--by-thread is not for Parquet"),
        (["-o", "toy.so"], 1, "toy.so: cannot export into this folder: Not a directory"),
    ],
)
def test_refusals(library, options, status, message):
    path = short_recording(library, [Sample(["a"])])
    done = perf2db("export", path, "-f", "parquet", *options, status=status, cwd=path.parent)
    assert message in done.stderr


@pytest.mark.parametrize("question", ["top-functions", "diff --base-label=a=b", "trend"])
def test_the_example_still_takes_the_queries_apart(question):
    """Only `make check-parquet` has an engine to run them on."""
    sql = run(sys.executable, "-B", ROOT / "examples/parquet/lake.py", "trino", *question.split())
    assert not any(word in sql for word in ("MATERIALIZED", "default_events", "LIMIT (SELECT"))
    assert sql.count("CREATE TABLE") == sql.count("DROP TABLE") > 4
