"""A question about one profile does not read the others, as SQLite's count of steps shows."""

import sqlite3
from contextlib import closing

from support.product import ROOT, Database
from support.toy_profiles import Library, random_samples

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
