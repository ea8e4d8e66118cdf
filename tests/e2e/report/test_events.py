"""Events are matched by what they count, by one rule for imports and reports."""

import pytest

from support import perf_writer as writer
from support.product import convert, perf2db
from support.toy_profiles import Library, folded, query

HARDWARE, SOFTWARE = 0, 1


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", ["main"])


def write(library, *events):
    """Each event is a name and the periods of its samples."""
    recording = library.recording()
    made = []
    for name, periods in events:
        kind = SOFTWARE if "clock" in name else HARDWARE
        config = int("task" in name or "instructions" in name)
        event = recording.event(name, writer.BASIC | writer.CALLCHAIN, type=kind, config=config)
        made.append((event, periods))
    library.start(recording)
    for event, periods in made:
        for period in periods:
            recording.sample(callchain=library.chain(["main"]), period=period, event=event)
    return recording.write(library.path.with_name(f"{library.count}.data"))


def cost(target, *options):
    (row,) = query(target, "top-functions", *options)
    assert folded(target, *options) == {("main",): row["self_period"]}
    return row["self_period"]


QUANTITIES = {
    "cycles:ppp": "cycles",
    "cpu/cycles/P": "cycles",
    "cpu-cycles:HG": "cycles",
    "cycles:uk": "cycles",
    "cycles/period=100,call-graph=fp/": "cycles",
    "armv8_pmuv3_0/cycles/": "cycles",
    "cpu_core/cycles:ppp/": "cycles",
    "cpu_atom/cycles/Pu": "cycles:u",
    "cycles:kH": "cycles:k",
    "cycles:G": "cycles:G",
    "task-clock:uppp": "cpu-clock:u",
    "cs": "context-switches",
    "cpu/mem-loads,ldlat=30,freq=99/P": "mem-loads,ldlat=30",
    "cpu_atom/event=0x3c/": "cpu_atom/event=0x3c/",
    "arm_dsu_0/cycles/": "arm_dsu_0/cycles/",
    "sched:sched_switch": "sched:sched_switch",
}


def test_quantities(library):
    database = convert(write(library, *((name, [1]) for name in QUANTITIES)))
    assert dict(database.rows("SELECT name, quantity FROM events")) == QUANTITIES


def test_spellings_add_up_and_compare(target, library):
    for name, period in (("cycles", 1), ("cycles:P", 20), ("cpu/cycles/P", 300)):
        perf2db(write(library, (name, [period])), "-o", target)
    for name, period in (("cpu-clock", 4000), ("task-clock", 50000)):
        perf2db(write(library, (name, [period])), "-o", target)

    assert cost(target, "-p", "all") == cost(target, "-p", "all", "-e", "cycles:P") == 321
    assert cost(target, "-p", "4,5") == cost(target, "-p", "all", "-e", "cpu-clock") == 54000
    assert [query(target, "diff", "-p", p)[0]["base_period"] for p in "35"] == [20, 4000]
    assert [row["self_period"] for row in query(target, "trend")] == [1, 20, 300]
    note = perf2db("query", target, "top-dsos", "-p", "all", "--quiet").stderr
    assert "2 of 5 profiles lack that event" in note and "4, 5" in note and "task-clock" in note
    page = perf2db("flamegraph", target, "-p", "all", "-o", "-").stdout
    assert "2 of 5 profiles lack that event" in page


def test_a_hybrid_processor_has_one_event_and_each_kind_of_core_on_request(target, library):
    hybrid = [("cpu_atom/cycles/P", [100] * 6), ("cpu_core/cycles/P", [1000] * 5)]
    perf2db(write(library, ("cycles", [2800])), "-o", target)
    path = write(library, *hybrid, ("cpu_core/instructions/", [9] * 20))
    perf2db(path, "-o", target)

    assert cost(target) == cost(target, "-e", "cycles") == 5600
    assert cost(target, "-e", "cpu_atom/cycles/") == cost(target, "-e", "cpu_atom") == 600
    assert query(target, "top-functions")[0]["self_pct"] == 100
    (row,) = query(target, "diff")
    assert (row["base_period"], row["period"], row["pct"]) == (2800, 5600, 100)
    assert [(r["self_period"], r["profiles"]) for r in query(target, "trend")] == [
        (2800, 1),
        (5600, 1),
    ]
    assert query(target, "SELECT sum(total_period) AS n FROM default_events") == [{"n": 5600}]
    for wanted, period in (("cycles", 5600), ("cpu_core/cycles/", 5000), ("instructions", 180)):
        assert convert(path, "--event", wanted).value("SELECT sum(period) FROM samples") == period


def test_what_is_recorded_twice_is_not_added(target, library):
    path = write(library, ("cpu-clock", [5, 5]), ("task-clock", [9]))
    perf2db(path, "-o", target)
    assert (cost(target), cost(target, "-e", "task-clock")) == (10, 9)
    assert convert(path, "--event", "task-clock").column("SELECT period FROM samples") == [9]


def test_user_cycles_join_all_cycles_only_on_request(target, library):
    for name, period in (("cycles:u", 1), ("cpu/cycles/Pu", 20), ("cycles", 300)):
        perf2db(write(library, (name, [period])), "-o", target)
    assert cost(target, "-p", "all") == cost(target, "-p", "all", "-e", "cycles:u") == 21
    assert cost(target, "-p", "all", "-e", "cycles") == 321
    note = perf2db("query", target, "top-dsos", "-p", "all", "-e", "cycles", "-q").stderr
    assert "cycles:u, cycles" in note
    assert "no other profile" in perf2db("query", target, "diff", status=1).stderr
