"""A question about a few profiles does not read the others, as each database's counters show."""

import sqlite3
import time
from contextlib import closing

from support.product import ROOT, Database, perf2db
from support.toy_profiles import Library, Sample, folded, query, random_samples

NAMES = [f"function{number}" for number in range(300)]
STEPS_A_TICK = 100


def steps(database, sql):
    ticks = []
    with closing(sqlite3.connect(database.path)) as connection:
        connection.set_progress_handler(lambda: ticks.append(1), STEPS_A_TICK)
        connection.execute(sql).fetchall()
    return len(ticks) * STEPS_A_TICK


def test_named_queries_leave_a_large_earlier_profile_alone(tmp_path):
    library = Library(tmp_path / "libtoy.so", NAMES)
    alone, beside = Database(tmp_path / "alone.db"), Database(tmp_path / "beside.db")
    library.store(beside, random_samples(0, NAMES, 5000))
    for database in (alone, beside):
        for seed in (1, 2):
            library.store(database, random_samples(seed, NAMES[:5], 10))
    for path in (ROOT / "sql").glob("*.sql"):
        if path.stem == "trend":  # is about all profiles
            continue
        text = path.read_text()
        for sql in text, text.replace(
            "CAST(NULL AS TEXT) AS function_name", "'function1' AS function_name"
        ):
            assert steps(beside, sql) < steps(alone, sql) + 500, path.name


def rows_read(postgres):
    """By table. The server adds a connection's counts up when that ends."""
    others = "datname = current_database() and pid <> pg_backend_pid()"
    while postgres.value(f"select count(*) from pg_stat_activity where {others}"):
        time.sleep(0.02)
    counts = "select relname, seq_tup_read + coalesce(idx_tup_fetch, 0) from pg_stat_user_tables"
    return dict(postgres.rows(counts))


def test_postgresql_reads_only_the_costs_of_the_chosen_profiles(tmp_path, postgres):
    library = Library(tmp_path / "libtoy.so", NAMES)
    paths = [library.write(random_samples(seed, NAMES, 60)) for seed in range(200)]
    perf2db(*paths, "-o", postgres)
    postgres.run("analyze")
    for name, table in [
        ("top-functions", "function_rollups"),
        ("top-lines", "line_rollups"),
        ("callers", "call_rollups"),
        ("callees", "call_rollups"),
        ("hot-paths", "stack_rollups"),
    ]:
        stored = postgres.value(f"select count(*) from {table}")
        for profiles in "100", "7,50,100,150,190":
            before = rows_read(postgres)[table]
            assert query(postgres, name, "--profile", profiles)
            assert 0 < rows_read(postgres)[table] - before < stored / 10, (name, profiles)


def test_the_newest_profile_that_suits_may_lie_far_back(tmp_path, target):
    library = Library(tmp_path / "libtoy.so", "ab")
    first = library.write([Sample("a", 1), Sample("a", 5, "page-faults")])
    perf2db(first, *(library.write([Sample("b", n)]) for n in range(2, 42)), "-o", target)
    assert folded(target) == {("b",): 41}
    assert folded(target, "--event", "page-faults") == {("a",): 5}
    assert "among 41 profiles" in perf2db("query", target, "top-functions").stderr


def test_hot_paths_take_only_the_functions_that_match(tmp_path, target):
    names = ["f<1>", "g", "f<2>", "h", "f<3>"]
    Library(tmp_path / "libtoy.so", names).store(target, [Sample([name]) for name in names])
    rows = query(target, "hot-paths", "--function", "f")
    assert sorted(row["path"] for row in rows) == names[::2]
