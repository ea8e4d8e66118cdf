"""Plain SQL, and how results are printed."""

import csv
import fcntl
import io
import os
import pty
import struct
import termios
import unicodedata

import pytest

from support.product import perf2db
from support.toy_profiles import Library, Sample, query


@pytest.fixture
def stored(target, tmp_path):
    Library(tmp_path / "libtoy.so", ["main"]).store(target, [Sample(["main"])])
    return target


def select(*texts):
    literals = ("'" + text.replace("'", "''") + "'" for text in texts)
    return "SELECT " + ", ".join(f"{literal} AS c{n}" for n, literal in enumerate(literals))


def test_json_keeps_types_and_text(stored):
    text = 'a"\\\n</script>é'
    sql = f"{select(text)}, 9007199254740993 AS big, 0.25 AS part, NULL AS unknown;"
    assert query(stored, sql) == [{"c0": text, "big": 2**53 + 1, "part": 0.25, "unknown": None}]
    assert query(stored, "\ufeffSELECT 1 AS one\r\nWHERE 1 = 0 -- none\r\n") == []


def test_csv_defuses_only_formulas_and_reversibly(stored):
    formulas = ["=1+1", "@SUM(1)", "-[View draw]", "+a", "\t=1", "'=1"]
    plain = ["-5", "-", "'quoted", 'a,"b"\nc', "operator=", ""]

    def read(form):
        sql = select(*formulas, *plain) + ", -3 AS n"
        return list(csv.reader(io.StringIO(perf2db("query", stored, sql, "-f", form).stdout)))[1]

    assert read("csv") == ["'" + text for text in formulas] + plain + ["-3"]
    assert read("raw-csv") == formulas + plain + ["-3"]


def on_terminal(columns, *arguments):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    perf2db(*arguments, capture_output=False, stdout=terminal)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        return screen.read(4096).decode().splitlines()


def test_table_fits_the_terminal_and_cannot_act_on_it(stored):
    sql = select("start" + "漢字" * 60 + "end", "\x1b[2J") + ", 1234567890123 AS n"
    lines = on_terminal(60, "query", stored, sql)
    for line in lines:
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= 60
    assert lines[2].startswith("start") and "…" in lines[2]
    assert lines[2].split()[0].endswith("end")
    assert lines[2].split()[1:] == ["\\x1b[2J", "1234567890123"]
    assert on_terminal(44, "query", stored, sql)[-1] == "No room for n"
    assert "漢字" * 60 in perf2db("query", stored, sql).stdout


def test_sql_and_conditions_cannot_write(stored, tmp_path):
    other = tmp_path / "other.db"
    statements = [
        "DELETE FROM samples",
        "DROP VIEW function_costs",
        "SELECT 1; DELETE FROM samples",
        "COMMIT; DELETE FROM samples",
        "WITH gone AS (DELETE FROM samples RETURNING id) SELECT * FROM gone",
        "PRAGMA user_version = 7",
        "PRAGMA journal_mode = WAL",
        f"ATTACH '{other}' AS other",
        f"VACUUM INTO '{other}'",
    ]
    for sql in statements:
        assert perf2db("query", stored, sql, status=1).stderr, sql
    condition = "TRUE) GROUP BY 1, 2; DELETE FROM samples; SELECT 1 WHERE (TRUE"
    perf2db("export", stored, "-f", "folded", "--where", condition, status=1)
    assert query(stored, "SELECT count(*) AS n FROM samples") == [{"n": 1}]
    assert not other.exists()
