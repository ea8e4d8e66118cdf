"""What the closing summary shows, and what it leaves to the table dsos."""

from support.known_code import Library
from support.perf_writer import Recording
from support.product import perf2db

BASE = 0x7F0000000000


def advice(recording, tmp_path):
    data = recording.write(tmp_path / "perf.data")
    return perf2db(data, "-o", tmp_path / "perf.db").stderr.splitlines()[1:]


def test_missing_lines_are_not_given_as_the_reason_for_missing_names(tmp_path):
    recording = Recording()
    Library(tmp_path / "plain.so", "alpha", flags=()).map(recording, BASE)
    recording.sample(BASE + 8)
    (line,) = advice(recording, tmp_path)
    assert "no name: its symbols do not cover" in line


def test_a_remedy_is_spelled_out_once(tmp_path):
    recording = Recording()
    for pid in (1, 2):
        library = Library(tmp_path / f"{pid}.so", f"alpha{pid}", flags=())
        library.map(recording, BASE, pid=pid)
        recording.sample(library.at(BASE, f"alpha{pid}"), pid=pid)
    first, second = advice(recording, tmp_path)
    assert "build it with -g" in first and second.endswith("no lines; same remedy")


def test_a_report_on_a_recording_says_where_the_remedy_goes(tmp_path):
    recording, library = Recording(), Library(tmp_path / "one.so", "alpha")
    library.map(recording, BASE)
    recording.sample(library.at(BASE, "alpha"))
    data = recording.write(tmp_path / "perf.data")
    (tmp_path / "moved").mkdir()
    (tmp_path / "one.so").rename(tmp_path / "moved/one.so")
    hint = "give its options to this command"
    unnamed = perf2db("query", data, "top-functions")
    assert hint in unnamed.stderr and "--debug-dir" in unnamed.stderr
    named = perf2db("query", data, "top-functions", "--debug-dir", tmp_path / "moved")
    assert "alpha" in named.stdout and hint not in named.stderr
    assert hint not in perf2db(data, "-o", tmp_path / "perf.db").stderr


def test_a_handful_among_thousands_gets_one_short_line(tmp_path):
    recording, library = Recording(), Library(tmp_path / "one.so", "alpha")
    library.map(recording, BASE)
    recording.mmap(0x1000, 0x1000, "/no/such")
    for address in [0x1000, 0x9000] + [library.at(BASE, "alpha")] * 2000:
        recording.sample(address)
    assert advice(recording, tmp_path) == [
        "  2 binaries lack a few names: see problem and remedy in the table dsos"
    ]
