"""The symbols that simpleperf stores in its recordings."""

import os
from pathlib import Path

import pytest
from support.known_code import Library
from support.perf_writer import Recording
from support.product import convert, perf2db
from support.simpleperf_files import FORMS

BASE, OTHER_BASE = 0x7F0000000000, 0x7E0000000000
CORPUS = Path(os.environ.get("PERF2DB_CORPUS", "/nonexistent")) / "simpleperf"


@pytest.mark.parametrize("feature", FORMS)
def test_they_name_what_no_file_does(tmp_path, feature):
    library, recording = Library(tmp_path / "lib/library.so", "work"), Recording()
    recording.event("cpu-clock")
    library.map(recording, BASE)
    recording.mmap(OTHER_BASE, 0x1000, "/system/lib64/libgone.so", 0x2000)
    for offset in (0x10, 0x20, 0x30):
        recording.sample(OTHER_BASE + offset)
    recording.sample(library.at(BASE, "work"))
    overloads = [(0x5010, 0x10, "_ZN2ns1fEi"), (0x5020, 0x10, "_ZN2ns1fEd")]
    files = FORMS[feature]("/system/lib64/libgone.so", 0x5000, 0x2000, overloads)
    files += FORMS[feature](str(library.path), 0, 0, [(library.offsets["work"], 8, "work")])
    recording.features[feature] = files
    path, query = recording.write(tmp_path / "perf.data"), "select symbol, line from sample_details"
    from_recording = [("ns::f(int)", None), ("ns::f(double)", None), (None, None)]
    assert convert(path).rows(f"{query} order by time_ns") == [*from_recording, ("work", 1)]

    folder = library.path.parent.rename(tmp_path / "elsewhere")
    database = convert(path)
    assert database.rows(f"{query} order by time_ns") == [*from_recording, ("work", None)]
    assert database.column("select distinct symbol_source from dsos") == ["recording"]
    assert "--debug-dir" in database.value("select remedy from dsos where name = 'library.so'")
    perf2db("symbolize", database, "--debug-dir", folder)
    assert database.rows(f"{query} order by time_ns") == [*from_recording, ("work", 1)]


@pytest.mark.skipif(not CORPUS.exists(), reason="PERF2DB_CORPUS names no folder of recordings")
@pytest.mark.parametrize(
    "name, function",
    [
        ("perf_lbr", "main"),
        ("perf_no_unwind", "__sys_trace"),
        ("perf_with_callchain_record", "dlopen"),
        ("perf_with_trace_offcpu_v2", "android.os.MessageQueue.next"),
        ("perf_with_trace_offcpu_v2", "java.lang.Long.bitCount"),
        ("perf_with_tracepoint_event_dynamic_field", "do_sys_open"),
    ],
)
def test_real_recordings(name, function):
    assert function in convert(CORPUS / f"{name}.data").column("select name from functions")
