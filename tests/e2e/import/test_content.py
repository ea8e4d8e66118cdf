"""What samples and other records hold beyond a stack, and where it lands."""

import json
import re

import pytest
from support import perf_writer as w
from support.product import convert
from support.programs import build, record, record_tracepoints, run

BASE = 0x400000


def event_periods(db):
    return db.rows(
        "select name, period from samples s join events e on e.id = event_id order by s.id"
    )


@pytest.mark.parametrize("inherit", [False, True])
def test_group_read_gives_each_counter_its_delta(inherit, tmp_path):
    recording = w.Recording()
    form = {"read_format": w.READ_GROUP | w.READ_ID | w.READ_RUNNING, "inherit": inherit}
    leader = recording.event("lead", w.BASIC | w.READ, ids=[1, 2], **form)
    recording.event("member", w.BASIC | w.READ, ids=[3, 4], **form)
    recording.group(leader, 2)
    recording.sample(id=1, counts=[(1, 100), (3, 7)])
    recording.sample(id=2, counts=[(2, 30), (4, 0)])
    recording.sample(id=1, counts=[(1, 250), (3, 7)], tid=101)
    db = convert(recording.write(tmp_path / "data"))
    last = [("lead", 250), ("member", 7)] if inherit else [("lead", 150)]
    assert event_periods(db) == [("lead", 100), ("member", 7), ("lead", 30), *last]
    assert db.value("select count(distinct group_leader_id) from events") == 1


def test_group_member_has_the_branch_call_stack_of_its_leader(tmp_path):
    recording = w.Recording()
    fields = w.BASIC | w.READ | w.CALLCHAIN | w.BRANCH_STACK
    form = {"read_format": w.READ_GROUP | w.READ_ID}
    leader = recording.event("lead", fields, branch_sample_type=w.BRANCH_CALL_STACK, **form)
    member = recording.event("member", fields, **form)
    calls = [w.Branch(BASE + 32, BASE), w.Branch(BASE + 64, BASE + 16)]
    recording.sample(
        callchain=[w.USER_CONTEXT, BASE], branches=calls, counts=[(leader, 0), (member, 5)]
    )
    assert [len(stack) for stack in convert(recording.write(tmp_path / "data")).stacks()] == [3]


def test_losses_that_perf_reports_twice_count_once(tmp_path):
    recording = w.Recording()
    recording.sample()
    recording.lost(10)
    recording.lost_samples(2)
    recording.lost_samples(40, filtered=True)
    recording.throttle()
    recording.lost_samples(13, time=0)
    found = convert(recording.write(tmp_path / "data")).diagnostics()
    kinds = ("lost_records", "lost_samples", "bpf_filtered_samples", "throttled")
    assert [found[kind] for kind in kinds] == [10, 2 + 3, 40, 1]


def test_deferred_callchains_join_their_samples_under_the_maps_of_then(tmp_path):
    recording = w.Recording()
    recording.event("cpu-clock", w.BASIC | w.CALLCHAIN)
    recording.kernel_mmap()
    recording.mmap(BASE, 0x1000, "/missing/old")
    for tid, cookie in ((100, 1), (101, 1), (100, 1), (102, 9), (103, 5)):
        chain = [w.KERNEL_CONTEXT, w.KERNEL_START + 8, w.DEFERRED_CONTEXT, cookie]
        recording.sample(callchain=chain, tid=tid)
    recording.mmap(BASE, 0x1000, "/missing/new")
    recording.deferred_callchain(1, [BASE + 16], tid=101)
    recording.deferred_callchain(10, [BASE + 16], tid=102)
    recording.deferred_callchain(1, [BASE + 16, BASE + 32])
    db = convert(recording.write(tmp_path / "data"))
    assert [stack[1:] for stack in db.stacks("dso")] == [["old"] * n for n in (2, 1, 2, 0, 0)]
    assert db.diagnostics()["unjoined_callchains"] == 2


def build_ids(db):
    return db.rows("select name, build_id from dsos order by id")


def test_listed_build_id_is_withheld_where_a_path_meant_several_files(tmp_path):
    recording = w.Recording()
    for name in ("one", "rebuilt", "reused", "twice"):
        recording.mmap(BASE, 0x1000, f"/missing/{name}", inode=7, generation=1)
        recording.build_id(f"/missing/{name}", "aa" * 20)
        recording.sample(BASE)
        recording.round()
    recording.build_id("/missing/twice", "bb" * 20)
    recording.mmap(BASE, 0x1000, "/missing/one", inode=7, device=(0, 44), time=0)
    recording.mmap(BASE, 0x1000, "/missing/rebuilt", inode=8, generation=1)
    recording.mmap(BASE, 0x1000, "/missing/reused", inode=7, generation=2)
    db = convert(recording.write(tmp_path / "data"))
    assert {row for row in build_ids(db) if row[1]} == {("one", "aa" * 20)}
    assert db.diagnostics()["ambiguous_build_ids"] == 5


def test_kernel_build_id_under_a_vmlinux_path_and_overlong_entries(tmp_path):
    recording = w.Recording()
    recording.kernel_mmap()
    recording.kernel_mmap(0xFFFFFFFFC0000000, 0x1000, "/lib/modules/x/tun.ko.xz", "bb" * 20)
    recording.build_id("/usr/lib/debug/boot/vmlinux-6.12", "aa" * 20, w.KERNEL)
    recording.mmap(BASE, 0x1000, "/missing/short")
    recording.build_id("/missing/short", "cc" * 8)
    recording.build_ids = [entry + bytes(36) for entry in recording.build_ids]
    recording.sample(BASE)
    ids = [row[1] for row in build_ids(convert(recording.write(tmp_path / "data")))]
    assert ids == ["aa" * 20, "bb" * 20, "cc" * 8]


def test_symbol_record_with_an_inflated_size_keeps_its_time(tmp_path):
    recording = w.Recording()
    address = 0xFFFFFFFFC0001000
    recording.sample(address)
    recording.ksymbol(address, 64, "bpf_prog_0123456789abcdef_late")
    recording.add(17, recording.records.pop()[8:] + bytes(32))
    recording.sample(address)
    first, second = convert(recording.write(tmp_path / "data")).stacks()
    assert first == [None] and second[0].endswith("late")


def test_tracepoint_fields_of_every_shape(tmp_path):
    recording = w.Recording()
    fields = [
        ("short small", 2, 2, 1),
        ("unsigned int large", 4, 4, 0),
        ("void * pointer", 8, 8, 0),
        ("char full[4]", 16, 4, 0),
        ("__u8 address[4]", 20, 4, 0),
        ("__data_loc char[] path", 24, 4, 0),
        ("__rel_loc char[] near", 28, 4, 0),
        ("__data_loc u32[] list", 32, 4, 0),
        ("int beyond", 500, 4, 1),
    ]
    recording.tracepoint("test:shapes", fields)
    raw = recording.pack("HhIq4s4B", 300, -2, 2**32 - 1, -16, b"abcd", 127, 0, 0, 1)
    raw += recording.pack("III", 6 << 16 | 36, 2 << 16 | 10, 8 << 16 | 44)
    recording.sample(raw=raw + b'"\n\xff\xc3\xa9\0x\0' + recording.pack("II", 5, 6))
    db = convert(recording.write(tmp_path / "data"))
    assert json.loads(db.value("select fields from sample_tracepoints")) == {
        "small": -2,
        "large": 2**32 - 1,
        "pointer": -16,
        "full": "abcd",
        "address": [127, 0, 0, 1],
        "path": '"\n\\xffé',
        "near": "x",
        "list": [5, 6],
        "beyond": None,
    }
    assert db.diagnostics()["cut_tracepoints"] == 1


@pytest.mark.parametrize("declaration", ["char[16]", "int 'a", "int a[", "* a", ""])
def test_malformed_tracepoint_format_costs_only_the_fields(declaration, tmp_path):
    recording = w.Recording()
    recording.tracepoint("test:broken", [(declaration, 4, 4, 0)])
    recording.sample(raw=bytes(8))
    db = convert(recording.write(tmp_path / "data"))
    assert (
        db.diagnostics()["undecoded_tracepoints"] == db.value("select count(*) from samples") == 1
    )


@pytest.mark.parametrize("name", ["perf.data", "perf.pipe"])
def test_tracepoint_fields_match_perf(name, tmp_path):
    events = "-N -e sched:sched_process_exec,sched:sched_process_fork"
    path = record_tracepoints(tmp_path / name, events, "sh", "-c", "/bin/true; /bin/false; :")
    printed = run("perf", "script", "-i", path, "-F", "trace").splitlines()
    expected = [re.findall(r"=(\S+)", line) for line in printed]
    rows = convert(path).column("select fields from sample_tracepoints order by sample_id")
    assert [list(map(str, json.loads(row).values())) for row in rows] == expected
    assert len(rows) == 5


def source(operation=1, level=1, snoop=1, lock=1, tlb=1, number=15, remote=0, snoopx=0):
    low = operation | level << 5 | snoop << 19 | lock << 24 | tlb << 26
    return low | number << 33 | remote << 37 | snoopx << 38


def test_data_source_is_put_into_words(tmp_path):
    recording = w.Recording()
    recording.event("mem", w.BASIC | w.ADDR | w.DATA_SRC | w.WEIGHT_STRUCT)
    recording.sample(data_src=source())
    recording.sample(addr=64, weight=3 << 48 | 2 << 32 | 1, data_src=source(2, 0x0A, 2, 0, 0x1A))
    recording.sample(data_src=source(4, 0x202, 0x10, 2, 0x14))
    recording.sample(data_src=source(2, 0x04, number=14, remote=1, snoopx=1))
    db = convert(recording.write(tmp_path / "data"))
    words = "operation, level, is_hit, is_remote, snoop, tlb, is_locked"
    assert db.rows(f"select {words} from sample_memory order by sample_id") == [
        ("load", "L1", 1, 0, "none", "L1 or L2 hit", 0),
        ("store", "RAM", 1, 1, "hit modified", "L2 miss", 1),
        ("load", "PMEM", 0, 1, "forward", None, None),
    ]
    numbers = "data_address, weight, instruction_latency, retire_latency"
    assert db.rows(f"select {numbers} from sample_memory where weight") == [(64, 1, 2, 3)]


def test_fault_addresses_match_perf(tmp_path):
    path = record(tmp_path / "data", "-N -e page-faults -c 1 -d", "true")
    expected = [int(word, 16) for word in run("perf", "script", "-i", path, "-F", "addr").split()]
    found = convert(path).column("select data_address from memory_details order by sample_id")
    assert found == expected != []


def test_switches_pair_up_into_intervals(tmp_path):
    recording = w.Recording()
    recording.event("context-switches", config=3)
    recording.sample(BASE, time=10)
    recording.switch(out=True, time=11, cpu=3)
    recording.switch(out=False, time=20)
    recording.switch(out=True, preempted=True, other=(7, 7), time=30)
    recording.switch(out=True, pid=0, time=31)
    recording.switch(out=True, time=40)
    recording.switch(out=False, time=45)
    recording.exit(time=50)
    recording.switch(out=True, time=51)
    recording.fork(100, parent=1, time=60)
    recording.switch(out=False, time=61)
    recording.switch(out=True, pid=200, time=70)
    path = recording.write(tmp_path / "data")
    sql = "select start_ns, end_ns, reason, cpu, stack_id is not null from off_cpu_intervals"
    assert convert(path).rows(sql) == [
        (11, 20, "blocked", 3, 1),
        (30, None, "preempted", 0, 0),
        (40, 45, "blocked", 0, 0),
        (70, None, "blocked", 0, 0),
    ]
    assert convert(path, "--pid", 200).rows(sql) == [(70, None, "blocked", 0, 0)]


@pytest.mark.parametrize("event", ["sched:sched_switch", "context-switches"])
def test_sleeps_become_blocked_intervals_with_their_stacks(event, tmp_path):
    program = build(tmp_path / "napper", "napper.c", "-O1", "-g")
    options = f"-e {event} -c 1 --switch-events --call-graph dwarf"
    db = convert(record_tracepoints(tmp_path / "data", options, program))
    naps = db.column(
        "select duration_ns from off_cpu_details o where reason = 'blocked' and exists"
        " (select 1 from stack_frames f where f.stack_id = o.stack_id and function = 'nap')"
    )
    assert len(naps) == 3 and min(naps) > 15_000_000


def test_off_cpu_samples_of_perf_belong_to_the_task_that_waited(tmp_path):
    recording = w.Recording()
    recording.event()
    direct = recording.event("offcpu-time", w.BASIC | w.RAW, config=10)
    recording.mmap(BASE, 0x1000, "/missing/waiter", pid=200)
    recording.sample(time=2_000_000)

    def payload(period):
        return recording.pack("II", 200, 201) + recording.words(
            period, 3, w.USER_CONTEXT, BASE, BASE + 9, 0
        )

    recording.sample(w.KERNEL_START, event=direct, raw=payload(5000), time=3_000_000)
    recording.exit(200, time=4_000_000)
    recording.sample(event=direct, raw=payload(70), time=0xFFFFFFFF00000000)
    db = convert(recording.write(tmp_path / "data"))
    columns = "tid, period, unit, time_ns"
    assert db.rows(f"select {columns} from sample_details where event = 'offcpu-time'") == [
        (201, 5000, "nanoseconds", 3_000_000),
        (201, 70, "nanoseconds", None),
    ]
    assert db.stacks("dso")[1:] == [["waiter"] * 2] * 2
    assert db.value("select duration_ns from profiles") == 1_000_000


def test_switches_of_a_guest_are_not_those_of_the_host_task_with_its_pid(tmp_path):
    recording = w.Recording()
    recording.comm("host")
    recording.side_band(14, b"", w.GUEST_KERNEL | 1 << 13)
    recording.side_band(14, b"", w.GUEST_KERNEL)
    recording.switch(out=True, time=5_000_000)
    recording.switch(out=False)
    db = convert(recording.write(tmp_path / "data"))
    assert db.column("select start_ns from off_cpu_intervals") == [5_000_000]
