"""Makes the flame graph's page beside perf report, and opens and drags it in Chromium."""

import importlib
import json
import os
import statistics
import sys
from pathlib import Path
from typing import Any, Callable

import peers
from session import Session, print_table, print_timings
from targets import Target, both_targets
from timing import Job
from tools import ROOT, expect, run

# Each script ends once the browser has painted, and gives the milliseconds until then.
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));"
OPEN = "const start = 0, done = arguments[0];" + AFTER_PAINT
TIME_MOVES = f"""window.moveTimes = [];
    const done = (time) => window.moveTimes.push(time);
    addEventListener("pointermove", (event) => {{
      const start = performance.now();
      if (event.buttons) {AFTER_PAINT}
    }}, true);"""
MOVE_COUNT = 12


def drag(browser: Any) -> list[float]:
    track = browser.find_element("css selector", "#summary").rect
    browser.execute_script(TIME_MOVES)
    for number, kind in enumerate(["mousePressed", *["mouseMoved"] * MOVE_COUNT, "mouseReleased"]):
        x = track["x"] + track["width"] * (0.05 + 0.9 * min(number, MOVE_COUNT) / MOVE_COUNT)
        event = {"type": kind, "x": x, "y": track["y"] + 5, "button": "left", "clickCount": 1}
        browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        browser.execute_async_script(OPEN)
    times: list[float] = browser.execute_script("return window.moveTimes")
    expect("timed moves", len(times), MOVE_COUNT)
    return times


def check_range(session: Session, target: Target, browser: Any) -> None:
    options = browser.find_element("css selector", "#options").text.split()
    expect("the range's option", options[0], "--seconds")
    query = session.perf2db, "query", target.name, "top-functions", "--format", "json"
    count = sum(row["self_samples"] for row in json.loads(run(*query, *options)))
    shown = browser.find_element("css selector", "#narrowed").text.split()[0]
    expect("samples in the range", shown, f"{count:,}")


def use_page(session: Session, name: str, target: Target, page: Path) -> None:
    sys.path.append(os.fspath(ROOT / "tests"))
    openings = []
    with importlib.import_module("support.browser").open_browser(1440, 900) as browser:
        for _ in range(session.runs):
            browser.get("about:blank")
            browser.get(page.as_uri())
            openings.append(browser.execute_async_script(OPEN))
        moves = drag(browser)
        check_range(session, target, browser)
    rows = [("opening", openings, 1000), ("a move of a drag", moves, 100)]
    print_table(
        "in Chromium | median | slowest",
        ((what, f"{statistics.median(ms):.0f} ms", f"{max(ms):.0f} ms") for what, ms, _ in rows),
    )
    for what, ms, most in rows:
        session.goal_at_most(f"flame graph of {name}, {what}", statistics.median(ms), most, " ms")


def page_job(session: Session, target: Target, output: Path, *options: str) -> Job:
    def check(_: Path) -> None:
        expect("the file's end", output.read_bytes().endswith((b"</script>\n", b"</svg>\n")), True)

    return Job(
        " ".join(["flamegraph", *options, "-o", output.name]),
        [session.perf2db, "flamegraph", target.name, *options, "-o", output],
        check,
        reset=lambda: output.unlink(missing_ok=True),
        size=lambda: output.stat().st_size,
    )


def flame_graphs(session: Session, name: str) -> None:
    recording, page = session.recording(name), session.scratch / "flame.html"
    report = session.beside("perf", peers.perf_report(recording))
    for number, target in enumerate(both_targets(session)):
        target.empty()
        run(session.perf2db, recording.path, "-o", target.name)
        jobs = [
            page_job(session, target, page.with_suffix(".svg"), "--inverted"),
            page_job(session, target, page, "--no-timeline"),
            page_job(session, target, page),
        ]
        timings = [session.measure(job) for job in jobs]
        print_timings(f"Flame graphs of {name}, {target.kind}", [*timings, report])
        session.goal_at_most(f"SVG of {name}", (timings[0].size_bytes or 0) / 1e6, 2, " MB")
        if name == "million":
            session.goal_faster(f"page of {name} from {target.kind}", timings[-1], report, 4)
        if number == 0:
            use_page(session, name, target, page)


# The first has many samples, and the second a large call tree.
CASES: dict[str, Callable[[Session], None]] = {
    "flame": lambda session: flame_graphs(session, "million"),
    "flame-jvm": lambda session: flame_graphs(session, "named-javac"),
}
