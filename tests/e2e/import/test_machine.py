"""Each sample is resolved against the machine as it was at the sample's time."""

import pytest
from support.known_code import Library
from support.perf_writer import (
    BASIC,
    CALLCHAIN,
    CGROUP,
    GUEST_KERNEL,
    GUEST_USER,
    HYPERVISOR,
    KERNEL_CONTEXT,
    KERNEL_START,
    USER_CONTEXT,
    Recording,
)
from support.product import convert

BASE = 0x7F0000000000


@pytest.fixture(scope="module")
def red(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("red") / "red.so", "red_one", "red_two")


@pytest.fixture(scope="module")
def blue(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("blue") / "blue.so", "blue_one", "blue_two")


@pytest.fixture
def recording():
    return Recording()


@pytest.fixture
def load(recording, tmp_path):
    return lambda *options: convert(recording.write(tmp_path / "perf.data"), *options)


def details(db, columns):
    rows = db.rows(f"select {columns} from sample_details order by sample_id")
    return rows if "," in columns else [row[0] for row in rows]


def test_a_library_loaded_at_the_address_of_an_unloaded_one(recording, load, red, blue):
    for library in (red, blue, red):
        library.map(recording, BASE)
        recording.sample(red.at(BASE, "red_one"))
    db = load()
    assert details(db, "function") == ["red_one", "blue_one", "red_one"]
    lifetimes = db.rows("select start_ns, end_ns from mappings order by id")
    assert [end for _, end in lifetimes] == [lifetimes[1][0], lifetimes[2][0], None]


def test_what_remains_of_a_split_mapping_keeps_its_offsets(recording, load):
    recording.mmap(0x10000, 0x9000, "/no/outer", 0x2000)
    recording.mmap(0x13000, 0x1000, "/no/inner", 0x7000)
    for address in (0xFFFF, 0x10000, 0x12FFF, 0x13000, 0x13FFF, 0x14000, 0x18FFF, 0x19000):
        recording.sample(address)
    db = load()
    assert [stack[0] for stack in db.stacks("dso")] == [
        None,
        "outer",
        "outer",
        "inner",
        "inner",
        "outer",
        "outer",
        None,
    ]
    assert [stack[0] for stack in db.stacks("file_offset")] == [
        None,
        0x2000,
        0x4FFF,
        0x7000,
        0x7FFF,
        0x6000,
        0xAFFF,
        None,
    ]


def test_a_child_starts_with_a_copy_of_the_mappings(recording, load, red, blue):
    recording.comm("parent")
    red.map(recording, BASE)
    recording.fork(200)
    recording.fork(100, 100, tid=101)
    blue.map(recording, BASE)
    for pid, tid in ((200, 200), (100, 100), (100, 101)):
        recording.sample(red.at(BASE, "red_one"), pid=pid, tid=tid)
    assert details(load(), "comm, function") == [
        ("parent", "red_one"),
        ("parent", "blue_one"),
        ("parent", "blue_one"),
    ]


def test_a_synthesized_fork_copies_no_mappings(recording, load, red, blue):
    red.map(recording, BASE, pid=1, time=0)
    blue.map(recording, BASE, pid=100, time=0)
    recording.fork(100, 1, synthesized=True, time=0)
    recording.comm("running", time=0)
    recording.sample(blue.at(BASE, "blue_two"))
    db = load()
    assert details(db, "comm, function") == [("running", "blue_two")]
    assert db.rows("select parent_pid, start_ns from processes where pid = 100") == [(1, None)]
    assert db.value("select count(*) from threads where tid = 100") == 1


def test_an_exec_drops_the_mappings_and_starts_new_rows(recording, load, red):
    recording.comm("shell", pid=1)
    red.map(recording, BASE, pid=1)
    recording.fork(100, 1, time=2_000_000)
    recording.sample(red.at(BASE, "red_one"))
    recording.comm("tool", exec=True, time=3_000_000)
    recording.sample(red.at(BASE, "red_one"))
    recording.exit(time=4_000_000)
    db = load()
    assert details(db, "comm, process, function") == [
        ("shell", "shell", "red_one"),
        ("tool", "tool", None),
    ]
    query = (
        "select start_ns, started_by, end_ns, ended_by, parent_pid from processes where pid = 100"
    )
    assert db.rows(query) == [
        (2_000_000, "fork", 3_000_000, "exec", 1),
        (3_000_000, "exec", 4_000_000, "exit", 1),
    ]


def test_a_rename_does_not_reach_back(recording, load):
    recording.comm("server")
    recording.fork(100, 100, tid=101)
    for name in ("reader", "reader", "writer"):
        recording.sample(tid=101)
        recording.comm(name, tid=101)
    recording.sample(tid=101)
    db = load()
    assert details(db, "comm") == ["server", "reader", "reader", "writer"]
    assert set(details(db, "process")) == {"server"}
    assert db.value("select count(*) from threads where tid = 101") == 3


def test_a_reused_pid_is_another_process(recording, load, red):
    recording.comm("init", pid=1)
    recording.comm("old")
    red.map(recording, BASE)
    recording.exit()
    recording.sample(red.at(BASE, "red_one"))
    recording.fork(100, 1)
    recording.sample(red.at(BASE, "red_one"))
    assert details(load(), "comm, function") == [("old", "red_one"), ("init", None)]


def test_a_reused_tid_whose_fork_was_lost_keeps_nothing(recording, load, red):
    red.map(recording, BASE)
    recording.comm("old", tid=101)
    recording.sample(red.at(BASE, "red_one"), pid=300, tid=101)
    assert details(load(), "pid, comm, function") == [(300, None, None)]


def test_threads_outlive_their_leader(recording, load, red):
    red.map(recording, BASE)
    recording.comm("main")
    recording.fork(100, 100, tid=101)
    recording.exit(time=2_000_000)
    recording.sample(red.at(BASE, "red_two"), tid=101)
    recording.exit(tid=101, time=3_000_000)
    db = load()
    assert details(db, "function") == ["red_two"]
    assert db.value("select end_ns from processes") == 3_000_000


def test_two_files_at_one_path_are_two_dsos(recording, load):
    for pid, inode, generation in ((1, 7, 0), (2, 7, 1), (3, 8, 1), (4, 7, 2)):
        recording.mmap(BASE, 0x1000, "/no/app", inode=inode, generation=generation, pid=pid)
        recording.sample(BASE, pid=pid)
    db = load()
    assert db.column("select dso_id from mappings order by id") == [1, 1, 2, 3]
    assert db.rows("select dso, self_samples from function_costs") == [("app", 4)]


def test_a_return_address_is_looked_up_inside_its_call(recording, load):
    recording.event("cpu-clock", BASIC | CALLCHAIN)
    recording.kernel_mmap()
    recording.mmap(0x1000, 0x1000, "/no/app")
    kernel = [KERNEL_CONTEXT, KERNEL_START + 0x10, KERNEL_START + 0x20]
    recording.sample(callchain=[*kernel, USER_CONTEXT, 0x1030, 0x1040])
    db = load()
    assert db.stacks("file_offset") == [[0x10, 0x1F, 0x30, 0x3F]]
    assert db.stacks("mode") == [["kernel", "kernel", "user", "user"]]


def test_the_sampled_address_is_the_leaf_whatever_the_chain_starts_with(recording, load):
    recording.event("cycles", BASIC | CALLCHAIN)
    recording.kernel_mmap()
    recording.mmap(0x1000, 0x1000, "/no/app")
    recording.sample(0x1010, callchain=[USER_CONTEXT, 0x1014, 0x1041])  # skid
    recording.sample(KERNEL_START + 8, callchain=[USER_CONTEXT, 0x1014])  # --user-callchains
    recording.sample(0x1010, callchain=[])
    assert load().stacks("file_offset") == [[0x10, 0x40], [8, 0x14], [0x10]]


def test_guest_addresses_are_never_resolved_against_the_host(recording, load, red):
    recording.kernel_mmap()
    red.map(recording, BASE)
    recording.sample(red.at(BASE, "red_one"), mode=GUEST_USER)
    recording.sample(KERNEL_START + 16, mode=GUEST_KERNEL)
    recording.sample(KERNEL_START + 16, mode=HYPERVISOR)
    assert details(load(), "mode, dso") == [
        ("guest user", None),
        ("guest kernel", None),
        ("hypervisor", None),
    ]


def test_task_zero_is_the_idle_task_only_in_the_root_namespace(recording, load):
    recording.sample(KERNEL_START, pid=0)
    assert details(load(), "comm") == [None]
    recording.records.clear()
    recording.comm("kthreadd", pid=2, time=0)
    recording.sample(KERNEL_START, pid=0)
    assert details(load(), "comm") == ["swapper"]


def test_cgroups_and_namespaces(recording, load):
    recording.event("cpu-clock", BASIC | CGROUP)
    recording.cgroup(77, "/system.slice/db")
    recording.namespaces([(4, 4026531840 + n) for n in range(7)])
    recording.sample(cgroup=77)
    recording.sample(cgroup=78)
    db = load()
    assert details(db, "cgroup") == ["/system.slice/db", None]
    assert db.value("select inode from namespaces where kind = 'mnt'") == 4026531845


def test_names_that_are_not_utf8_stay_apart_and_readable(recording, load):
    for name in (b"caf\xc3", b"caf\xc4", "café".encode(), b"'; drop--\n"):
        recording.comm(name)
        recording.sample()
    assert details(load(), "comm") == ["caf\\xc3", "caf\\xc4", "café", "'; drop--\n"]
