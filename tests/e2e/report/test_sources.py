"""A report reads anything that `import` takes, and leaves no file."""

import gzip
import os
import stat

import pytest

from support.product import convert, perf2db
from support.toy_profiles import Library, Sample, folded, query, random_samples

NAMES = ["main", "parse", "emit"]


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", NAMES)


def test_a_recording_answers_as_its_database_does(library, tmp_path):
    path = library.write(random_samples(1, NAMES, 20000))
    database = convert(path)
    for name in ("top-functions", "hot-paths", "timeline", "SELECT count(*) AS n FROM samples"):
        assert query(path, name) == query(database, name)
    assert folded(path, "--hide", "emit") == folded(database, "--hide", "emit")

    packed = tmp_path / "perf.data.gz"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    expected = perf2db("query", database, "top-lines").stdout
    (tmp_path / "empty").mkdir()
    places = {"cwd": tmp_path / "empty", "env": {**os.environ, "TMPDIR": str(tmp_path / "empty")}}
    before = sorted(tmp_path.rglob("*"))
    assert perf2db("query", packed, "top-lines", **places).stdout == expected
    with open(path, "rb") as file:
        assert perf2db("query", "-", "top-lines", stdin=file, **places).stdout == expected
    assert sorted(tmp_path.rglob("*")) == before


def test_a_folder_is_added_up_and_a_failed_input_gives_no_answer(library, tmp_path):
    folder = tmp_path / "runs"
    folder.mkdir()
    for period in (1, 20, 300):
        library.write([Sample(["main"], period)] * 9000).rename(folder / f"{period}.data")
    assert folded(folder) == {("main",): 321 * 9000}
    (row,) = query(folder, "diff")
    assert (row["base_period"], row["period"]) == (20 * 9000, 300 * 9000)
    (folder / "4000.data").write_text("no recording")
    done = perf2db("query", folder, "top-functions", status=1)
    assert "4000.data" in done.stderr and not done.stdout


def test_a_damaged_recording_is_answered_with_status_3(library):
    path = library.write([Sample(["main"])] * 500)
    path.write_bytes(path.read_bytes()[:-9000])
    done = perf2db("query", path, "top-dsos", status=3)
    assert "cut short" in done.stderr and "libtoy.so" in done.stdout


def test_a_recording_is_kept_safe_and_private(library, tmp_path):
    path = library.write([Sample(["main"])])
    content = path.read_bytes()
    done = perf2db("flamegraph", path, "-o", path, status=1)
    assert "will not write over" in done.stderr and path.read_bytes() == content
    assert "read-only" in perf2db("query", path, "DELETE FROM samples", status=1).stderr
    path.chmod(0o600)
    perf2db("flamegraph", path, "-o", tmp_path / "flame.html")
    assert stat.S_IMODE((tmp_path / "flame.html").stat().st_mode) == 0o600
