"""Flame graphs, as files and in a real browser."""

import random
import re
from xml.etree import ElementTree

import pytest

from support.browser import open_browser
from support.product import perf2db
from support.toy_profiles import Library, Sample, add_up, names_of, query, random_samples

NAMES = ["main", "parse", "emit", "hash"]
HOSTILE = "</script><img src=x onerror=alert(1)>&amp;]]>\uffff"
ROW_HEIGHT = 19
SHOP = [
    Sample(["main", ("parse", 1)], 3_000_000),
    Sample(["main", ("parse", 2)], 1_000_000),
    Sample(["main", "parse", "hash"], 2_000_000),
    Sample(["main", "emit", "hash"], 4_000_000),
]


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", [*NAMES, "Map<int>::operator<", "odd"])


@pytest.fixture(scope="module")
def browser():
    with open_browser() as driver:
        yield driver


def draw(database, output, *options):
    perf2db("flamegraph", database, "-o", output, *options)
    return output


def svg_boxes(path):
    """{path of labels from the root: (period, fill)}, with the nesting read from the geometry."""
    boxes = []
    for title, rect, _ in ElementTree.parse(path).find("{*}g"):
        label, cost = title.text.split("\n")[:2]
        x, y, width = (float(rect.get(name)) for name in ("x", "y", "width"))
        boxes.append((y, x, width, label, int(cost.split()[1]), rect.get("fill")))
    root_y, found = boxes[0][0], {}
    for y, x, width, _, period, fill in boxes:
        assert width == pytest.approx(1180 * period / boxes[0][4], abs=0.001)
        chain = [b for b in boxes if b[1] < x + width / 2 < b[1] + b[2]]
        chain.sort(key=lambda box: abs(box[0] - root_y))
        found[tuple(b[3] for b in chain if 0 < abs(b[0] - root_y) <= abs(y - root_y))] = (
            period,
            fill,
        )
    return found


@pytest.mark.parametrize("step, options", [(1, []), (-1, ["--inverted"])])
def test_svg_boxes_are_the_stacks(target, library, tmp_path, step, options):
    samples = [s._replace(period=s.period + 500) for s in random_samples(4, NAMES, 120)]
    library.store(target, samples)
    boxes = svg_boxes(draw(target, tmp_path / "flame.svg", *options))
    prefixes = add_up(samples, lambda s: [names_of(s)[::step][:n] for n in range(8)])
    assert {path: period for path, (period, _) in boxes.items()} == prefixes


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def point(self, share, row):
        """Moves the pointer; rows count from the top, or from the bottom if negative."""
        from selenium.webdriver import ActionChains

        sheet = self.find("#sheet").rect
        y = sheet["y"] + (row + 0.5) * ROW_HEIGHT + (sheet["height"] if row < 0 else 0)
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(sheet["x"] + share * sheet["width"], y)
        return actions

    def tooltip(self, share, row):
        self.point(share, row).perform()
        return self.find("#tooltip").text

    def color(self, share, row):
        script = """const canvas = document.querySelector("canvas"), [share, y] = arguments;
            return [...canvas.getContext("2d")
                .getImageData(share * canvas.width, canvas.height + y, 1, 1).data]"""
        return self.browser.execute_script(script, share, row * ROW_HEIGHT + 2)[:3]


def test_page_hovers_zooms_searches_and_changes_view(browser, library, tmp_path):
    library.store(tmp_path / "perf.db", SHOP)
    page = Page(browser, draw(tmp_path / "perf.db", tmp_path / "flame.html"))
    text = page.tooltip(0.7, -3)
    assert text.startswith("parse\nTotal 60.00% · 6.00 ms · 3 samples\nSelf 40.00%")
    assert "/src/toy.c:21 · 50.00% of the box" in text
    assert page.tooltip(0.1, -3).startswith("emit\n")

    page.point(0.7, -3).click().perform()
    assert page.tooltip(0.1, -3).startswith("parse\n")
    page.find("body").send_keys("\ue00c")  # Escape
    assert page.tooltip(0.11, -3).startswith("emit\n")

    plain = page.color(0.3, -4)
    page.find("#search").send_keys("/hash|emit/")
    assert page.find("#status").text == "Matched 60.00%"
    assert page.color(0.3, -4) == [0xC9, 0x93, 0xF5] != plain

    page.find("#inverted :last-child").click()
    assert page.tooltip(0.1, 1).startswith("hash\nTotal 60.00%")
    assert page.tooltip(0.5, 2).startswith("parse\nTotal 20.00%")
    page.find("#byLine :last-child").click()
    assert re.match(r"parse\nTotal 10.00%.*toy.c:22$", page.tooltip(0.95, 1), re.S)
    assert not browser.get_log("browser")


def test_boxes_too_narrow_to_draw_can_be_reached(browser, tmp_path):
    names = [f"leaf{number:04}" for number in range(3000)]
    Library(tmp_path / "libtoy.so", names).store(tmp_path / "perf.db", [Sample([n]) for n in names])
    page = Page(browser, draw(tmp_path / "perf.db", tmp_path / "flame.html"))
    assert "narrow boxes" in page.tooltip(0.005, -2)
    page.point(0.005, -2).click().perform()
    assert page.tooltip(0.01, -2).startswith("leaf0000\n")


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
    page.find("#side :last-child").click()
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
    boxes, start = svg_boxes(picture), 0
    for leaf in sorted(rows.keys() - {"main"}):
        period, fill = boxes["main", leaf]
        middle, start = (start + period / 2) / boxes[()][0], start + period
        red, _, blue = color = list(bytes.fromhex(fill[1:]))
        assert page.color(middle, -3) == color
        assert (red > blue + 30) - (blue > red + 30) == significant.get(rows[leaf]["verdict"], 0)
        summary = re.search(r".*% \(margin.*", page.tooltip(middle, -3))[0]
        assert summary.startswith(rows[leaf]["verdict"]) and summary in picture.read_text()
        assert f"{rows[leaf]['change_pct']:+.1f}%" in summary


def test_names_stay_text(browser, library, tmp_path):
    database, thread = tmp_path / "perf.db", "<svg onload=x>\x1b"
    samples = [Sample(["Map<int>::operator<"])]
    library.store(database, samples, "--name", HOSTILE, threads={100: thread})
    options = "--by-thread", "--title", HOSTILE
    page = Page(browser, draw(database, tmp_path / "flame.html", *options))
    assert page.find("#title").get_attribute("textContent") == HOSTILE
    assert page.tooltip(0.5, -2).startswith("<svg onload=x>")
    assert page.tooltip(0.5, -3).startswith("Map<int>::operator<\n")
    assert not browser.find_elements("css selector", "img, svg")
    assert not browser.get_log("browser")
    boxes = svg_boxes(draw(database, tmp_path / "flame.svg", *options))
    assert ("<svg onload=x>\\x1b", "Map<int>::operator<") in boxes


def test_page_holds_nothing_of_unselected_samples(library, tmp_path):
    library.store(tmp_path / "perf.db", [Sample(["main"], 1), Sample(["Map<int>::operator<"], 2)])
    page = draw(tmp_path / "perf.db", tmp_path / "flame.html", "--where", "period = 1").read_text()
    assert '"main"' in page and "::operator" not in page
    assert not re.search(r"https?:|src=|href=", page)


def test_svg_zooms_and_searches(browser, library, tmp_path):
    library.store(tmp_path / "perf.db", SHOP)
    page = Page(browser, draw(tmp_path / "perf.db", tmp_path / "flame.svg"))
    groups = browser.find_elements("css selector", "#boxes g")
    boxes = {box.get_attribute("textContent").split()[0]: box for box in groups}
    page.find("#search").click()
    browser.switch_to.alert.send_keys("HASH")
    browser.switch_to.alert.accept()
    assert "60.0%" in page.find("#search").text
    boxes["emit"].click()
    assert boxes["emit"].rect["width"] == pytest.approx(boxes["all"].rect["width"], abs=1)
    assert not boxes["parse"].is_displayed()
    assert not browser.get_log("browser")


def test_narrow_boxes_keep_the_last_part_of_a_name(browser, library, tmp_path):
    library.store(tmp_path / "perf.db", SHOP)
    Page(browser, draw(tmp_path / "perf.db", tmp_path / "flame.html"))
    labels = {
        "short": "short",
        "a_long_c_function": "a_long_c_…",
        "go/printer.(*printer).expr": "…ter).expr",
        "<app::Visitor<a::B>>::visit_item::<a::C>": "…visit_it…",
        "[libsomething.so.1]": "[libsomet…",
    }
    fit = "return fitLabel(arguments[0], arguments[0], 10)"
    assert {name: browser.execute_script(fit, name) for name in labels} == labels
