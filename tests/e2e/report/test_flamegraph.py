"""The flame graph's page, in a real browser."""

import re

import pytest

from support.flame_page import CONTROL, DOWN, ENTER, ESCAPE, LEFT, UP, Page, draw
from support.product import perf2db
from support.toy_profiles import Library, Sample, query, random_samples

NAMES = ["main", "parse", "emit", "hash"]
HOSTILE = "</script><img src=x onerror=alert(1)>&amp;]]>\uffff"
FOUND, FOUND_NARROW = [0xC9, 0x93, 0xF5], [0xA2, 0x4B, 0xF0]
SHOP = [
    Sample(["main", ("parse", 1)], 3_000_000),
    Sample(["main", ("parse", 2)], 1_000_000),
    Sample(["main", "parse", "hash"], 2_000_000),
    Sample(["main", "emit", "hash"], 4_000_000),
]


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", [*NAMES, "Map<int>::operator<", "odd"])


@pytest.fixture
def shop(browser, library, tmp_path):
    return Page(browser, draw(library.write(SHOP), tmp_path / "flame.html"))


def test_page_hovers_zooms_and_changes_view(shop):
    text = shop.tooltip(0.7, -3)
    assert text.startswith("parse\nTotal 60.00% · 6.00 ms · 3 samples\nSelf 40.00%")
    assert "/src/toy.c:21 · 50.00% of the box" in text
    assert shop.tooltip(0.1, -3).startswith("emit\n")

    shop.click(0.7, -3)
    assert shop.tooltip(0.1, -3).startswith("parse\n")
    shop.press(ESCAPE)
    assert shop.find("#tooltip").text.startswith("emit\n")

    shop.find("#inverted :last-child").click()
    assert shop.tooltip(0.1, 1).startswith("hash\nSelf 60.00%")
    assert re.match(r"parse\nSelf 20.00%.*\nof hash, when", shop.tooltip(0.5, 2))
    shop.find("#lines :last-child").click()
    assert re.match(r"parse\nSelf 10.00%.*toy.c:22$", shop.tooltip(0.95, 1), re.S)


def test_search_gives_one_share_in_every_view_and_names_the_matches(shop):
    plain = shop.color(0.3, -4)
    shop.press("/")
    shop.press("/^(hash|emit)$/")
    assert shop.color(0.3, -4) == FOUND != plain
    assert list(shop.table("functions")) == ["hash", "emit"]
    for switch in ("#lines", "#inverted"):
        assert shop.text("#status") == "Matched 60.00% in 2 names: hash, emit"
        shop.find(f"{switch} :last-child").click()
    assert shop.text("#status").startswith("Matched 60.00%")

    for text, status in (
        ("LIBTOY", "Matched 100.00%: all of libtoy.so"),
        ("toy.c:21", "Matched 30.00%: code in toy.c:21"),
        ("absent", "Nothing matched"),
        ("/(/", "Invalid regular expression"),
    ):
        shop.find("#search").send_keys(CONTROL, "a")
        shop.press(text)
        assert shop.text("#status").startswith(status)
    shop.press(ESCAPE)
    assert shop.find("#search").get_attribute("value") == "" and len(shop.table("functions")) == 4
    assert shop.text("#status").startswith("Click to zoom")


def test_narrow_boxes_are_marked_and_keep_their_parent_true(browser, tmp_path):
    names = [f"leaf{number:04}" for number in range(2500)]
    samples = [
        Sample([("main", n % 2), name, "deep"][: 2 + (n == 1200)]) for n, name in enumerate(names)
    ]
    recording = Library(tmp_path / "libtoy.so", [*names, "main", "deep"]).write(samples)
    page = Page(browser, draw(recording, tmp_path / "flame.html"))
    page.find("#search").send_keys("deep")
    marked = [color == FOUND_NARROW for color in page.colors(-3)]
    assert 0 < sum(marked) < 20 and marked.index(True) / len(marked) == pytest.approx(
        0.48, abs=0.03
    )

    assert "narrow boxes" in page.tooltip(0.005, -3)
    page.click(0.005, -3)
    assert page.tooltip(0.01, -3).startswith("leaf0000\nTotal 0.04%")
    parent = page.tooltip(0.5, -2)
    assert parent.startswith("main\nTotal 100.00%") and parent.count("50.00% of the box") == 2


def test_tooltip_follows_scrolling(browser, library, tmp_path):
    recording = library.write([Sample(["main"] * 50 + ["parse"] * 50)])
    page = Page(browser, draw(recording, tmp_path / "flame.html"))
    assert page.tooltip(0.5, -3).startswith("main\n")
    browser.execute_async_script(
        """const scroller = document.getElementById("scroller");
        scroller.addEventListener("scroll", () => arguments[0]());
        scroller.scrollTop = 0"""
    )
    assert page.find("#tooltip").text.startswith("parse\n")


def test_tables_are_those_of_the_queries(browser, target, library, tmp_path):
    library.store(target, random_samples(5, NAMES, 300))
    page = Page(browser, draw(target, tmp_path / "flame.html"))
    for order in ("self", "total"):
        page.find(f"#by-{order}").click()
        rows = query(target, "top-functions", "--sort", order)
        page.expect_shares("functions", rows, lambda row: row["function"])
        assert list(page.table("functions")) == [row["function"] for row in rows]

    page.find("#functions button[title^=parse]").click()
    assert page.text("#chosen-name") == "parse"
    parse = "--function", "parse"
    page.expect_shares("callers", query(target, "callers", *parse), lambda row: row["caller"])
    page.expect_shares("callees", query(target, "callees", *parse), lambda row: row["callee"])
    page.expect_shares("places", query(target, "top-lines", *parse), lambda r: f"toy.c:{r['line']}")


def test_a_share_of_100_percent_fits_its_cell(shop, browser):
    cells = browser.execute_script(
        "return [...document.querySelectorAll('#functions .share')]"
        ".map((cell) => [cell.textContent, cell.scrollWidth <= cell.clientWidth])"
    )
    assert ["100.00%", True] in cells and all(fits for _, fits in cells)


def test_view_survives_a_reload_back_and_a_link(shop, browser, tmp_path):
    shop.click(0.7, -3)
    shop.find("#search").send_keys("hash")
    shop.find("#lines :last-child").click()
    address = "#" + browser.current_url.partition("#")[2]
    for _ in ("reloaded", "sent"):
        browser.refresh()
        assert re.match(r"parse\nTotal 10.00%.*toy.c:22$", shop.tooltip(0.95, -3), re.S)
        assert shop.tooltip(0.05, -3).startswith("parse\nTotal 20.00%")
        assert shop.text("#status") == "Matched 60.00%: hash"
        Page(browser, tmp_path / "flame.html", address)

    shop.find("#lines :first-child").click()
    assert shop.tooltip(0.1, -3).startswith("parse\nTotal 60.00%")
    shop.press(ESCAPE)
    assert shop.tooltip(0.11, -3).startswith("emit\n")
    browser.back()
    assert shop.tooltip(0.1, -3).startswith("parse\nTotal 60.00%")

    odd = "#zoom=l999.x&within=&seconds=x&threads=7&function=99&sort=%ff&inverted=&base=1"
    assert Page(browser, tmp_path / "flame.html", odd).tooltip(0.12, -3).startswith("emit\n")


def test_inverting_keeps_to_the_zoomed_stacks(shop):
    shop.click(0.7, -3)
    shop.find("#inverted :last-child").click()
    assert shop.tooltip(0.1, 1).startswith("hash\nSelf 20.00%")
    assert "through parse" in shop.text("#within")
    shop.find("#inverted :first-child").click()
    assert shop.tooltip(0.1, -3).startswith("parse\nTotal 60.00%")

    shop.press(ESCAPE)
    shop.find("#inverted :last-child").click()
    shop.click(0.1, 1)
    shop.find("#inverted :first-child").click()
    assert shop.tooltip(0.9, -3).startswith("parse\nTotal 20.00%")
    shop.find("#within").click()
    assert shop.tooltip(0.9, -3).startswith("parse\nTotal 60.00%")


def pasted(page):
    page.find("#search").send_keys(CONTROL, "v")
    text = page.find("#search").get_attribute("value")
    page.press(ESCAPE)
    return text


def test_boxes_are_reached_by_keyboard_and_names_are_copied(shop):
    shop.find("#graph").send_keys(DOWN, DOWN)
    for key, name in ((UP, "main"), (UP, "parse"), (LEFT, "emit"), (UP, "hash"), (DOWN, "emit")):
        shop.press(key)
        assert shop.find("#tooltip").text.startswith(f"{name}\n")
    shop.press(ENTER)
    shop.press(UP)
    shop.press(CONTROL, "c")
    assert pasted(shop) == "hash"
    shop.find("#copy").click()
    assert pasted(shop) == "emit"
    assert shop.tooltip(0.9, -3).startswith("emit\n")


def test_a_tap_tells_of_a_box_and_a_second_zooms(shop, browser):
    shop.click(0.7, -3, "touch")
    assert shop.find("#tooltip").text.startswith("parse\n") and "zoom" not in browser.current_url
    shop.click(0.7, -3, "touch")
    assert shop.tooltip(0.1, -3).startswith("parse\n")


def luminance(color):
    linear = [c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in color]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_labels_keep_their_contrast_in_the_dark(shop, browser):
    def emulate(*features):
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    emulate({"name": "prefers-color-scheme", "value": "dark"})
    shop.click(0.7, -3)
    script = """const canvas = document.getElementById("graph");
        return canvas.getContext("2d").getImageData(400, canvas.height - 30, 1, 1).data[3]"""
    opacity, fills = browser.execute_script(script), [shop.color(0.5, row) for row in (-1, -2, -3)]
    background = shop.find("body").value_of_css_property("background-color")
    emulate()
    assert background == "rgba(22, 24, 29, 1)" and opacity == 255
    assert all((luminance(f) + 0.05) / (luminance([0x1D, 0x21, 0x29]) + 0.05) > 4.5 for f in fills)


def test_names_stay_text(browser, library, tmp_path):
    database, thread = tmp_path / "perf.db", "<svg onload=x>\x1b"
    samples = [Sample(["Map<int>::operator<"])]
    library.store(database, samples, "--name", HOSTILE, threads={100: thread})
    page = Page(browser, draw(database, tmp_path / "flame.html", "--by-thread", "--title", HOSTILE))
    assert page.text("#title") == HOSTILE and page.text(".thread").startswith("<svg onload=x>")
    assert page.tooltip(0.5, -2).startswith("<svg onload=x>")
    page.click(0.5, -3)
    assert page.text("#chosen-name") == "Map<int>::operator<"
    assert not browser.find_elements("css selector", "img, svg")


def test_page_holds_nothing_of_unselected_samples_and_loads_nothing(library, tmp_path):
    samples = [Sample(["main"], 1), Sample(["Map<int>::operator<"], 2, tid=101)]
    recording = library.write(samples, threads={100: "toy", 101: "secret"})
    page = draw(recording, tmp_path / "flame.html", "--where", "period = 1").read_text()
    assert '"main"' in page and "::operator" not in page and "secret" not in page
    assert not re.search(r"https?:|src=|href=|unsafe-", page) and "default-src 'none'" in page


@pytest.mark.parametrize("name", ["flame.png", "flame.PDF", "flame.svg.gz"])
def test_other_formats_are_refused(library, tmp_path, name):
    done = perf2db("flamegraph", library.write(SHOP), "-o", tmp_path / name, status=2)
    assert ".html or .svg" in done.stderr and not (tmp_path / name).exists()
