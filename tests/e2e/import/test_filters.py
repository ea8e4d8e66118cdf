"""Filters keep what perf's would, and account for every sample they drop."""

import pytest
from support.known_code import Library
from support.perf_writer import BASIC, CPU, GUEST_KERNEL, Recording
from support.product import convert, perf2db
from support.programs import build, record, run

BASE = 0x7F0000000000
SECOND = 10**9


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Six samples, one a second. Each one's period is its number."""
    folder = tmp_path_factory.mktemp("filters")
    library = Library(folder / "libwork.so", "parse", "render")
    recording = Recording()
    cycles, faults = recording.event("cycles:u"), recording.event("cpu/event=1,umask=2/")
    for pid, tid, name in ((1, 1, "web"), (1, 2, "web worker"), (3, 3, "db")):
        recording.comm(name, pid=pid, tid=tid)
        library.map(recording, BASE, pid=pid)
    parse, render = library.at(BASE, "parse"), library.at(BASE, "render")
    samples = [
        {"ip": parse, "pid": 1, "cpu": 0, "event": cycles},
        {"ip": render, "pid": 1, "tid": 2, "cpu": 1, "event": cycles},
        {"ip": parse, "pid": 3, "cpu": 2, "event": faults},
        {"ip": 0x10, "pid": 3, "cpu": 3, "event": cycles},
        {"ip": render, "pid": 1, "cpu": 4, "event": faults},
        {"ip": parse, "pid": 3, "cpu": 5, "event": cycles, "mode": GUEST_KERNEL},
    ]
    for number, sample in enumerate(samples, 1):
        recording.sample(period=number, time=number * SECOND, **sample)
    return recording.write(folder / "perf.data")


def kept(db):
    return db.column("select period from samples order by id")


@pytest.mark.parametrize(
    "options, expected",
    [
        (["--comms", "web"], [1, 5]),
        (["-c", "web worker, db"], [2, 3, 4, 6]),
        (["--comms", "web", "--comms", "web worker"], [1, 2, 5]),
        (["--pid", "1"], [1, 2, 5]),
        (["--tid", "2,3"], [2, 3, 4, 6]),
        (["--cpu", "0,3-4"], [1, 4, 5]),
        (["--time", "2,3.000000001"], [2, 3]),
        (["--time", "2.000000001,"], [3, 4, 5, 6]),
        (["--time", ",1 5,5"], [1, 5]),
        (["--time", "0%-40%"], [1, 2]),
        (["--time", "20%/3,20%/5"], [3, 5, 6]),
        (["--dsos", "libwork.so"], [1, 2, 3, 5]),
        (["--symbols", "parse"], [1, 3]),
        (["--event", "cycles"], [1, 2, 4, 6]),
        (["--event", "cpu/event=1,umask=2/"], [3, 5]),
        (["--host-only"], [1, 2, 3, 4, 5]),
        (["--guest-only"], [6]),
        (["--comms", "nobody"], []),
    ],
)
def test_each_filter(data, options, expected):
    db = convert(data, *options)
    assert kept(db) == expected
    counts = db.diagnostics()
    assert counts["samples_read"] == 6 == len(expected) + counts["samples_dropped"]


def test_a_sample_is_counted_for_each_reason(data):
    db = convert(data, "--pid", "1", "--symbols", "parse", "--cpu", "0-4")
    assert kept(db) == [1]
    dropped = {kind: count for kind, count in db.diagnostics().items() if "dropped" in kind}
    assert dropped == {
        "samples_dropped": 5,
        "dropped_by_pid": 3,
        "dropped_by_symbols": 4,
        "dropped_by_cpu": 1,
    }
    assert db.value("select count(*) from locations") == 1


@pytest.mark.parametrize("content", [b"web\ndb\n", b"\xef\xbb\xbfweb \r\n\r\ndb", b"web\rdb\r"])
def test_names_from_a_file_however_it_was_saved(data, tmp_path, content):
    (tmp_path / "names").write_bytes(content)
    assert kept(convert(data, "--comms", f"file://{tmp_path}/names")) == [1, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "options",
    [
        ["--pid", "web"],
        ["--cpu", "3-1"],
        ["--time", "3,2"],
        ["--time", "1.0000000001"],
        ["--time", "30%/4"],
        ["--comms", ""],
        ["--comms", "file:///no/such/file"],
        ["--host-only", "--guest-only"],
    ],
)
def test_a_bad_filter_is_wrong_usage(data, tmp_path, options):
    assert options[0] in perf2db(data, *options, "-o", tmp_path / "db", status=2).stderr
    assert not (tmp_path / "db").exists()


def test_a_filter_that_cannot_apply_stores_nothing(data, tmp_path):
    assert "cycles:u" in perf2db(data, "--event", "cycle", "-o", tmp_path / "db", status=1).stderr
    recording = Recording()
    recording.event("cycles", BASIC & ~CPU)
    recording.sample()
    path = recording.write(tmp_path / "perf.data")
    assert "--sample-cpu" in perf2db(path, "--cpu", 0, "-o", tmp_path / "db", status=1).stderr
    assert not (tmp_path / "db").exists()


def test_other_filters_make_another_profile_and_the_same_ones_do_not(data, tmp_path):
    def stored_as(*options):
        return perf2db(data, *options, "-o", tmp_path / "perf.db").stdout.strip()

    assert [stored_as(), stored_as("--tid", "1,2"), stored_as("--no-inline")] == ["1", "2", "3"]
    assert stored_as("--tid", "2", "--tid", "01") == "2"


def test_a_real_recording_is_filtered_as_by_perf(tmp_path):
    program = build(tmp_path / "split_work", "split_work.c", "-O1", "-g", "-pthread")
    data = record(tmp_path / "perf.data", "-F 5000 --sample-cpu", program)
    times = run("perf", "script", "-i", data, "--ns", "-F", "time").replace(":", "").split()
    for options in (
        ["--comms", "first name"],
        ["--symbols", "heavy"],
        ["--dsos", "split_work"],
        ["--cpu", "0"],
        ["--time", f"{times[3]},{times[-4]}"],
        ["--time", "25%/2"],
    ):
        expected = run("perf", "script", "-i", data, "--ns", "-F", "time,ip", *options).splitlines()
        expected = [int(line.split(":")[0].replace(".", "")) for line in expected]
        assert (
            convert(data, *options).column("select time_ns from samples order by id") == expected
        ), options
