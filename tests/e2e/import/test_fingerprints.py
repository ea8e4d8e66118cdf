"""Stored fingerprints must keep matching. These are the ones that release 1.0 gave."""

import pytest
from support.perf_writer import Recording
from support.product import Database, convert, perf2db
from support.released_database import restore_release, run_sql

RELEASED = {
    "": "844dec8f622911c7d9817247d1831e08",
    "--no-inline": "e11aa18ffedcbd7ba462397cbea6c013",
    "--branch-history --max-stack 07": "e20fc8151ee733532f5d8c96cdd6fb82",
    "--comms web,db,web --dsos b.so,a.so --symbols f<a,b>,e": "99f90c15b0a35417d98dc1f54dea5d4c",
    "--event cpu-clock --cpu 4-7,0 --tid 100 --pid 9,100,10-10": "15df7cdf3689b69302340fbf3e036b3a",
    "--time 0.0010,2 --time 3.5, --host-only": "c05684e78d54744f2d7c1d4ac0c817ec",
    "--time 10%/2,50%-75.5% --guest-only --no-inline --max-stack 3": (
        "0e7bbec03e1b0b060b102608deb90e1e"
    ),
}


@pytest.mark.parametrize("options", RELEASED)
def test_a_fingerprint_is_what_it_was(tmp_path, options):
    recording = Recording(command_line=["perf", "record", "env", "TOKEN=masked-since"])
    recording.comm("web")
    recording.sample()
    recording.sample()
    db = convert(recording.write(tmp_path / "perf.data"), *options.split())
    assert db.value("select fingerprint from profiles") == RELEASED[options]
    assert db.value("select no_inline from profiles") == ("--no-inline" in options)
    pipe = convert(recording.write(tmp_path / "pipe", pipe=True))
    assert pipe.value("select fingerprint from profiles") == "1d8ecb3dd0af471fdccd69ca3ecef7e3"


def test_no_inline_of_release_1_0_is_read_from_its_filters(target):
    old = restore_release(target)
    run_sql(old, "update profiles set filters = '--no-inline --pid 1' where id = 2")
    run_sql(old, "update profiles set filters = '--comms --no-inline' where id = 3")
    query = "select no_inline from profiles order by id"
    if type(old) is Database:
        assert convert(old).column(query) == [0, 1, 0, 0]
    perf2db("upgrade", old)
    assert old.column(query) == [0, 1, 0, 0]
