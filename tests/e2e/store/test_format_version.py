"""A database of a released format stays usable. A failure here calls for a new format version."""

import pytest
from support.contents import VIEWS, contents, read
from support.perf_writer import Recording
from support.product import convert, perf2db
from support.released_database import LABEL, SEEDS, restore_release, unpack
from support.toy_profiles import query
from support.varied import FUNCTIONS


def test_version_1_shows_all_that_it_holds(tmp_path):
    released = unpack(tmp_path / "released.db")
    assert {name for name, rows in read(released, VIEWS).items() if not rows} == {"inline_costs"}
    assert perf2db("list", released).stdout.count("=".join(LABEL)) == len(SEEDS)
    top = query(released, "top-functions", "--event=cpu-clock")
    assert {row["function"] for row in top} == {*FUNCTIONS, None}
    assert "alpha" in perf2db("export", released, "--format=folded").stdout


@pytest.mark.parametrize("version", [1, 2])
def test_it_is_copied_whole(tmp_path, target, version):
    released = unpack(tmp_path / "released.db", f"format-{version}.db.xz")
    assert len(contents(released)) > 1
    assert contents(convert(released, target=target), version=version) == contents(released)


@pytest.mark.parametrize(
    "target, version", [("sqlite", 1), ("sqlite", 2), ("postgres", 2)], indirect=["target"]
)
def test_it_takes_and_gives_up_profiles(target, tmp_path, version):
    released = restore_release(target, f"format-{version}")
    before = contents(released)
    recording = Recording()
    recording.sample()
    data = recording.write(tmp_path / "perf.data")
    perf2db(data, "-o", released)
    perf2db("delete", released, "--profile=1")
    assert contents(released, version=version)[:-1] == before[1:]
    assert contents(released)[-1:] == contents(convert(data))
