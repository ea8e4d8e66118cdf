"""What is stored, in both databases: equality, duplicates, copies, list, label and delete."""

import json
import os
import random
import re
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from support.contents import TABLES, VIEWS, contents, read
from support.product import PERF2DB, ROOT, Database, convert, perf2db
from support.programs import build, record, run
from support.varied import LONG_NAME, varied, varied_library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return varied_library(tmp_path_factory.mktemp("library"))


@pytest.fixture
def write(tmp_path, library):
    def write_recording(seed, *size_and_time, name=None, **form):
        path = tmp_path / (name or f"{seed}.data")
        return varied(seed, library, *size_and_time).write(path, **form)

    return write_recording


def labels(database):
    return database.rows("select profile_id, key, value from labels order by 1, 2")


def change(database, sql):
    with closing(sqlite3.connect(database.path)) as connection:
        connection.executescript(sql)


def test_both_databases_hold_and_show_the_same(tmp_path, write, postgres):
    program = build(tmp_path / "work", "split_work.c", "-O2", "-g", "-pthread")
    real = record(tmp_path / "real.data", "-F 500 -k mono --call-graph dwarf", program)
    inputs = [write(1), write(2, 40, 5), real, "--label", "k=\udcff'", "--jobs", 1]
    sqlite = Database(tmp_path / "perf.db")
    for database in (sqlite, postgres):
        perf2db(*inputs, "-o", database)
        perf2db(inputs[0], "--branch-history", "-o", database)
    assert contents(sqlite) == contents(postgres)
    ours, theirs = read(sqlite, TABLES + VIEWS), read(postgres, TABLES + VIEWS)
    for name, rows in ours.items():
        assert in_order(rows) == in_order(theirs[name]), name
    empty = {name for name, rows in ours.items() if not rows}
    assert not sorted(
        empty
        - {
            "merged_recordings",
            *("on_cpu_slices", "on_cpu_details", "wakeups", "wakeup_details"),
            *("syscalls", "syscall_rollups", "syscall_details"),
            "thread_stack_rollups",
            *("calls", "call_details", "wait_stacks", "wait_sites"),
            "branch_loops",
        }
    )
    assert sqlite.rows("pragma foreign_key_check") == []
    assert LONG_NAME in postgres.column("select path from dsos")
    assert "it's \\xff\\\té" in postgres.column("select comm from threads")
    assert labels(postgres)[0] == (1, "k", "\\xff'")


def in_order(rows):
    """Numbers sort alike whether they come as booleans, integers or reals."""

    def key(row):
        return [repr(float(v) if isinstance(v, int) else v) for v in row.values()]

    return sorted(rows, key=key)


@pytest.mark.parametrize(
    "wall_ns, expected",
    [
        (1_700_000_000_123_456_789, "2023-11-14 22:13:20.123463"),
        (4_200_000_000_000_000_000, "2103-02-04 02:40:00.000007"),
    ],
)
def test_views_give_times_addresses_and_rates(write, target, library, wall_ns, expected):
    perf2db(write(1, 40, wall_ns), "-o", target)

    def first(sql):
        return list(json.loads(perf2db("query", target, sql, "--format=json").stdout)[0].values())

    times = "select wall_time, started_at, seconds, wall_time_is_exact from sample_details"
    assert first(f"{times} order by sample_id") == [expected, expected, 0, 1]
    assert first("select data_address_hex, address_hex, function from memory_details") == [
        "0xfffffffffffffff8",
        hex(library.offsets["alpha"] + 4),
        "alpha",
    ]
    branch = "function, line, to_function, branches, misprediction_rate, average_cycles"
    assert first(f"select {branch} from branch_costs") == ["alpha", 1, "beta", 10, 0.3, 5.5]
    assert target.rows(
        "select distinct field, value, number from tracepoint_fields order by 1"
    ) == [
        ("large", "-3", -3),
        ("pair", "[1,2]", None),
        ("small", "-5", -5),
        ("text", '"\\\\xff\n<', None),
    ]
    for view in ("function_costs", "line_costs", "dso_costs"):
        shares = target.column(f"select sum(self_share) from {view} group by event_id")
        assert shares == pytest.approx([1] * len(shares))


def test_stack_frames_follow_parents_and_inlines(write, target):
    perf2db(write(1), "-o", target)
    nodes = {i: rest for i, *rest in target.rows("select id, parent_id, location_id from stacks")}
    names = "select location_id, name from frames join functions f on f.id = function_id"
    name_at = dict(target.rows(names))
    expected = []
    for stack_id in sorted(nodes):
        node, depth = stack_id, 0
        while node:
            node, location = nodes[node]
            expected.append((stack_id, depth, name_at.get(location)))
            depth += 1
    assert None in (name for _, _, name in expected)
    assert (
        target.rows("select stack_id, depth, function from stack_frames order by 1, 2") == expected
    )


def test_sqlite_scans_no_large_table_for_one_profile_event_or_stack(write):
    database = convert(write(1))
    filters = [(view, "stack_id") for view in ("stack_frames", "stack_functions", "stack_names")]
    filters += [
        (view.name, column.name)
        for view in VIEWS
        for column in view.columns
        if column.name in ("profile_id", "event_id", "profile", "hostname", "sample_id")
    ]
    for view, key in filters:
        plan = database.rows(f"explain query plan select * from {view} where {key} = 1")
        steps = [step for *_, step in plan]
        scanned = {step.split()[1] for step in steps if step.startswith("SCAN")}
        # The profiles, and the view's own subqueries.
        allowed = {"p", "j", "path", "CONSTANT"}
        assert {name for name in scanned if name[0] != "("} <= allowed, (view, key)
        assert not any("AUTOMATIC" in step for step in steps), steps


def test_a_duplicate_adds_only_its_labels(write, target):
    perf2db(write(1), "-o", target, "--label", "a=1", "--label", "b=1")
    before = contents(target)
    done = perf2db(write(1, name="copy"), "-o", target, "--label", "b=2", "--label", "c=2")
    assert done.stdout == "1\n" and "already" in done.stderr
    assert labels(target) == [(1, "a", "1"), (1, "b", "1"), (1, "c", "2")]
    assert [{**p, "labels": 0} for p in contents(target)] == [{**p, "labels": 0} for p in before]


def test_a_large_duplicate_from_a_pipe_leaves_no_rows(write, target):
    data = write(1, 8000, pipe=True).read_bytes()
    ids = [perf2db("-", "-o", target, input=data, text=False).stdout for _ in range(2)]
    assert ids == [b"1\n"] * 2 and len(contents(target)) == 1


def test_replace_keeps_labels_and_takes_a_new_id(write, target):
    perf2db(write(1), write(2), "-o", target, "--label", "a=1", "--label", "b=1")
    assert perf2db(write(1), "-o", target, "--replace", "--label", "b=2").stdout == "3\n"
    assert labels(target) == [(2, "a", "1"), (2, "b", "1"), (3, "a", "1"), (3, "b", "2")]
    assert len(contents(target)) == 2


def test_more_of_a_recording_replaces_less_and_never_the_reverse(write, target):
    def load(sample_count, finished, *options):
        data = write(1, sample_count, finished=finished)
        perf2db(data, *options, "-o", target, status=0 if finished else 3)
        assert len(contents(target)) == 1
        return target.rows("select sample_count - 30, is_complete from profiles")

    assert load(300, False) == [(300, False)]
    assert load(200, False) == [(300, False)]
    assert load(400, False) == [(400, False)]
    assert load(500, True) == [(500, True)]
    assert load(400, False, "--replace") == [(500, True)]


def test_recordings_that_begin_alike_are_both_kept(write, target):
    for _ in range(2):
        inputs = [write(1, size, name=f"{size}.data") for size in (300, 301, 302)]
        assert perf2db(*inputs, "-o", target).stdout.split() == ["1", "2", "3"]
    first, *others = target.column("select fingerprint from profiles order by id")
    assert others == [f"{first}-2", f"{first}-3"]


def test_a_sqlite_file_is_an_input(write, target):
    local = convert(write(1), write(2, 8000), write(3), "--label", "host=a")
    perf2db("delete", local, "--profile", 1)
    perf2db(write(4), "-o", target)
    ids = perf2db(local, "-o", target).stdout
    assert contents(target)[1:] == contents(local)
    assert (
        perf2db(local, "-o", target).stdout
        == perf2db(write(2, 8000), write(3), "-o", target).stdout
    )
    assert ids.split() == ["2", "3"] and len(contents(target)) == 3


def test_any_value_survives_the_way_into_a_database(write, target):
    pick, local = random.Random(1), convert(write(1))
    texts = ["", "\\N", "a\tb\r\n", "\U0001f525" * 3000, "0", "1e3"]

    def value(kind):
        bits = {"BIGINT": 63, "INTEGER": 31}.get(kind)
        if not bits:
            return pick.choice(texts if kind == "TEXT" else [0, 1])
        edge = 2 ** pick.choice([bits, pick.randint(0, bits)])
        return pick.choice([-edge, edge - 1, pick.randrange(-edge, edge)])

    with closing(sqlite3.connect(local.path)) as connection, connection:
        connection.create_function("any_value", 1, value)
        connection.execute("update profiles set disorder_ns = null")  # the times become random
        for table in (t for t in TABLES if t.name not in ("profiles", "id_ranges")):
            for column in table.columns[1:]:
                if not column.references and column.type != "JSON":
                    update = f"update {table.name} set {column.name} = any_value(?)"
                    connection.execute(update, [column.type])
    perf2db(local, "-o", target)
    assert contents(target) == contents(local)


@pytest.mark.parametrize(
    "edit",
    [
        "delete from samples where id = 5",
        "delete from samples where id = (select max(id) from samples)",
        "update samples set stack_id = 99999 where id = 5",
        "update samples set period = 'x' where id = 5",
        "delete from id_ranges where table_name = 'stacks'",
    ],
)
def test_an_edited_input_database_is_refused(write, tmp_path, edit):
    local = convert(write(1))
    change(local, edit)
    done = perf2db(local, "-o", tmp_path / "new.db", status=1)
    assert "another program has changed" in done.stderr and not (tmp_path / "new.db").exists()


def test_what_a_user_adds_to_a_database_is_kept_and_in_nobodys_way(write, target):
    perf2db(write(1), "--label=old=1", "-o", target)
    run_script = getattr(target, "run", lambda sql: change(target, sql))
    run_script(
        "create table notes (note text); insert into notes values ('mine');"
        "create index by_stack on samples (stack_id); create view mine as select id from samples;"
        "alter table labels add column note text; alter table samples add column note text"
    )
    perf2db(write(1), "--replace", "--label=new=2", "-o", target)
    assert labels(target) == [(2, "new", "2"), (2, "old", "1")]
    assert target.value("select count(*) from mine") == 70
    perf2db("delete", target, "--profile=2")
    assert target.rows("select note, (select count(*) from mine) from notes") == [("mine", 0)]


def test_deleting_a_profile_that_was_pruned_by_hand_spares_later_ones(write):
    database, later = convert(write(1)), write(2)
    change(
        database,
        "delete from samples; delete from sample_memory; delete from sample_cgroups;"
        "delete from sample_tracepoints",
    )
    perf2db(later, "-o", database)
    perf2db("delete", database, "--profile=1")
    assert contents(database) == contents(convert(later))


def test_a_read_only_folder_serves_a_file_or_the_remedy_is_named(write, tmp_path):
    (tmp_path / "shelf").mkdir()
    database = convert(write(1), write(2), target=tmp_path / "shelf/perf.db")
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def listed():
        database.path.parent.chmod(0o500)
        command = [*as_user, PERF2DB, "list", database.path]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        database.path.parent.chmod(0o700)
        return done.stdout + done.stderr

    assert "2.data" in listed()
    change(database, "pragma journal_mode = wal")
    assert "PRAGMA journal_mode = DELETE" in listed()


def test_list_and_label(write, target):
    perf2db(write(1), write(2), "-o", target, "--label", "z=1")
    perf2db("label", target, "--profile", 2, "z=2", "a='; drop table labels", "--name", "né")
    one, two = json.loads(perf2db("list", target, "--format", "json").stdout)
    assert one["labels"] == "z=1" and one["name"] == "1.data"
    assert two == {
        "id": 2,
        "name": "né",
        "hostname": "host-2",
        "started_at": "2023-11-14 22:13:20.123463",
        "seconds": 0,
        "samples": 70,
        "events": "cpu-clock loads branches test:probe off-cpu on-cpu",
        "labels": "a='; drop table labels z=2",
        "is_complete": 1,
        "started_at_is_exact": 1,
    }
    assert "no profile 3" in perf2db("label", target, "--profile", 3, "a=b", status=1).stderr


def test_delete_takes_exactly_what_is_chosen(write, target):
    for seed, days in enumerate((0, 0, 3, 40, 40), 1):
        data = write(seed, 40, time.time_ns() - days * 86400 * 10**9)
        perf2db(data, "-o", target, "--label", f"odd={seed % 2}")
    before = contents(target)

    def delete(*selectors, status=0):
        return perf2db("delete", target, *selectors, status=status).stdout.split()

    for wrong in ([], ["--older-than", "0d"], ["--older-than", "3m"], ["--older-than", "30"]):
        delete(*wrong, status=2)
    delete("--profile", 1, "--profile", 9, status=1)
    assert delete("--label", "odd=") == delete("--older-than", "6w") == []
    assert contents(target) == before
    assert delete("--older-than", "4d", "--label", "odd=1") == ["5"]
    assert delete("--older-than", "71h") == ["3", "4"]
    assert delete("--profile", 1) == ["1"]
    assert contents(target) == [before[1]]
    assert delete("--label", "odd=0") == ["2"] and contents(target) == []
    assert perf2db(write(1), "-o", target).stdout == "6\n"


@pytest.mark.parametrize(
    "sql, cause",
    [
        ("pragma user_version = 3", "format version 3"),
        ("pragma application_id = 0", "not one of perf2db's"),
    ],
)
def test_another_programs_or_versions_file_is_left_alone(write, sql, cause):
    database = convert(write(1))
    change(database, sql)
    before = database.path.read_bytes()
    for command in ([write(2), "-o"], ["list"], ["delete", "--profile=1"], ["symbolize"]):
        message = perf2db(*command, database, status=1).stderr
        assert cause in message and str(database) in message and message.count("\n") == 1
    assert database.path.read_bytes() == before


def test_only_an_import_creates_a_file(tmp_path):
    for command in (["list"], ["delete", "--profile=1"], ["label", "--profile=1", "--name=x"]):
        assert "No such file" in perf2db(*command, tmp_path / "none.db", status=1).stderr
    assert not (tmp_path / "none.db").exists()


@pytest.mark.parametrize("name", [":memory:", "file:x?mode=memory", "empty", "link"])
def test_unusual_targets_become_private_files(write, tmp_path, name):
    (tmp_path / "empty").touch(0o644)
    (tmp_path / "link").symlink_to("elsewhere.db")
    data = write(1)
    data.chmod(0o600)
    perf2db(data, "-o", name, cwd=tmp_path)
    assert len(contents(Database(tmp_path / name))) == 1
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600


def test_the_column_reference_is_current():
    generated = run("/usr/bin/python3", "-B", ROOT / "schema/generate.py", "reference")
    page = (ROOT / "docs/schema.md").read_text()
    assert page[re.search("^## Views$", page, re.M).start() :] == generated, "make schema-docs"
