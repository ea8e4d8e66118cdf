"""Records as particular kernels, processors and `perf inject` lay them out."""

import struct

import pytest
from support import perf_writer as w
from support.known_code import Library
from support.product import convert


def test_branch_counters_follow_if_any_member_of_the_group_asks(tmp_path):
    fields = w.BASIC | w.BRANCH_STACK | w.WEIGHT | w.DATA_SRC
    recording = w.Recording()
    options = {"type": w.HARDWARE, "branch_sample_type": w.BRANCH_ANY, "disabled": True}
    leader = recording.event("branches", fields, config=4, **options)
    recording.event("misses", fields, type=w.HARDWARE, branch_sample_type=w.BRANCH_COUNTERS)
    alone = recording.event("cycles", fields, **options)
    recording.group(leader, 2)
    leader.branch_sample_type |= w.BRANCH_COUNTERS  # in its samples, though not in its attr
    for event in (leader, alone):
        recording.sample(branches=[w.Branch(1, 2)] * 2, weight=777, data_src=0x142, event=event)
    for finished in (True, False):
        path = recording.write(tmp_path / "perf.data", finished=finished)
        rows = convert(path, status=0 if finished else 3).rows(
            "select weight, operation, level, is_hit from sample_memory"
        )
        assert rows == [(777, "load", "L1", 1)] * 2


def test_another_core_of_the_same_node_is_not_remote(tmp_path):
    recording = w.Recording()
    recording.event("mem-loads", w.BASIC | w.DATA_SRC)
    l2_hit, remote, remote_cache = 0x42 | 2 << 33, 1 << 37, 1 << 15
    for hops in range(5):
        recording.sample(data_src=l2_hit | remote | hops << 43)
    recording.sample(data_src=l2_hit | remote | remote_cache | 1 << 43)
    db = convert(recording.write(tmp_path / "perf.data"))
    assert db.column("select is_remote from sample_memory") == [1, 0, 1, 1, 1, 0]


@pytest.mark.parametrize("big_endian", [False, True])
def test_branches_that_were_not_taken(tmp_path, big_endian):
    recording = w.Recording(big_endian=big_endian)
    recording.event("cycles", w.BASIC | w.BRANCH_STACK, branch_sample_type=w.BRANCH_ANY)
    kinds = [{"not_taken": True}, {"speculation": 1}, {"speculation": 3}]  # 1: on the wrong path
    recording.sample(0x30, branches=[w.Branch(0x10, 0x20, **kind) for kind in kinds])
    db = convert(recording.write(tmp_path / "perf.data"), "--branch-history")
    assert db.column("select is_taken from branches order by position") == [0, 0, 1]
    assert db.rows("select branches, not_taken from branch_costs") == [(1, 2)]
    assert db.value("select count(*) from stacks") == 3
    assert db.rows("select * from branch_loops") == []


def test_events_made_of_a_trace_do_not_count_what_their_attr_says(tmp_path):
    recording = w.Recording()
    configs = {"l1d-miss": 0, "memory": 0, "transactions": 1, "instructions": 1, "my-name": 0}
    for name, config in configs.items():
        recording.sample(event=recording.event(name, type=w.HARDWARE, config=config))
    db = convert(recording.write(tmp_path / "perf.data"))
    units = db.column("select unit from events order by id")
    assert units == ["events", "events", "events", "instructions", "cycles"]


@pytest.mark.parametrize(
    "name, config, mispredicted", [("branches", 4, None), ("branch-miss", 0, 1)]
)
def test_sample_that_is_a_branch(tmp_path, name, config, mispredicted):
    recording = w.Recording()
    recording.event(name, w.BASIC | w.ADDR, type=w.HARDWARE, config=config, period=1)
    recording.sample(0x10, addr=0x20)
    recording.sample(0x30, addr=0)  # the trace ends here
    db = convert(recording.write(tmp_path / "perf.data"))
    assert db.rows("select * from sample_memory") == []
    assert db.rows(
        "select f.unmapped_address, t.unmapped_address, is_mispredicted from branches"
        " join locations f on f.id = from_location_id"
        " left join locations t on t.id = to_location_id order by sample_id"
    ) == [(0x10, 0x20, mispredicted), (0x30, None, mispredicted)]


def test_frequency_is_not_taken_for_a_period(tmp_path):
    """As `perf record --no-period -F 999` leaves it."""
    recording = w.Recording()
    for name, kind in (("cpu-clock", w.SOFTWARE), ("cycles", w.HARDWARE)):
        event = recording.event(name, w.BASIC & ~w.PERIOD, type=kind, period=999, freq=True)
        recording.sample(event=event)
    db = convert(recording.write(tmp_path / "perf.data"))
    assert db.rows("select unit, total_period from events order by id") == [
        ("nanoseconds", 1_001_001),
        ("samples", 1),
    ]


@pytest.mark.parametrize("big_endian", [False, True])
def test_mmap2_without_prot_and_flags(tmp_path, big_endian):
    recording = w.Recording(big_endian=big_endian)
    paths = ["/opt/demo/bin/app", "[vdso]", "/a"]
    for number, path in enumerate(paths):
        body = recording.words(2**40 + number * 4096, 4096, 0, 0, 0, 0) + w.terminated(path)
        recording.side_band(10, body, about_task=True)
    recording.sample(2**40)
    db = convert(recording.write(tmp_path / "perf.data"))
    assert db.column("select dso_path from mapping_details where is_executable") == paths


def test_attrs_written_over_the_table_of_build_ids(tmp_path):
    """As `perf record -o - | perf inject -b -i - -o FILE` leaves it."""
    recording = w.Recording()
    recording.mmap(0x1000, 0x1000, "/bin/app")
    for name in ("/bin/app", "/lib/one", "/lib/two"):
        recording.build_id(name, "ab" * 20)
    recording.records += recording.build_ids
    recording.sample(0x1000)
    data = bytearray(recording.to_bytes())
    attrs, size, start, data_size = struct.unpack_from("<4Q", data, 24)
    (table,) = struct.unpack_from("<Q", data, start + data_size)
    data[table : table + size] = data[attrs : attrs + size]
    struct.pack_into("<Q", data, 24, table)
    (tmp_path / "perf.data").write_bytes(data)
    db = convert(tmp_path / "perf.data")
    assert db.rows("select path, build_id from dsos") == [("/bin/app", "ab" * 20)]


def test_guest_modes_that_perf_inject_gives_by_mistake(tmp_path):
    recording = w.Recording()
    recording.event("cycles", w.BASIC | w.CALLCHAIN)
    module = 2**64 - 2**30
    recording.mmap(module, 0x1000, "/lib/nf.ko", build_id="cd" * 20, mode=w.GUEST_KERNEL)  # -B
    recording.mmap(0x1000, 0x1000, "/lib/libc.so", build_id="ab" * 20, mode=w.GUEST_USER)
    recording.mmap(0x2000, 0x1000, "/lib/ld.so")
    recording.build_id("/lib/ld.so", "ef" * 20, mode=w.GUEST_USER)  # -b
    recording.sample(callchain=[w.KERNEL_CONTEXT, module, w.USER_CONTEXT, 0x1000, 0x2001])
    db = convert(recording.write(tmp_path / "perf.data", pipe=True))
    assert db.stacks("dso") == [["[nf]", "libc.so", "ld.so"]]
    assert db.column("select build_id from dsos order by id") == ["cd" * 20, "ab" * 20, "ef" * 20]


def test_guest_data_has_tasks_and_mappings_of_its_own(tmp_path):
    """As `perf inject --guest-data` leaves it: ID_INDEX gives the guest's counters a machine."""
    library = Library(tmp_path / "lib.so", "shared")
    recording = w.Recording()
    recording.event("cycles")
    guest = recording.event("cycles")
    counters = [word for event in recording.events for word in (event.ids[0], 0, 0, 0)]
    recording.add(69, recording.words(2, *counters, 0, 0, 4242, 0))
    recording.comm("host-proc")
    library.map(recording, 0x10000)
    recording.side_band(3, w.terminated("guest-proc"), w.GUEST_USER, True, event=guest)
    in_guest = {"event": guest, "mode": w.GUEST_USER}
    library.map(recording, 0x20000, **in_guest)
    recording.mmap(0x30000, 0x4000, library.path, **in_guest)
    recording.kernel_mmap(event=guest, mode=w.GUEST_KERNEL)
    recording.sample(library.at(0x10000, "shared"))
    for base in (0x10000, 0x20000, 0x30000):
        recording.sample(library.at(base, "shared"), **in_guest)
    recording.sample(w.KERNEL_START, event=guest, mode=w.GUEST_KERNEL)
    db = convert(recording.write(tmp_path / "perf.data"))
    assert db.rows("select comm, dso, function from sample_details order by sample_id") == [
        ("host-proc", "lib.so", "shared"),
        ("guest-proc", None, None),
        ("guest-proc", "lib.so", "shared"),
        ("guest-proc", "lib.so", None),  # without a build id, the host's file may be another
        ("guest-proc", "[guest.kernel.kallsyms]", None),
    ]
    assert db.rows("select name, machine_pid from processes order by id") == [
        ("host-proc", None),
        ("guest-proc", 4242),
    ]
