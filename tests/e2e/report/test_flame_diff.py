"""Differential flame graphs."""

import random
import re

import pytest

from support.flame_page import Page, draw, svg_boxes
from support.product import perf2db
from support.toy_profiles import Library, Sample, query

NAMES = ["main", "parse", "emit", "hash"]


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", NAMES)


def test_differential_colours_only_what_changed(browser, library, tmp_path):
    for parse, hashing in ((300, 300), (600, 100)):
        leaves = ["emit"] * 300 + ["hash"] * hashing + ["parse"] * parse
        library.store(tmp_path / "perf.db", [Sample(["main", leaf]) for leaf in leaves])
    boxes = svg_boxes(draw(tmp_path / "perf.db", tmp_path / "diff.svg", "--base", "1"))
    page = Page(browser, draw(tmp_path / "perf.db", tmp_path / "diff.html", "--diff"))
    redness = {}
    for leaf, share in (("emit", 0.25), ("hash", 0.39), ("parse", 0.9)):
        color = list(bytes.fromhex(boxes["main", leaf][1][1:]))
        assert page.color(share, -3) == pytest.approx(color, abs=1)
        redness[leaf] = color[0] - color[2]
    assert redness["parse"] > 60 and redness["hash"] < -60 and abs(redness["emit"]) < 10
    assert "Base 33.33%" in page.tooltip(0.9, -3)
    page.find("#base :last-child").click()
    assert page.tooltip(0.6, -3).startswith("hash\n")


@pytest.mark.parametrize(
    "options, changed",
    [
        ([], {"parse": "regression"}),
        (["--cost", "total"], {"parse": "regression"}),
        (["--threshold", "50000"], {}),
        (
            ["--measure", "cost"],
            {"emit": "improvement", "hash": "improvement", "parse": "regression"},
        ),
        (["--ignore", "parse"], {}),
    ],
)
def test_page_picture_and_query_give_one_verdict(browser, target, tmp_path, options, changed):
    """A long recording against a short one of another build, in which only parse is slower."""
    chance = random.Random(3)
    for version, count, weight in ((1, 12000, 1), (2, 3300, 250)):
        leaves = chance.choices(["emit", "hash", "parse"], [2000, 1500, weight], k=count)
        samples = [Sample(["main", leaf]) for leaf in leaves]
        Library(tmp_path / f"libtoy-{version}.so", NAMES).store(target, samples)
    rows = {row["function"]: row for row in query(target, "diff", *options)}
    significant = {"regression": 1, "improvement": -1}
    assert {f: r["verdict"] for f, r in rows.items() if r["verdict"] in significant} == changed

    picture = draw(target, tmp_path / "diff.svg", "--diff", *options)
    page = Page(browser, draw(target, tmp_path / "diff.html", "--diff", *options))
    listed = {name: cells[0] for name, cells in page.table("changes").items()}
    assert listed == {name: f"{rows[name]['change_pct']:+.1f}%" for name in changed}
    boxes, start = svg_boxes(picture), 0
    for leaf in sorted(rows.keys() - {"main"}):
        share, fill, _ = boxes["main", leaf]
        middle, start = start + share / 2, start + share
        red, _, blue = color = list(bytes.fromhex(fill[1:]))
        assert page.color(middle, -3) == color
        assert (red > blue + 30) - (blue > red + 30) == significant.get(rows[leaf]["verdict"], 0)
        summary = re.search(r".*% \(margin.*", page.tooltip(middle, -3))[0]
        assert summary.startswith(rows[leaf]["verdict"]) and summary in picture.read_text()
        assert f"{rows[leaf]['change_pct']:+.1f}%" in summary


def test_page_and_picture_give_means_and_each_line_once(browser, tmp_path):
    database = tmp_path / "perf.db"
    for number, (side, period) in enumerate(
        [("a", 10), ("a", 30), ("b", 30), ("b", 60), ("b", 90)]
    ):
        samples = [Sample(["main", "parse"], period * 10**6)]
        Library(tmp_path / f"lib{number}.so", NAMES).store(
            database, samples, "--label", f"v={side}"
        )
    options = "--base-label", "v=a", "--label", "v=b"
    costs = "parse\nTotal 100.00% · 60.00 ms a run · 3 samples\nBase 100.00% · 20.00 ms a run · 2"
    picture = svg_boxes(draw(database, tmp_path / "diff.svg", *options))["main", "parse"][2]
    tooltip = Page(browser, draw(database, tmp_path / "diff.html", *options)).tooltip(0.5, -3)
    assert picture.startswith(costs) and tooltip.startswith(costs)
    assert tooltip.count("toy.c:20") == 1


def test_a_range_narrows_both_sides(browser, library, tmp_path):
    for late in ("emit", "hash"):
        samples = [Sample(["main", leaf]) for leaf in ["parse"] * 60 + ["parse", late] * 20]
        library.store(tmp_path / "perf.db", samples, gap_ns=10**7)
    path = draw(tmp_path / "perf.db", tmp_path / "diff.html", "--diff")
    text = Page(browser, path, "#seconds=0.6,1").tooltip(0.9, -3)
    assert "Total 50.00% · 20.00 µs" in text and "Base 50.00% · 20.00 µs" in text
    assert "in all of the recordings" in text


@pytest.mark.parametrize("name", ["diff.html", "diff.svg"])
def test_an_empty_side_is_an_error_and_sides_never_swap(library, tmp_path, name):
    database = tmp_path / "perf.db"
    for leaf in ("parse", "emit"):
        library.store(database, [Sample(["main", leaf])])
    for leaf, message in (("emit", "no sample of the base meets"), ("parse", "no sample meets")):
        options = "--diff", "--where", f"function = '{leaf}'", "-o", tmp_path / name
        assert message in perf2db("flamegraph", database, *options, status=1).stderr
        assert not (tmp_path / name).exists()
    library.store(database, [Sample(["main", "parse"])])
    options = "--diff", "--where", "profile_id < 3", "-o", tmp_path / name
    assert "no sample meets" in perf2db("flamegraph", database, *options, status=1).stderr
