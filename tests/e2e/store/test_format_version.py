"""A database of format version 1 stays usable. A failure here calls for a new format version."""

import pytest
from support.contents import VIEWS, contents, read
from support.perf_writer import Recording
from support.product import convert, perf2db
from support.released_database import LABEL, SEEDS, unpack
from support.toy_profiles import query
from support.varied import FUNCTIONS


@pytest.fixture
def released(tmp_path):
    return unpack(tmp_path / "released.db")


def test_it_shows_all_that_it_holds(released):
    assert {name for name, rows in read(released, VIEWS).items() if not rows} == {"inline_costs"}
    assert perf2db("list", released).stdout.count("=".join(LABEL)) == len(SEEDS)
    top = query(released, "top-functions", "--event=cpu-clock")
    assert {row["function"] for row in top} == {*FUNCTIONS, None}
    assert "alpha" in perf2db("export", released, "--format=folded").stdout


def test_it_is_copied_whole(released, target):
    assert len(contents(released)) == len(SEEDS)
    assert contents(convert(released, target=target), version=1) == contents(released)


def test_it_takes_and_gives_up_profiles(released, tmp_path):
    before = contents(released)
    recording = Recording()
    recording.sample()
    data = recording.write(tmp_path / "perf.data")
    perf2db(data, "-o", released)
    perf2db("delete", released, "--profile=1")
    assert contents(released, version=1)[0] == before[1]
    assert contents(released)[1:] == contents(convert(data))
