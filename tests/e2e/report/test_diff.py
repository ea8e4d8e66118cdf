"""The query diff, on profiles whose changes are known. `make check-diff` tries real programs."""

import random
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from support.flame_page import draw, svg_boxes
from support.perf_writer import BASIC, CALLCHAIN, USER_CONTEXT
from support.product import ROOT, perf2db
from support.toy_profiles import START, Library, Sample, query

NAMES = ["main", "parse", "emit", "hash", "read", "parse (a.c)"]
BUILDS = "--base-label", "build=old", "--label", "build=new"
SIGNIFICANT = {"regression", "improvement"}


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", NAMES)


def flat(period=1000, **counts):
    return [Sample([name], period) for name, count in counts.items() for _ in range(count)]


def verdicts(target, *options):
    return {row["function"]: row["verdict"] for row in query(target, "diff", *options)}


def test_tells_changes_from_noise_and_from_longer_runs(target, library, tmp_path):
    library.store(target, flat(main=400, parse=400, emit=4))
    renamed = Library(tmp_path / "libtoy-2.so", reversed(NAMES))
    renamed.store(target, flat(main=410, parse=800, emit=9))
    library.store(target, flat(main=1200, parse=1200, emit=12))
    library.store(target, flat(250, main=1600, parse=1600, emit=16))

    assert verdicts(target, "-p", "2") == {
        "parse": "regression",
        "main": "share only",
        "emit": "noise",
    }
    first = query(target, "diff", "-p", "2")[0]
    assert (first["change_pct"], first["base_period"], first["period"]) == (100, 400_000, 800_000)
    assert verdicts(target, "-p", "1", "--base", "2")["parse"] == "improvement"
    assert verdicts(target, "-p", "2", "--threshold", "150")["parse"] == "noise"
    assert verdicts(target, "-p", "3", "--base", "1")["parse"] == "cost only"
    assert verdicts(target, "-p", "3", "--base", "1", "--measure", "cost")["parse"] == "regression"
    assert set(verdicts(target, "--base", "1").values()) == {"noise"}  # only the rate differs


def test_judges_a_function_that_is_nearly_all_by_its_cost(target, library):
    for counts in ((1000, 0), (1500, 0), (1000, 20), (1500, 21), (1000, 100), (3000, 300)):
        library.store(target, flat(parse=counts[0], main=counts[1]))
    assert verdicts(target, "-p", "2") == {"parse": "regression"}
    assert verdicts(target, "-p", "1", "--base", "2") == {"parse": "improvement"}
    assert verdicts(target, "-p", "4") == {"parse": "regression", "main": "noise"}
    assert verdicts(target, "-p", "6") == {"parse": "cost only", "main": "cost only"}


def test_allows_for_the_spread_of_runs(target, library):
    runs = {"old": (300, 310, 290), "shaky": (250, 900, 300), "slow": (480, 490, 485)}
    for build, counts in runs.items():
        for count in counts:
            library.store(target, flat(main=300, parse=count), "--label", f"build={build}")
    base = "--base-label", "build=old"
    assert verdicts(target, *base, "--label", "build=shaky")["parse"] == "noise"
    assert verdicts(target, *base, "--label", "build=slow")["parse"] == "regression"


@pytest.mark.parametrize("periods", [[1000], [10] * 19 + [20000]])
def test_reports_no_sampling_noise(tmp_path, periods):
    names = [f"function{number}" for number in range(60)]
    library, chance = Library(tmp_path / "libtoy.so", names), random.Random(7)
    for run in range(6):
        leaves = chance.choices(names, [1 / (rank + 1) for rank in range(60)], k=3000)
        samples = [Sample([leaf], chance.choice(periods)) for leaf in leaves]
        library.store(tmp_path / "perf.db", samples)
        assert not run or set(verdicts(tmp_path / "perf.db").values()) == {"noise"}


def store_builds(library, target, old, new):
    for build, runs in (("old", old), ("new", new)):
        recordings = [library.write(samples) for samples in runs]
        perf2db(*recordings, "--label", f"build={build}", "-o", target)


def changes(target, *options):
    return {name: word for name, word in verdicts(target, *options).items() if word in SIGNIFICANT}


@pytest.mark.parametrize("least_new, expected", [(260, {"parse": "regression"}), (190, {})])
def test_five_runs_above_all_others_count_however_they_spread(target, library, least_new, expected):
    old = [flat(main=1000, parse=count) for count in (200, 210, 190, 205, 195)]
    new = [flat(main=1000, parse=count) for count in (least_new, 270, 280, 265, 900)]
    store_builds(library, target, old, new)
    assert changes(target, *BUILDS) == changes(target, *BUILDS, "--measure", "cost") == expected


def test_one_run_a_side_allows_for_variation_that_it_cannot_show(target, library):
    """Sampling explains only 8% of a change in parse, but runs of one program differ by more."""
    for count in (5000, 5600, 9000):
        library.store(target, flat(main=5000, parse=count))
    assert changes(target, "--base", "1", "-p", "2") == {}
    assert changes(target, "--base", "1", "-p", "3") == {"parse": "regression"}


def test_a_longer_run_with_one_faster_function_has_no_regression(target, library):
    library.store(target, flat(main=1000, emit=1000, hash=1000, parse=3000))
    library.store(target, flat(main=3000, emit=3000, hash=3000, parse=300))
    expected = {"parse": "improvement", **dict.fromkeys(["main", "emit", "hash"], "cost only")}
    assert verdicts(target) == expected


@pytest.mark.parametrize("measure", ["both", "cost", "share"])
def test_a_renamed_function_is_compared_with_its_old_self(target, library, measure):
    renamed = {"parse (a.c)": 510}
    for counts in ({"parse": 500}, renamed, {**renamed, "read": 100}, {"read": 1200}):
        library.store(target, flat(main=4000, **counts))
    options = "--base", "1", "--measure", measure, "-p"
    rows = {r["function"]: r for r in query(target, "diff", *options, "2")}
    assert {name: (row["verdict"], row["compared_with"]) for name, row in rows.items()} == {
        "main": ("noise", None),
        "parse": ("noise", "parse (a.c)"),
        "parse (a.c)": ("noise", "parse"),
    }
    assert (rows["parse"]["change_pct"], rows["parse (a.c)"]["change_pct"]) == (-100, None)
    for profile in "34":  # a new function beside the renamed one; renamed and slower
        found = verdicts(target, *options, profile)
        assert [name for name in found if found[name] == "regression"] == ["read"]
        assert found["parse"] == "noise"


def test_a_new_function_is_no_other_binarys_renamed(target, library, tmp_path):
    other, start = Library(tmp_path / "libother.so", NAMES), START + (1 << 30)
    for ours, theirs in (("parse", "main"), ("main", "emit")):
        recording = library.recording()
        library.start(recording)
        recording.mmap(start, 0x4000, other.path, build_id=other.build_id)
        for name, count in (("main", 4000), (ours, 500)):
            for _ in range(count):
                recording.sample(library.address(name), period=1000)
        for name, count in (("main", 4000), (theirs, 500)):
            for _ in range(count):
                recording.sample(other.address(name) - START + start, period=1000)
        perf2db(recording.write(tmp_path / f"{ours}.data"), "-o", target)
    found = verdicts(target)
    assert (found["parse"], found["emit"]) == ("improvement", "regression")


def test_unnamed_code_of_two_new_binaries_is_not_added_up(target, library, tmp_path):
    library.store(target, flat(main=100))
    recording = library.recording()
    recording.event("cpu-clock", BASIC | CALLCHAIN)
    library.start(recording)
    recording.sample(callchain=library.chain(["main"]), period=1000)
    for start, name, count in ((0x1000, "app", 30), (0x2000, "libz.so", 10)):
        recording.mmap(start, 0x1000, f"/gone/{name}")
        for _ in range(count):
            recording.sample(callchain=[USER_CONTEXT, start + 8], period=1000)
    perf2db(recording.write(tmp_path / "new.data"), "-o", target)
    unnamed = {row["dso"]: row["samples"] for row in query(target, "diff") if not row["function"]}
    assert unnamed == {"app": 30, "libz.so": 10}


def test_a_picture_has_the_verdicts_of_a_renamed_binary_with_unnamed_code(tmp_path):
    database = tmp_path / "perf.db"
    for name, parse_count in (("app-1.0", 100), ("app-1.1", 900)):
        library = Library(tmp_path / name, NAMES)
        recording = library.recording()
        recording.event("cpu-clock", BASIC | CALLCHAIN)
        library.start(recording)
        recording.mmap(0x1000, 0x1000, f"/gone/lib{name}.so")
        stacks = [library.chain(["main"])] * 900 + [library.chain(["parse"])] * parse_count
        for stack in [*stacks, [USER_CONTEXT, START + 8], [USER_CONTEXT, 0x1008]]:
            recording.sample(callchain=stack, period=1000)
        perf2db(recording.write(tmp_path / f"{name}.data"), "-o", database)
    assert verdicts(database)["parse"] == "regression"
    boxes = svg_boxes(draw(database, tmp_path / "diff.svg", "--diff"))
    assert "regression" in boxes[("parse",)][2]


def test_the_table_shows_what_was_measured(target, library):
    library.store(target, flat(main=300, parse=100))
    library.store(target, flat(main=600, parse=600))

    def parse_row(*options):
        head, _, *rows = perf2db("query", target, "diff", *options).stdout.splitlines()
        verdict, _, change = next(row for row in rows if "parse" in row).split()[:3]
        return head.split(), (verdict, float(change))

    head, row = parse_row("--measure", "share")
    assert row == ("regression", 100)
    assert head[2:4] == ["share_change_pct", "share_margin_pct"] and "time" not in head
    head, row = parse_row()
    assert row == ("regression", 500) and "share_change_pct" not in head
    released = "verdict function change_pct margin_pct base_pct pct dso base_period period"
    columns = list(query(target, "diff", "--measure", "share")[0])
    assert columns[:12] == [*released.split(), "base_samples", "samples", "unit"]


@pytest.mark.parametrize("narrowing", [[], ["--ignore", "emit"]])
def test_a_merged_profile_counts_as_its_recordings(target, library, narrowing):
    library.store(target, flat(main=300, parse=200, emit=1))
    perf2db("--merge", *(library.write(flat(main=300, parse=400)) for _ in range(5)), "-o", target)
    rows = query(target, "diff", "--measure", "cost", *narrowing)
    assert (rows[0]["verdict"], rows[0]["period"]) == ("regression", 400_000)
    assert [row["change_pct"] for row in rows if row["function"] == "main"] == [0]


def test_a_measured_event_has_no_sampling_error(tmp_path, library):
    """Three long waits against nine would be chance if they were samples."""
    database = tmp_path / "perf.db"
    for count in (3, 9):
        library.store(database, flat(10**6, main=10, parse=count))
    assert changes(database) == {}
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE events SET weighted_period = 0")
    assert changes(database) == {"parse": "regression"}


def test_the_file_runs_as_it_is(target, library):
    library.store(target, flat(main=400, parse=400))
    library.store(target, flat(main=400, parse=900))
    assert query(target, "\n" + (ROOT / "sql/diff.sql").read_text()) == query(target, "diff")


@pytest.mark.parametrize("runs, slowdown", [(1, 2.2), (5, 1.35)])
def test_rates_of_false_alarms_and_of_detection(tmp_path, runs, slowdown):
    """Each run has a speed of its own, and each function varies by a further 8% in it."""
    names = [f"function{number}" for number in range(40)]
    library, chance = Library(tmp_path / "libtoy.so", names), random.Random(runs)

    def record(factor):
        weights = [chance.lognormvariate(0, 0.08) / (rank + 1) for rank in range(40)]
        weights[1] *= factor
        count = round(350 * sum(weights) * chance.lognormvariate(0, 0.03))
        return library.write([Sample([leaf]) for leaf in chance.choices(names, weights, k=count)])

    database, ids = tmp_path / "perf.db", {}
    for factor, count in ((1, 30), (slowdown, 10)):
        stored = perf2db(*(record(factor) for _ in range(count)), "-o", database).stdout
        ids[factor] = sorted(stored.split())
    counts = Counter()
    for _ in range(40):
        equal = chance.sample(ids[1], 2 * runs)
        base = "--base", ",".join(equal[:runs]), "-p"
        counts["false"] += bool(changes(database, *base, ",".join(equal[runs:])))
        found = changes(database, *base, ",".join(chance.sample(ids[slowdown], runs)))
        counts["found"] += found.get("function1") == "regression"
    assert counts["false"] <= 2 and counts["found"] >= 36, counts
