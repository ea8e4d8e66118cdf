"""Runs perf2db as a user does, and reads what it stored."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PERF2DB = Path(os.environ.get("PERF2DB", ROOT / "build/perf2db")).resolve()


def perf2db(*arguments, status=0, **options):
    """Runs the command and checks its exit status; None accepts any that is not a crash."""
    options = {"capture_output": True, "text": True, "timeout": 300, **options}
    done = subprocess.run([PERF2DB, *map(str, arguments)], check=False, **options)
    assert done.returncode in ((0, 1, 2, 3) if status is None else (status,)), done.stderr
    return done


class Database:
    """A SQLite file that perf2db wrote."""

    def __init__(self, path):
        self.path = Path(path)

    def __str__(self):
        return str(self.path)

    def rows(self, sql, *parameters):
        with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(sql, parameters).fetchall()

    def column(self, sql, *parameters):
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql, *parameters):
        (value,) = self.column(sql, *parameters)
        return value

    def diagnostics(self):
        return dict(self.rows("select kind, sum(count) from diagnostics group by kind"))

    def stacks(self, column="function"):
        """One list for each sample, in order: that column of stack_frames, innermost first."""
        frames = {}
        for stack_id, value in self.rows(
            f"select stack_id, {column} from stack_frames"
            " where stack_id in (select stack_id from samples) order by stack_id, depth"
        ):
            frames.setdefault(stack_id, []).append(value)
        return [frames.get(i, []) for i in self.column("select stack_id from samples order by id")]


def convert(recording, *options, status=0, target=None, **run_options):
    """Imports into `target`, or a new file in the test's own home, and returns the Database."""
    if target is None:
        target = Path.home() / f"converted-{len(list(Path.home().glob('converted-*.db')))}.db"
    perf2db(recording, *options, "-o", target, status=status, **run_options)
    return target if isinstance(target, Database) else Database(target)
