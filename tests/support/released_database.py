"""Databases of the released formats, which every later release must open whole. Never remake them.

format-1.db.xz holds two recordings of varied.py. The release-1.0 fixtures are a SQLite file and a
pg_dump that perf2db 1.0.0 wrote, with rows in every table and view. Their four profiles are of
varied.py, every_record.py, a loop of branches and the demo. The format-2 fixtures are such a pair
too, from tests/fixtures/make.py.
"""

import lzma
import re
import sqlite3
from contextlib import closing

from support.postgres import PostgresDatabase
from support.product import ROOT, Database

FIXTURES = ROOT / "tests/fixtures"
SEEDS = (1, 2)
LABEL = ("release", "1.0")


def unpack(path, name="format-1.db.xz"):
    path.write_bytes(lzma.decompress((FIXTURES / name).read_bytes()))
    return Database(path)


def run_sql(database, sql):
    if isinstance(database, PostgresDatabase):
        database.run(sql)
    else:
        with closing(sqlite3.connect(database.path)) as connection:
            connection.executescript(sql)


def restore_release(target, fixture="release-1.0"):
    """Fills an empty database of either kind from a pair of fixtures."""
    if not isinstance(target, PostgresDatabase):
        return unpack(target.path, f"{fixture}.db.xz")
    dump = lzma.decompress((FIXTURES / f"{fixture}.sql.xz").read_bytes()).decode()
    target.run(re.sub(r"(?m)^\\(un)?restrict .*", "", dump))  # which an older psql does not know
    return target


def format_version(database):
    if isinstance(database, PostgresDatabase):
        return database.value("select perf2db_format_version()")
    return database.value("pragma user_version")
