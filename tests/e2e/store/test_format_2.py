"""A database of format version 2 stays usable. A failure here calls for a new format version.

The expected values are those that tests/fixtures/make.py wrote into the recordings.
"""

import pytest
from support.contents import TABLES, VIEWS, contents, read
from support.product import ROOT, Database
from support.released_database import format_version, restore_release
from support.toy_profiles import query

EVERY_RECORD, WAITING, LOOP, TRACE, MERGED = range(1, 6)


@pytest.fixture
def released(target):
    return restore_release(target, "format-2")


@pytest.fixture
def released_file(tmp_path):
    return restore_release(Database(tmp_path / "released.db"), "format-2")


def test_it_has_rows_and_every_column_in_every_table_and_view(released):
    assert format_version(released) == 2
    assert [name for name, rows in read(released, TABLES + VIEWS).items() if not rows] == []


def test_the_schema_describes_just_its_columns(released_file):
    for relation in (relation for relation in TABLES + VIEWS if relation.since <= 2):
        stored = released_file.column("select name from pragma_table_info(?)", relation.name)
        assert stored == [column.name for column in relation.columns if column.since <= 2]


def test_both_databases_show_the_same(released_file, postgres):
    restore_release(postgres, "format-2")
    assert contents(postgres) == contents(released_file)
    in_file, in_server = read(released_file, VIEWS), read(postgres, VIEWS)
    for name, rows in in_file.items():
        assert len(rows) == len(in_server[name]), name
        assert [row for row in rows if row not in in_server[name]] == [], name


def test_it_answers_what_was_recorded(released):
    def ask(name, profile, columns, *options):
        rows = query(released, name, "--profile", profile, *options)
        return [tuple(row[column] for column in columns.split()) for row in rows]

    assert ask("syscalls", WAITING, "syscall calls errors total_ms") == [("read", 3, 1, 6.06)]
    wakers = ask("wakers", WAITING, "waker wakeups", "--comms", "reader")
    assert wakers == [("writer", 2), ("[interrupt]", 1)]
    assert ask("calls", TRACE, "caller calls", "--function", "leaf") == [("_start", 3)]
    assert ask("hot-paths", MERGED, "path samples") == [("main > work", 4), ("main > read", 2)]
    assert ask("hot-paths", MERGED, "path samples", "--comms", "worker") == [("main > work", 2)]


def test_every_named_query_runs(released):
    special = {
        "diff": [f"-p{MERGED}", f"--base={EVERY_RECORD}"],
        "branches": [f"-p{LOOP}"],
        "inlined": [f"-p{TRACE}"],
        **dict.fromkeys(["callers", "trend"], ["--function=work", "--event=cpu-clock"]),
        "callees": ["--function=main"],
        **dict.fromkeys(["calls", "slowest-calls"], [f"-p{TRACE}"]),
        **dict.fromkeys(["memory", "memory-by-mapping"], [f"-p{EVERY_RECORD}", "--event=loads"]),
    }
    for path in (ROOT / "sql").glob("*.sql"):
        assert query(released, path.stem, *special.get(path.stem, [f"-p{WAITING}"])), path.stem
