"""ARM SPE records, against what went into them and against perf's reading."""

import random
import re

import pytest
from support import spe_recording as spe
from support.perf_writer import KERNEL_START
from support.product import convert, perf2db
from support.programs import build, run
from support.pt_recording import add_aux_data
from support.spe_recording import Operation, SpeRecording
from support.stepping import build_id_of

CODE = 0x400000


def started(**options):
    trace = SpeRecording(**options)
    trace.recording.kernel_mmap()
    trace.recording.comm("demo", exec=True, time=trace.now())
    trace.recording.mmap(CODE, 0x10000, "/demo", time=trace.now())
    if not trace.is_by_thread:
        trace.switch(0, 100)
    return trace


def random_access(choice, midr):
    events = spe.RETIRED | spe.L1_ACCESS | spe.TLB_ACCESS | choice.choice([0, spe.TLB_MISS])
    events |= choice.choice([0, spe.L1_MISS, spe.L1_MISS | spe.LLC_ACCESS | spe.LLC_MISS])
    return Operation(
        CODE + 4 * choice.randrange(1000),
        # perf gives a store no level on Neoverse.
        "load" if midr == spe.NEOVERSE_N1 else choice.choice(["load", "store"]),
        events,
        latency=choice.randrange(4, 900),
        address=choice.choice([0x7F0000000000, 0xFFFF800000000000]) + 8 * choice.randrange(10**6),
        source=choice.choice([0, 8, 9, 10, 11, 12, 14]),
    )


@pytest.mark.parametrize("midr", [spe.NEOVERSE_N1, spe.ANOTHER_DESIGN])
def test_memory_accesses_equal_perfs(tmp_path, midr):
    trace, choice = started(midr=midr), random.Random(1)
    trace.recording.fork(100, tid=101, time=trace.now())
    for _ in range(30):
        for cpu, tid in enumerate(choice.sample([100, 101], 2)):
            trace.switch(cpu, 100, tid)
        for _ in range(10):
            trace.add(random_access(choice, midr), choice.randrange(2))
    path = trace.write(tmp_path / "data")
    fields = "tid,cpu,time,addr,data_src,weight,ip"
    printed = run("perf", "script", "--ns", "--itrace=M", f"-Fhw:{fields}", "-i", path)
    pattern = r" *(\d+) \[(\d+)\] +0\.(\d+): +(\w+) +(\w+) \|.* (\d+) +(\w+) *$"
    bases = (10, 10, 10, 16, 16, 10, 16)
    expected = [tuple(map(int, found, bases)) for found in re.findall(pattern, printed, re.M)]
    rows = convert(path).rows(
        f"""select tid, cpu, time_ns, data_address, data_source, weight, {CODE} + file_offset
        from samples s join threads t on t.id = thread_id
        join sample_memory on sample_id = s.id join stacks k on k.id = stack_id
        join locations l on l.id = location_id order by s.id"""
    )
    # perf leaves the bit for "no operation" set.
    assert [(*row[:3], row[3] % 2**64, *row[4:]) for row in rows] == [
        (*row[:4], row[4] & ~1, *row[5:]) for row in expected
    ]
    assert len(rows) == 300


@pytest.mark.parametrize("options", [{}, {"is_by_thread": True}, {"has_new_settings": True}])
def test_each_kind_of_record(tmp_path, options, target):
    program = build(
        tmp_path / "split", "split_work.c", "-O1", "-g", compiler="aarch64-linux-gnu-gcc"
    )
    main = int(re.search(r"(\w+) T main", run("nm", program))[1], 16)
    trace = started(**options)
    trace.recording.mmap(
        CODE, 0x10000, program, build_id=build_id_of(str(program)), time=trace.now()
    )
    pc = CODE + main
    miss = spe.L1_ACCESS | spe.L1_MISS | spe.TLB_ACCESS
    trace.add(Operation(pc, "load", miss, 210, 7, 3, address=0x2A << 56 | 0x5000, source=14))
    trace.add(Operation(pc, "atomic", spe.L1_ACCESS, 30, address=0x6000, physical_address=0x7000))
    trace.add(Operation(pc, "other", latency=4))
    trace.add(Operation(pc, "conditional", spe.MISPREDICTED, 15, target=pc + 8))
    trace.add(Operation(pc, "conditional", spe.NOT_TAKEN, 2))
    trace.add(Operation(KERNEL_START + 64, "indirect", 0, 5, target=pc))
    db = convert(trace.write(tmp_path / "data"), target=target)

    assert db.rows("select function, mode, tid, period from sample_details order by sample_id") == [
        *5 * [("main", "user", 100, spe.PERIOD)],
        (None, "kernel", 100, spe.PERIOD),
    ]
    assert db.rows(
        "select operation, level, data_address, weight, issue_latency, translation_latency, tlb,"
        " is_locked from memory_details order by sample_id"
    ) == [
        ("load", "RAM", 0x5000, 210, 7, 3, "walker hit", False),
        ("store", "L1", 0x6000, 30, None, None, None, True),
        (None, None, None, 4, None, None, None, None),
    ]
    assert db.rows(
        "select type, is_mispredicted, is_taken, cycles, to_location_id is not null from branches"
        " order by id"
    ) == [
        ("conditional", True, True, 15, True),
        ("conditional", False, False, 2, False),
        ("indirect", False, True, 5, True),
    ]
    assert db.value("select max(physical_address) from sample_memory") == 0x7000
    assert "main" in perf2db("query", db, "memory").stdout
    assert "main" in perf2db("query", db, "branches").stdout
    assert "aux_trace_bytes" not in db.diagnostics()


def test_a_context_packet_names_the_thread(tmp_path):
    trace = started()
    trace.recording.fork(200, time=trace.now())
    trace.add(Operation(CODE, context=200))
    trace.add(Operation(CODE))
    trace.add(Operation(CODE), cpu=1)
    db = convert(trace.write(tmp_path / "data"))
    assert db.rows("select pid, dso from sample_details order by sample_id") == [
        (200, "demo"),
        (100, "demo"),
        (None, None),
    ]
    assert db.diagnostics()["trace_threads_unknown"] == 1


def test_losses_and_damage_are_counted(tmp_path):
    trace = started()
    trace.add(Operation(CODE + 4))
    trace.add(Operation(CODE + 8))
    del trace.buffers[0][-12:]
    trace.report(spe.AUX_TRUNCATED | 8)
    trace.add(Operation(CODE + 12))
    trace.buffers[0] += b"\x07"
    trace.add(Operation(CODE + 16))
    trace.buffers[0] += b"\x21\xb0" + bytes(8) + b"\x9e\1\0"  # packets of a later architecture
    trace.add(Operation(CODE + 20))
    db = convert(trace.write(tmp_path / "data"))
    assert db.stacks("file_offset") == [[4], [12], [20]]
    counts = db.diagnostics()
    assert [counts[kind] for kind in ("trace_data_lost", "trace_undecodable")] == [1, 2]
    assert counts["spe_collisions"] == 1


@pytest.mark.parametrize(
    "options, offsets",
    [
        (["--itrace=M"], [0, 4]),
        (["--itrace=b"], [8]),
        (["--itrace=mb"], [4, 8]),
        (["--itrace=i2i"], [4, 12]),
        (["--cpu", "1"], [12]),
        (["--time", "0%-50%"], [0, 4]),
    ],
)
def test_letters_and_filters_pick_records(tmp_path, options, offsets):
    trace = started()
    trace.switch(1, 100)
    trace.add(Operation(CODE, "load", spe.L1_ACCESS))
    trace.add(Operation(CODE + 4, "store", spe.LLC_ACCESS))
    trace.add(Operation(CODE + 8, "branch", target=CODE))
    trace.add(Operation(CODE + 12, "other"), cpu=0 if "i2i" in options[0] else 1)
    db = convert(trace.write(tmp_path / "data"), *options)
    assert db.stacks("file_offset") == [[offset] for offset in offsets]


def test_snapshots_that_overlap_give_each_record_once(tmp_path):
    trace = started()
    for number in range(12):
        trace.add(Operation(CODE + 4 * number, address=0x5000))
        if number in (3, 7):
            add_aux_data(trace.recording, trace.buffers[0], 0, trace.count, 0, -1, 0)
    db = convert(trace.write(tmp_path / "data"))
    assert db.stacks("file_offset") == [[4 * number] for number in range(12)]


def test_a_letter_of_intel_pt_is_refused(tmp_path):
    trace = started()
    trace.add(Operation(CODE))
    done = perf2db(trace.write(tmp_path / "data"), "-o", tmp_path / "db", "--itrace=w", status=1)
    assert "w (ptwrite) does not apply to ARM SPE" in done.stderr
