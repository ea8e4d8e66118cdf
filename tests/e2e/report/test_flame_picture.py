"""The flame graph as SVG, as a file and in a real browser."""

import random
from xml.etree import ElementTree

import pytest

from support.flame_page import ESCAPE, Page, draw, svg_boxes
from support.jit_recording import CODE, PID, anonymous_recording
from support.toy_profiles import Library, Sample, add_up, names_of, random_samples

NAMES = ["main", "parse", "emit", "hash"]
HOSTILE = "</script><img src=x onerror=alert(1)>&amp;]]>\uffff"


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", [*NAMES, "Map<int>::operator<"])


@pytest.mark.parametrize("step, options", [(1, []), (-1, ["--inverted"])])
def test_boxes_are_the_stacks(target, library, tmp_path, step, options):
    samples = [s._replace(period=s.period + 500) for s in random_samples(4, NAMES, 120)]
    library.store(target, samples)
    boxes = svg_boxes(draw(target, tmp_path / "flame.svg", *options))
    prefixes = add_up(samples, lambda s: [names_of(s)[::step][:n] for n in range(8)])
    periods = {path: share * prefixes[()] for path, (share, *_) in boxes.items()}
    assert periods == pytest.approx(dict(prefixes), abs=0.5)
    assert boxes["main",][2].startswith("main\nSelf" if options else "main\nTotal")


def test_names_stay_text(library, tmp_path):
    recording = library.write(
        [Sample(["Map<int>::operator<"])], threads={100: "<svg onload=x>\x1b"}
    )
    boxes = svg_boxes(draw(recording, tmp_path / "flame.svg", "--by-thread", "--title", HOSTILE))
    assert ("<svg onload=x>\\x1b", "Map<int>::operator<") in boxes


def test_jit_code_has_its_own_colour(tmp_path):
    (tmp_path / f"perf-{PID}.map").write_text(f"{CODE:x} 100 compiled\n")
    recording = anonymous_recording(0x10).write(tmp_path / "perf.data")
    fill = svg_boxes(draw(recording, tmp_path / "flame.svg", "--debug-dir", tmp_path))["compiled",][
        1
    ]
    red, green, blue = bytes.fromhex(fill[1:])
    assert green > red and green > blue + 60


def wait_for_status(page, start):
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(page.browser, 20, 0.02).until(lambda _: page.text("#status").startswith(start))


def test_search_gives_the_share_of_the_page(browser, tmp_path):
    """Each leaf is too narrow to be drawn."""
    leaves = [f"leaf{number}" for number in range(60)]
    samples = [Sample(["main", "parse", "parse", leaf], 100) for leaf in leaves]
    samples += [Sample(["main", "emit"], 894_000), Sample(["main", "parse"], 100_000)]
    recording = Library(tmp_path / "libtoy.so", NAMES + leaves).write(samples)
    expected = {"LEAF": "Matched 0.60% in 60 names", "/^parse$/": "Matched 10.60%: parse"}
    for name, options in (("flame.html", []), ("flame.svg", ["--inverted", "--by", "line"])):
        path = draw(recording, tmp_path / name, *options)
        for text, status in expected.items():
            page = Page(browser, path)
            page.actions().send_keys("/", text).perform()
            wait_for_status(page, status)
    assert len(browser.find_elements("css selector", ".found")) == 1


def test_opens_with_its_title_and_root_in_sight_and_zooms(browser, library, tmp_path):
    samples = [Sample(["main", "emit"]), Sample(["main", *["parse"] * 80])]
    page = Page(browser, draw(library.write(samples), tmp_path / "flame.svg"))
    groups = browser.find_elements("css selector", "#boxes g")
    root, emit, parse = (groups[at] for at in (0, 2, 3))
    in_sight = """const { top, bottom, right } = arguments[0].getBoundingClientRect();
        return top >= 0 && bottom <= innerHeight && right <= innerWidth + 10"""
    assert browser.execute_script("return scrollY") > 500
    for shown in (page.find("#title"), page.find("#search"), root):
        assert browser.execute_script(in_sight, shown)

    page.actions().send_keys("/").perform()
    page.press("/^emi/")
    wait_for_status(page, "Matched 50.00%: emit")
    page.press(ESCAPE)
    wait_for_status(page, "Click to zoom")
    assert not browser.find_elements("css selector", ".found")

    emit.click()
    assert emit.rect["width"] == pytest.approx(root.rect["width"], abs=1)
    assert not parse.is_displayed()


def test_narrow_boxes_keep_the_last_part_of_a_name(browser, tmp_path):
    labels = {
        "short": "short",
        "a_long_c_function": "a_long_c_…",
        "go/printer.(*printer).expr": "…ter).expr",
        "<app::Visitor<a::B>>::visit_item::<a::C>": "…visit_it…",
        "[libsomething.so.1]": "[libsomet…",
    }
    samples = [Sample([name], 80) for name in labels] + [Sample(["main"], 1180 - 5 * 80)]
    recording = Library(tmp_path / "libtoy.so", [*labels, "main"]).write(samples)
    page = Page(browser, draw(recording, tmp_path / "flame.svg"))
    script = """return [...document.querySelectorAll("#boxes g")]
        .map((box) => [box.firstChild.textContent.split("\\n")[0], box.lastChild.textContent])"""
    for _ in ("as written", "as the script fits them"):
        assert dict(browser.execute_script(script)) == {**labels, "all": "all", "main": "main"}
        page.find("#boxes g").click()


@pytest.mark.parametrize("depth, count", [(12, 3000), (900, 100)])
def test_size_is_bounded(library, tmp_path, depth, count):
    chance = random.Random(depth)
    samples = [Sample(chance.choices(NAMES, k=depth), chance.randint(50, 99)) for _ in range(count)]
    picture = draw(library.write(samples), tmp_path / "flame.svg", "--inverted")
    assert 1_500_000 < picture.stat().st_size < 2_000_000
    texts = [text.text or "" for text in ElementTree.parse(picture).iterfind(".//{*}text")]
    legend = " ".join(texts).partition("Left out: ")[2]
    assert not legend.startswith("boxes up to 0.02%")
    assert ("rows after the first 400" in legend) == (depth > 400)
