"""The export for the Firefox Profiler. `make check-firefox` loads it into that project's code."""

import gzip
import json

import pytest

from support.product import convert, perf2db
from support.programs import build, record
from support.toy_profiles import Library, Sample, random_samples

NAMES = ["main", "parse", "emit", "hash"]


def export(source, *options):
    packed = perf2db("export", source, "-f", "firefox", *options, text=False).stdout
    profile = json.loads(gzip.decompress(packed))
    tables = [*profile["shared"].values(), *(thread["samples"] for thread in profile["threads"])]
    for table in filter(lambda table: isinstance(table, dict), tables):
        assert {len(c) for c in table.values() if isinstance(c, list)} == {table["length"]}
    return profile


def frames_of(profile, stack):
    """(function, file, line, depth of inlining), outermost first."""
    shared, found = profile["shared"], []
    stacks, frames, functions = (shared[f"{name}Table"] for name in ("stack", "frame", "func"))
    while stack is not None:
        frame, stack = stacks["frame"][stack], stacks["prefix"][stack]
        function = frames["func"][frame]
        source = functions["source"][function]
        file = (
            None if source is None else shared["stringArray"][shared["sources"]["filename"][source]]
        )
        name = shared["stringArray"][functions["name"][function]]
        found.insert(0, (name, file, frames["line"][frame], frames["inlineDepth"][frame]))
    return found


def test_each_sample_has_its_thread_time_weight_and_lines(target, tmp_path):
    library = Library(tmp_path / "libtoy.so", NAMES)
    samples = [s._replace(tid=100 + n % 2) for n, s in enumerate(random_samples(1, NAMES, 60))]
    library.store(target, samples, threads={100: "toy", 101: 'a"\\b'}, gap_ns=1_000_500)
    profile = export(target, "--seconds", "0.01,")
    assert {t["tid"]: t["name"] for t in profile["threads"]} == {"100": "toy", "101": 'a"\\b'}
    for thread in profile["threads"]:
        kept = [(n, s) for n, s in enumerate(samples) if n >= 10 and str(s.tid) == thread["tid"]]
        table = thread["samples"]
        assert table["time"] == pytest.approx([n * 1.0005 for n, _ in kept])
        assert table["weight"] == [sample.period / 1e6 for _, sample in kept]
        assert [frames_of(profile, stack) for stack in table["stack"]] == [
            [(frame[0], "/src/toy.c", library.line(frame), 0) for frame in sample.stack]
            for _, sample in kept
        ]


def test_nothing_of_unselected_samples_is_written(tmp_path):
    recording = Library(tmp_path / "libtoy.so", NAMES).write([Sample(["main"]), Sample(["hash"])])
    text = json.dumps(export(recording, "--ignore", "hash"))
    assert '"main"' in text and "hash" not in text


def test_inlined_frames_are_marked(tmp_path):
    program = build(tmp_path / "work", "report_workload.c", "-O1", "-g", "-fno-omit-frame-pointer")
    profile = export(convert(record(tmp_path / "perf.data", "-g", program, "20000")))
    stacks = set(profile["threads"][0]["samples"]["stack"])
    depths = {(frame[0], frame[3]) for stack in stacks for frame in frames_of(profile, stack)}
    assert {("parse", 0), ("mix", 1)} <= depths and ("mix", 0) not in depths
