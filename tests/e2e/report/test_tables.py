"""What a named query shows to people, and how it finds the function that they name."""

import re

import pytest

from support import perf_writer as writer
from support.product import perf2db
from support.toy_profiles import Library, Sample, query

SORTS = ["std::sort<int*>", "std::sort<std::pair<int, int>*>"]
OTHERS = ["std::sort_heap<int*>", "std::sort<int*>::helper", "std::vector<int>::push_back"]


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", ["main", "stall", *SORTS, *OTHERS])


def table(target, *arguments):
    head, rule, *lines = perf2db("query", target, *arguments).stdout.splitlines()
    spans = [slice(*found.span()) for found in re.finditer("-+", rule)]
    return [{head[span].strip(): line[span].strip() for span in spans} for line in lines]


def test_times_have_units_and_other_costs_their_name(target, library):
    samples = [Sample(["main"], 2_500_000_000), Sample(["main", "stall"], 12_340_000)]
    library.store(target, [*samples, Sample(["main"], 7, "page-faults")])
    rows = table(target, "top-functions")
    assert [(r["self_time"], r["total_time"]) for r in rows] == [
        ("2.50 s", "2.51 s"),
        ("12.34 ms", "12.34 ms"),
    ]
    assert table(target, "top-functions", "-e", "page-faults")[0]["self_events"] == "7"
    columns = "self_pct total_pct function dso self_samples total_samples self_period total_period"
    assert list(query(target, "top-functions")[0]) == [*columns.split(), "unit"]


def test_unnamed_code_shows_as_its_binary(target, library):
    recording = library.recording()
    recording.event("cpu-clock", writer.BASIC | writer.CALLCHAIN)
    recording.mmap(0x400000, 0x1000, "/gone/app", build_id="ab" * 20)
    for address in (0x400010, 0x400010, 0x999):
        recording.sample(callchain=[writer.USER_CONTEXT, address])
    perf2db(recording.write(library.path.with_name("perf.data")), "-o", target)
    assert [row["function"] for row in table(target, "top-functions")] == ["[app]", "[unknown]"]
    assert [row["function"] for row in query(target, "top-functions")] == [None, None]


def test_timeline_names_the_top_function_so_that_a_stall_shows(target, library):
    usual = [Sample(["main"], 10), Sample(["main"], 10), Sample(["main", "stall"], 15)]
    stalled = [Sample(["main", ("stall", line)], 10) for line in (0, 1)] + [Sample(["main"], 5)]
    library.store(target, usual + stalled + usual, gap_ns=10**8)
    rows = query(target, "timeline", "--interval", "0.3")
    assert [(r["top_function"], r["top_pct"]) for r in rows] == [
        ("main", 57.1),
        ("stall", 80),
        ("main", 57.1),
    ]
    idle = table(target, "timeline", "--interval", "0.05")[1]
    assert (idle["samples"], idle["top_function"]) == ("0", "")


def test_a_template_s_name_finds_its_instantiations(target, library):
    library.store(target, [Sample(["main", name]) for name in SORTS + OTHERS])

    def found(name, wanted, column="function"):
        return sorted(row[column] for row in query(target, name, "--function", wanted))

    assert found("top-lines", "std::sort") == found("trend", "std::sort") == SORTS
    assert found("callers", "std::sort", "callee") == SORTS
    assert found("hot-paths", "std::sort", "path") == [f"main > {name}" for name in SORTS]
    assert found("top-lines", SORTS[0]) == SORTS[:1]
    assert found("top-lines", "std::vector::push_back") == OTHERS[2:]
    done = perf2db("query", target, "top-lines", "--function", "std::sor", status=1)
    assert "similar names" in done.stderr


def test_memory_by_mapping(target, library):
    recording = library.recording()
    recording.event("page-faults", writer.BASIC | writer.ADDR, config=2)
    library.start(recording)

    def touch(address, count, pid=100):
        for _ in range(count):
            recording.sample(library.address("main"), addr=address, period=1, pid=pid, tid=pid)

    recording.mmap(0x10000, 0x1000, "/data/old", executable=False)
    recording.mmap(0x20000, 0x1000, "[heap]", executable=False)
    touch(0x10008, 5)
    recording.fork(101)
    recording.mmap(0x10000, 0x1000, "/data/new", executable=False)
    touch(0x10008, 3)
    touch(0x10008, 4, pid=101)  # the child still has the old one
    touch(0x20000, 2)
    touch(0x90000, 1)
    perf2db(recording.write(library.path.with_name("perf.data")), "-o", target)
    expected = [("/data/old", 9), ("/data/new", 3), ("[heap]", 2), (None, 1)]
    for options in ([], ["--pid", "100,101"]):
        rows = query(target, "memory", "--by", "mapping", *options)
        assert [(row["mapping"], row["samples"]) for row in rows] == expected
