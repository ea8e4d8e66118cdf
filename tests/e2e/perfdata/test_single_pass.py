"""A file of stack dumps is read in one pass, and again if its end proves that wrong."""

import pytest
from support.known_code import Library
from support.perf_writer import BASIC, REGS_USER, STACK_USER, Recording
from support.product import convert

BASE = 0x7F0000000000


@pytest.fixture
def recording():
    recording = Recording()
    recording.event("cpu-clock", BASIC | REGS_USER | STACK_USER, regs_mask=0x1C0, stack_size=8192)
    return recording


def add_rounds(recording, address):
    """Enough samples that the scanner takes many steps."""
    for _ in range(40):
        for _ in range(10):
            recording.sample(address, stack=b"x")
        recording.round()


@pytest.mark.parametrize("is_appended", [False, True])
def test_a_record_later_than_its_round_still_takes_its_place(recording, tmp_path, is_appended):
    target = tmp_path / "perf.db"
    if is_appended:
        convert(Recording().write(tmp_path / "other.data"), target=target)
    add_rounds(recording, BASE)
    recording.comm("late", time=1)
    db = convert(recording.write(tmp_path / "perf.data"), target=target)
    assert db.rows("select comm, count(*) from sample_details group by 1") == [("late", 400)]
    assert "late_records" not in db.diagnostics()


def test_a_build_id_that_is_put_in_doubt_later_names_nothing_earlier(recording, tmp_path):
    library = Library(tmp_path / "rebuilt.so", "second_build")
    recording.build_id(library.path, library.build_id)
    recording.mmap(BASE, 0x4000, library.path, inode=1)
    add_rounds(recording, library.at(BASE, "second_build"))
    recording.mmap(BASE, 0x4000, library.path, inode=2, pid=200)
    db = convert(recording.write(tmp_path / "perf.data"))
    assert db.rows("select function, count(*) from sample_details group by 1") == [(None, 400)]
    assert db.diagnostics()["ambiguous_build_ids"] == 2
