"""Real recordings of many perf versions and machines, from the folder PERF2DB_CORPUS names."""

import csv
import json
import os
from pathlib import Path

import pytest
from support.product import convert

CORPUS = Path(os.environ.get("PERF2DB_CORPUS", "/nonexistent"))
LISTING = CORPUS / "expected.tsv"
ROWS = (
    list(csv.DictReader(LISTING.read_text().splitlines(), delimiter="\t"))
    if LISTING.exists()
    else []
)

pytestmark = pytest.mark.skipif(not ROWS, reason="PERF2DB_CORPUS names no folder of recordings")

# Of each member of the group, the last reading in the raw records, summed over its counters.
FINAL_COUNTER_READINGS = {
    "hotspot/perf.data.PerfFormatLost": [7221496, 6379415],
    "simpleperf/perf_with_add_counter.data": [2034455, 2048526],
}

DEEPEST_STACK = """
    with recursive depths(id, depth) as (
        select id, 1 from stacks where parent_id is null
        union all select s.id, depth + 1 from stacks s join depths d on s.parent_id = d.id)
    select max(depth) from depths"""


@pytest.mark.parametrize("row", ROWS, ids=[row["file"] for row in ROWS])
def test_counts_match(row):
    db = convert(CORPUS / row["file"])
    assert db.rows("select is_complete, coalesce(arch, 'unknown') from profiles") == [
        (1, row["arch"])
    ]
    assert db.diagnostics().get("sample_records", 0) == int(row["samples"])
    tids = db.value("select count(distinct tid) from samples s join threads t on t.id = thread_id")
    assert tids == int(row["tids"])
    if row["group_read"] == "1":
        counts = db.column("select count(*) from samples group by event_id")
        assert counts == [int(row["samples"])] * 2
        sums = db.column("select sum(period) from samples group by event_id order by event_id")
        assert sums == FINAL_COUNTER_READINGS[row["file"]]
    else:
        totals = db.rows("select count(*), coalesce(sum(period), 0) from samples")
        assert totals == [(int(row["samples"]), int(row["period_sum"]))]
    if row["max_depth"] and "dwarf" not in row["traits"]:
        assert db.value(DEEPEST_STACK) == int(row["max_depth"])
    doubts = {"unknown_records", "late_records", "cut_tracepoints", "ambiguous_build_ids"}
    assert not doubts & set(db.diagnostics())


def test_hybrid_events_name_their_pmu():
    db = convert(CORPUS / "quipper/perf.data.hybrid_topology")
    assert db.rows("select name, pmu, unit from events order by id limit 2") == [
        ("cpu_core/cycles:ppp/", "cpu_core", "cycles"),
        ("cpu_atom/cycles:ppp/", "cpu_atom", "cycles"),
    ]


def test_simpleperf_probe_has_its_string_field():
    db = convert(CORPUS / "simpleperf/perf_with_tracepoint_event_dynamic_field.data")
    fields = [json.loads(text) for text in db.column("select fields from sample_tracepoints")]
    assert len(fields) == 10
    assert all(list(one) == ["__probe_ip", "name", "dfd"] and one["name"] for one in fields)
