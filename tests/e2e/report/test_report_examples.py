"""The examples for dashboards and CI. tests/bi runs Superset and Datasette themselves."""

import json
import os
import re
import runpy
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing

import pytest

from support import perf_writer as w
from support.contents import VIEWS
from support.product import PERF2DB, ROOT, convert, perf2db
from support.programs import build, need_perf, run
from support.scheduling import Scheduler, ns
from support.toy_profiles import Library, Sample, add_up, names_of, query, random_samples

NAMES = ["main", "parse", "emit", "hash"]
GRAFANA_SQL = "\n" + (ROOT / "examples/grafana/flamegraph.sql").read_text()
SUPERSET = runpy.run_path(str(ROOT / "examples/superset/bundle.py"))


def store_wait(library, target, microseconds):
    """A thread runs in parse for 1 µs, then waits in a system call of emit until it is woken."""
    recording = library.recording()
    clock = recording.event("cpu-clock", w.BASIC | w.CALLCHAIN)
    scheduler = Scheduler(recording, library.chain)
    library.start(recording, {100: "sleeper", 101: "waker"})
    recording.sample(callchain=library.chain(["main", "parse"]), event=clock, time=ns(0))
    scheduler.enter(1, 100, 0)
    scheduler.switch(1, 100, 101, stack=["main", "emit"])
    scheduler.wake(1 + microseconds, 101, 100, stack=["main", "hash"])
    scheduler.switch(1 + microseconds, 101, 100)
    scheduler.exit(1 + microseconds, 100, 0)
    perf2db(recording.write(library.path.with_suffix(".data")), "-o", target)


def canned_queries(database):
    metadata = json.loads(run(sys.executable, ROOT / "examples/datasette/metadata.py", database))
    return metadata["databases"][database.stem]["queries"]


def test_trino_has_every_view():
    named = re.findall(r"VIEW fleet.default.(\w+)", (ROOT / "examples/trino/views.sql").read_text())
    assert {view.name for view in VIEWS} <= set(named)


def test_superset_shows_each_profile_its_own_waits(postgres, tmp_path):
    library = Library(tmp_path / "libtoy.so", NAMES)
    for microseconds in (3000, 5000):
        store_wait(library, postgres, microseconds)
    for name in ("off-cpu", "wakers", "syscalls"):
        _, texts, numbers = SUPERSET["QUERY_TABLES"][name]
        rows = f"({SUPERSET['for_each_profile'](name)}) t where total_ms > 0 order by profile_id"
        shown = query(postgres, f"select {', '.join((texts + ' ' + numbers).split())} from {rows}")
        assert [row["total_ms"] for row in shown] == [3, 5], name


def test_superset_means_are_of_recordings_merged_or_not(postgres, tmp_path):
    library = Library(tmp_path / "libtoy.so", NAMES)
    runs = [library.write([Sample(["main", "parse", "main"], period)]) for period in (10, 20, 60)]
    perf2db(*runs[:2], "--merge", "--label", "release=1", "-o", postgres)
    perf2db(runs[2], "--label", "release=1", "-o", postgres)
    mean = f"select sum(self_period::float8 / recordings) from ({SUPERSET['TREND_SQL']}) t"
    assert postgres.value(mean) == pytest.approx(30)
    shares = f"select directory, sum(share) from ({SUPERSET['DIRECTORY_SQL']}) t"
    assert postgres.rows(f"{shares} where profile_id = 1 group by 1") == [("/src/", 1)]


def test_superset_counts_a_quantity_once(postgres, tmp_path):
    library = Library(tmp_path / "libtoy.so", NAMES)
    recording = library.recording()
    clocks = [
        recording.event(name, w.BASIC | w.CALLCHAIN, config=config)
        for config, name in enumerate(["cpu-clock", "task-clock"])
    ]
    library.start(recording)
    for event in clocks:
        recording.sample(callchain=library.chain(["main"]), event=event, period=1000)
    perf2db(recording.write(tmp_path / "perf.data"), "-o", postgres)
    costs = SUPERSET["weighted"]("function_costs")
    sums = (
        f"select quantity, sum(self_period), sum(self_share * weight) from ({costs}) t group by 1"
    )
    assert postgres.rows(sums) == [("cpu-clock", 1000, 1)]


def test_grafana_and_datasette_show_wall_time(tmp_path):
    database = tmp_path / "shop.db"
    store_wait(Library(tmp_path / "libtoy.so", NAMES), database, 3000)
    expected = {"parse": 1000, "emit": 3_000_000}
    stackless = 3_001_000  # the waker's whole run, and the sleeper's after its sample
    rows = query(database, GRAFANA_SQL.replace("default_events", "events WHERE is_wall_time"))
    assert {row["label"]: row["self"] for row in rows if row["self"]} == expected | {
        "total": stackless
    }
    canned = canned_queries(database)["top-functions"]
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        fields = dict.fromkeys(canned["params"], "") | {"event": "wall"}
        rows = connection.execute(canned["sql"], fields).fetchall()
    costs = {row["function"]: row["self_period"] for row in rows if row["self_period"]}
    assert costs == expected | {None: stackless}


def test_grafana_rows_are_a_tree_in_depth_first_order(target, tmp_path):
    samples = random_samples(5, NAMES, 200)
    Library(tmp_path / "libtoy.so", NAMES).store(target, samples)
    rows = query(target, GRAFANA_SQL)
    assert list(rows[0]) == ["level", "value", "self", "label"]
    assert [index for index, row in enumerate(rows) if row["level"] == 0] == [0]
    path, totals, selves = [], {}, {}
    for row in rows:
        assert row["level"] <= len(path)
        path[row["level"] :] = [row["label"]]
        totals[tuple(path[1:])], selves[tuple(path[1:])] = row["value"], row["self"]
    assert len(totals) == len(rows)
    assert totals == add_up(samples, lambda s: [names_of(s)[:n] for n in range(8)])
    assert {k: v for k, v in selves.items() if v} == add_up(samples, lambda s: [names_of(s)])


def test_grafana_rows_have_inlined_frames(target):
    demo = ROOT / "examples/demo"
    perf2db(demo / "puzzles.data", "--debug-dir", demo, "-o", target)
    selves = Counter()
    for row in query(target, GRAFANA_SQL):
        selves[row["label"]] += row["self"]
    assert query(target, "inlined")
    functions = query(target, "top-functions")
    assert +selves == {r["function"]: r["self_period"] for r in functions if r["self_period"]}


def test_references_name_their_column_as_datasette_needs(tmp_path):
    database = convert(Library(tmp_path / "libtoy.so", NAMES).write([Sample(["main"])]))
    keys = 'select distinct k."to" from sqlite_master m, pragma_foreign_key_list(m.name) k'
    assert database.column(keys) == ["id"]


def test_canned_queries_follow_their_form(tmp_path):
    database, library = tmp_path / "shop.db", Library(tmp_path / "libtoy.so", NAMES)
    for seed in range(3):
        library.store(database, random_samples(seed, NAMES, 50))
    form = {"profile": "1", "base": "3", "row_limit": "3", "function_name": "emit"}
    options = {"row_limit": "--limit", "function_name": "--function"}
    with closing(sqlite3.connect(database)) as connection:
        for name, canned in canned_queries(database).items():
            assert "profile" in canned["params"]
            fields = {field: form.get(field, "") for field in canned["params"]}
            if name == "trend":  # which is about all profiles
                fields["profile"] = ""
            words = [f"{options.get(k, '--' + k)}={v}" for k, v in fields.items() if v]
            expected = [tuple(row.values()) for row in query(database, name, *words)]
            assert connection.execute(canned["sql"], fields).fetchall() == expected, name


def test_the_canned_diff_takes_the_profile_before_the_chosen_one(tmp_path):
    database, library = tmp_path / "shop.db", Library(tmp_path / "libtoy.so", NAMES)
    for count in (1, 2, 3):
        library.store(database, [Sample(["main"])] * count)
    canned = canned_queries(database)["diff"]
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        fields = dict.fromkeys(canned["params"], "") | {"profile": "2"}
        (row,) = connection.execute(canned["sql"], fields)
    assert (row["base_samples"], row["samples"]) == (1, 2)


def check_regression(folder, *arguments, **variables):
    return subprocess.run(
        [ROOT / "examples/ci/check-regression.sh", *arguments],
        cwd=folder,
        env={**os.environ, "PERF2DB": str(PERF2DB), **variables},
        capture_output=True,
        text=True,
        check=False,
    )


def check_written_runs(folder, **sides):
    """Real runs give a false alarm now and then, so each side gets five copies of its samples."""
    for side, counts in sides.items():
        (folder / side).mkdir()
        library = Library(folder / side / "libtoy.so", list(counts))
        (folder / side / "runs").mkdir()
        for number in range(5):
            samples = [Sample([name]) for name, count in counts.items() for _ in range(count)]
            library.write(samples).rename(folder / side / "runs" / str(number))
    recorder = folder / "perf"  # hands out the recordings in the folder that it is to run
    recorder.write_text('#!/bin/sh\nshift 9\nmv "$4/$(ls "$4" | head -n 1)" "$2"\n')
    recorder.chmod(0o755)
    return check_regression(folder, "old/runs", "new/runs", PATH=f"{folder}:{os.environ['PATH']}")


def test_ci_example_fails_on_a_slower_program(tmp_path):
    need_perf()
    old = build(tmp_path / "old", "report_workload.c", "-O2", "-g")
    new = build(tmp_path / "new", "report_workload.c", "-O2", "-g", "-DPARSE_WORK=10")
    slower = check_regression(tmp_path, old, new, "60000")
    assert slower.returncode == 1, slower
    assert slower.stdout.splitlines()[2].split()[:2] == ["regression", "mix"]
    (database,) = tmp_path.glob("perf-results.*/perf.db")
    assert query(database, "callers", "--function", "parse")[0]["caller"] == "main"
    assert check_regression(tmp_path, old, tmp_path / "missing", "60000").returncode == 2


@pytest.mark.parametrize("samples, status", [(200, 0), (400, 1)])
def test_ci_example_fails_a_renamed_function_only_if_it_is_slower(tmp_path, samples, status):
    old, new = {"mix": 200, "descend": 100}, {"blend": samples, "descend": 100}
    done = check_written_runs(tmp_path, old=old, new=new)
    assert done.returncode == status and "blend" in done.stdout, done


def test_ci_example_notices_a_slowdown_that_is_spread_thin(tmp_path):
    names = [f"function{number}" for number in range(40)]
    done = check_written_runs(tmp_path, old=dict.fromkeys(names, 4), new=dict.fromkeys(names, 5))
    assert done.returncode == 1 and "regression" not in done.stdout, done
