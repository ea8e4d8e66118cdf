"""The time axis of the flame graph's page, against `query --seconds --tid`."""

import random

import pytest

from support import perf_writer as w
from support.flame_page import ENTER, Page, draw
from support.product import perf2db
from support.scheduling import ns
from support.toy_profiles import Library, Sample, query, random_samples

NAMES = ["main", "parse", "emit", "hash"]
THREADS = {100: "toy", 101: "worker", 102: "worker"}


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", NAMES)


def threaded_samples(seed, count):
    chance = random.Random(seed)
    samples = random_samples(seed, NAMES, count)
    return [sample._replace(tid=chance.choice(list(THREADS))) for sample in samples]


def expect_the_query(page, database, *options):
    rows = query(database, "top-functions", *options, *page.text("#options").split())
    page.expect_shares("functions", rows, lambda row: row["function"] or "[unknown]")
    count = sum(row["self_samples"] for row in rows)
    assert page.text("#narrowed").startswith(f"{count:,} sample")


@pytest.mark.parametrize(
    "options",
    [[], ["--profile", "all"], ["--hide", "emit", "--where", "period > 900", "--by-thread"]],
)
def test_ranges_and_threads_give_the_numbers_of_the_query(
    browser, target, library, tmp_path, options
):
    for seed, gap_ns in ((1, 700_001), (2, 1_000_000)):
        library.store(target, threaded_samples(seed, 3000), threads=THREADS, gap_ns=gap_ns)
    page = Page(browser, draw(target, tmp_path / "flame.html", *options))
    options = [option for option in options if option != "--by-thread"]
    expect_the_query(page, target, *options)

    page.drag(0.6, 0.3)
    seconds = page.text("#options").removeprefix("--seconds ").split(",")
    assert list(map(float, seconds)) == pytest.approx([0.9, 1.8], abs=0.02)
    expect_the_query(page, target, *options)
    for tid in (100, 102):
        page.find(f".lane [data-key='{tid}']").click()
    browser.refresh()
    assert sorted(page.text("#options").partition("--tid ")[2].split(",")) == ["100", "102"]
    expect_the_query(page, target, *options)
    page.find("#reset").click()
    assert page.text("#options") == ""
    browser.back()
    assert "--seconds" in page.text("#options")


def test_a_stall_is_seen_and_explained(browser, library, tmp_path):
    """For 200 ms of 10 s, the main thread stands still while another works."""
    stall = range(3000, 3100)
    samples = [Sample(["hash"], tid=101) if n in stall else Sample(["main"]) for n in range(5000)]
    page = Page(
        browser, draw(library.write(samples, THREADS, 2 * 10**6), tmp_path / "flame.html")
    )
    script = """const track = document.querySelector("#lanes canvas");
        const row = track.getContext("2d").getImageData(0, track.height - 1, track.width, 1).data;
        return row.filter((_, at) => at % 4 === 3).reduce((all, one) => [...all, one > 0], [])"""
    is_busy = browser.execute_script(script)
    idle = [at / len(is_busy) * 10 for at, busy in enumerate(is_busy) if not busy]
    assert (idle[0], idle[-1], len(idle)) == pytest.approx((6, 6.19, 20))
    page.drag(0.604, 0.616)
    assert page.table("functions") == {"hash": ["100.00%", "100.00%"]}
    assert page.tooltip(0.5, -2).startswith("hash\nTotal 100.00%")


@pytest.mark.parametrize("event", ["off-cpu", "wall"])
def test_a_range_keeps_its_part_of_each_wait(browser, library, tmp_path, event):
    chance, recording, fields = random.Random(7), library.recording(), w.BASIC | w.CALLCHAIN
    ticks = recording.event("cpu-clock", fields, context_switch=True)
    switches = recording.event("context-switches", fields, config=3, period=1)
    library.start(recording, THREADS)
    for tid in THREADS:
        at = 0
        for _ in range(40):
            running, waiting = (library.chain(chance.sample(NAMES, 2)) for _ in range(2))
            recording.sample(callchain=running, event=ticks, tid=tid, time=ns(at), period=10**5)
            recording.sample(callchain=waiting, event=switches, tid=tid, time=ns(at + 1), period=1)
            recording.switch(out=True, tid=tid, time=ns(at + 1))
            at += chance.choice([30, 999, 2000, 200_000])
            recording.switch(out=False, tid=tid, time=ns(at - 1))
    database = tmp_path / "perf.db"
    perf2db(recording.write(tmp_path / "perf.data"), "-o", database)
    path = draw(database, tmp_path / "flame.html", "--event", event)
    for address in ("", "#seconds=0.3,0.31", "#seconds=0.1,0.9&threads=101", "#seconds=1,"):
        expect_the_query(Page(browser, path, address), database, "--event", event)


def test_merged_profiles_have_threads_but_no_times(browser, library, tmp_path):
    database = tmp_path / "perf.db"
    files = [library.write(threaded_samples(seed, 100), THREADS, 10**6) for seed in (1, 2, 3)]
    perf2db(*files[:2], "--merge", "-o", database)
    page = Page(browser, draw(database, tmp_path / "flame.html"))
    assert not page.find("#summary").is_displayed()
    page.find(".lane [title=toy]").click()
    expect_the_query(page, database, "--comms", "toy")
    assert "single samples" in perf2db("export", database, "-f", "firefox", status=1).stderr

    perf2db(files[2], "-o", database)
    path = draw(database, tmp_path / "flame.html", "--profile", "all")
    for address in ("", "#threads=100", "#seconds=0.02,0.07"):
        page = Page(browser, path, address)
        expect_the_query(page, database, "--profile", "all")
    assert "of the cost has no time" in page.text("#narrowed")


def test_thousands_of_threads_are_found_by_name_and_by_range(browser, library, tmp_path):
    threads = {tid: f"pool-{tid % 3}" for tid in range(1000, 4000)}
    samples = [Sample([NAMES[tid % 3]], 5000 - tid, tid=tid) for tid in threads]
    library.store(tmp_path / "perf.db", samples, threads=threads, gap_ns=10**6)
    page = Page(browser, draw(tmp_path / "perf.db", tmp_path / "flame.html"))
    assert page.text("#more-threads").startswith("and 2960 more")
    page.drag(0.95, 0.99)
    assert 3840 < int(page.find("#lanes button").get_attribute("data-key")) < 3860
    page.find("#thread-filter").send_keys("pool-1", ENTER)
    assert list(page.table("functions")) == ["parse"] and "1,000 threads" in page.text("#narrowed")
    expect_the_query(page, tmp_path / "perf.db")


def test_size_follows_the_resolution_and_not_the_samples(library, tmp_path):
    sizes = []
    for count in (2000, 20000):
        samples = [Sample(["main", NAMES[n % 2]]) for n in range(count)]
        recording = library.write(samples, gap_ns=10**9 // count)
        sizes.append(draw(recording, tmp_path / "flame.html").stat().st_size)
    assert sizes[1] - sizes[0] < 3000


def test_a_narrower_selection_gets_finer_steps(browser, library, tmp_path):
    database = tmp_path / "perf.db"
    library.store(database, threaded_samples(3, 3000), threads=THREADS, gap_ns=10**6)
    path = draw(database, tmp_path / "flame.html", "--seconds", "2,2.1")
    page = Page(browser, path, "#seconds=2.0101,2.05")
    assert page.text("#options") == "--seconds 2.0101,2.05"
    assert "steps of 100.00 µs" in page.text("#narrowed")
    expect_the_query(page, database)


def test_no_timeline_keeps_the_costs(browser, library, tmp_path):
    library.store(tmp_path / "perf.db", threaded_samples(4, 100), threads=THREADS)
    page = Page(browser, draw(tmp_path / "perf.db", tmp_path / "flame.html", "--no-timeline"))
    assert not page.find("#timeline").is_displayed()
    expect_the_query(page, tmp_path / "perf.db")
