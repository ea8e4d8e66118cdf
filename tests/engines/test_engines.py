"""Real engines read a Parquet folder as it was written, and answer as perf2db does."""

import random
import re
import sys
from collections import Counter

import pytest
from support.parquet_reader import read_table
from support.product import ROOT, Database, perf2db
from support.programs import run
from support.toy_profiles import Library, Sample, query, random_samples
from support.varied import WALL_NS, varied, varied_library

NAMES = ["main", "parse", "eval", "emit", "alloc", "it's;\\odd"]
DAY_NS = 86400 * 10**9
MICROSECONDS = {
    "duckdb": "epoch_us(t.{})",
    "trino": "CAST(round(to_unixtime(t.{}) * 1e6) AS BIGINT)",
    "spark": "unix_micros(t.{})",
}


def run_of(seed, is_slower):
    samples = [sample._replace(period=1000) for sample in random_samples(seed, NAMES, 1500)]
    extra = random.Random(seed).randint(100, 120) * (5 if is_slower else 1)
    samples += [Sample(["main", "eval"])] * extra + [Sample(["main"], 7, "page-faults")] * 20
    return samples


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """Two commits of one service, a merged profile of it, and recordings that fill most tables."""
    folder = tmp_path_factory.mktemp("source")
    database, library = Database(folder / "perf.db"), Library(folder / "toy.so", NAMES)
    for number in range(12):
        labels = f"--label=commit={'ab'[number // 6]}", "--label=service=toy"
        library.store(database, run_of(number, number >= 6), *labels)
    parts = [library.write(run_of(number, True)) for number in range(12, 15)]
    perf2db(*parts, "--merge", "--label=commit=c", "--label=service=toy", "-o", database)
    code = varied_library(folder)
    for seed in range(4):
        recording = varied(seed, code, wall_ns=WALL_NS + (seed + 1) * DAY_NS)
        perf2db(recording.write(folder / f"{seed}.data"), "--label=service=all", "-o", database)
    perf2db(
        ROOT / "examples/demo/puzzles.data",
        "--debug-dir",
        ROOT / "examples/demo",
        "--label=service=demo",
        "-o",
        database,
    )
    return database


@pytest.fixture(scope="session")
def folder(source):
    folder = source.path.with_name("fleet's lake")
    for profiles in ("1,2,3", "2,4,6,8", "all"):
        perf2db("export", source, "-f", "parquet", "-p", profiles, "-o", folder)
    return folder


def statements(engine, *arguments):
    script = ROOT / "examples/parquet/lake.py"
    return run(sys.executable, "-B", script, engine.name, *arguments).split(";\n")[:-1]


@pytest.fixture(scope="session")
def lake(engine, folder):
    for _ in range(2):  # users run this again as the folder grows
        engine(statements(engine, "views", folder))
    return engine


def test_every_value_is_read_as_written(lake, folder):
    for line in (folder / "_perf2db/tables").read_text().splitlines():
        table = line.partition(":")[0]
        kinds = dict(re.findall(r'"(\w+)" (\w+)', line))
        forms = {"BOOLEAN": "CAST(t.{} AS INTEGER)", "TIMESTAMP": MICROSECONDS[lake.name]}
        columns = ", ".join(forms.get(kind, "t.{}").format(name) for name, kind in kinds.items())
        read = lake([f"SELECT {columns} FROM exported_{table} t"])
        written = [[row[name] for name in kinds] for row in read_table(folder, table)]

        def counted(rows):
            return Counter(tuple(tuple(x) if type(x) is list else x for x in row) for row in rows)

        assert counted(read) == counted(written), table


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT profile, event, comm, function, line, count(*), CAST(sum(period) AS BIGINT),"
        " max(time_ns) FROM sample_details GROUP BY 1, 2, 3, 4, 5",
        "SELECT profile, comm, duration_ns, reason FROM off_cpu_details",
        "SELECT p.name, e.name AS event, dso, function, self_samples, total_samples,"
        " CAST(c.total_period AS BIGINT) FROM function_costs c"
        " JOIN profiles p ON p.id = c.profile_id JOIN events e ON e.id = c.event_id",
    ],
    ids=["sample_details", "off_cpu_details", "function_costs"],
)
def test_views_give_the_rows_of_the_database(lake, source, sql):
    expected = Counter(source.rows(sql))
    assert expected and Counter(lake([sql])) == expected


def test_pruning_by_day_and_statistics_loses_no_row(lake, source):
    count = "SELECT count(*) FROM sample_details WHERE "
    for ours, theirs in [
        ("date(started_at) = '2023-11-16'", "date = DATE '2023-11-16'"),
        ("wall_time >= '2023-11-17'", "wall_second >= TIMESTAMP '2023-11-17 00:00:00'"),
        ("function = 'beta'",) * 2,
        ("period > 1000000000",) * 2,
    ]:
        assert lake([count + theirs]) == source.rows(count + ours) != [(0,)], theirs


TOY = "--label=service=toy"
ODD = NAMES[-1]
QUESTIONS = {
    "top": (["top-functions", TOY], None),
    "top-of-real-code": (["top-functions", "--label=service=demo"], None),
    "top-of-waits": (["top-functions", "--label=service=all", "--event=wall"], None),
    "below": (
        ["top-functions", TOY, f"--below={ODD}", "--below=emit", "--param=sort_by=total"],
        ["top-functions", TOY, "--focus=^it's;", "--focus=^emit$", "--sort=total"],
    ),
    "diff": (["diff", "--label=commit=b", "--base-label=commit=a"], None),
    "diff-of-merged": (["diff", "--label=commit=c", "--base-label=commit=a"], None),
    "trend": (
        ["trend", TOY, "--param=function_name=eval", "--param=label_key=commit"],
        ["trend", TOY, "--function=eval", "--over=commit"],
    ),
}
# Ids are a folder's own, and each engine has its own way to print a time.
INCOMPARABLE = ("first_profile_id", "started_at")


@pytest.mark.parametrize("theirs, ours", QUESTIONS.values(), ids=QUESTIONS)
def test_question_has_the_answer_of_perf2db(lake, source, theirs, ours):
    expected, rows = query(source, *(ours or theirs)), lake(statements(lake, *theirs))
    assert len(rows) == len(expected) > 1
    assert theirs[0] != "diff" or expected[0]["verdict"] == "regression"
    for row, wanted in zip(rows, expected):
        for value, (name, right) in zip(row, wanted.items(), strict=True):
            if isinstance(right, float):
                assert float(value) == pytest.approx(right, abs=0.0101), (name, row)
            elif name not in INCOMPARABLE:
                value = {"true": 1, "false": 0}.get(value, value)  # as DuckDB prints them
                assert (int(value) if isinstance(right, int) else value) == right, (name, row)


def test_the_manuals_sql_runs(lake):
    (sql,) = re.findall(r"```lake\n(.*?)```", (ROOT / "docs/fleet.md").read_text(), re.S)
    assert lake([sql])
