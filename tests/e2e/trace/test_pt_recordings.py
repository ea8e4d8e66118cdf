"""The forms in which perf records Intel PT: its buffers, threads, kernel code and losses."""

import os
import random
import shutil
from pathlib import Path

import pytest
from support import perf_writer as w
from support import pt_packets, pt_recording
from support import stepping as s
from support.jit_dump import JitDump
from support.product import convert, perf2db
from support.programs import build
from support.programs import run as run_tool
from support.pt_recording import PtRecording
from support.traced_programs import (
    assert_calls_are_true,
    assert_no_call_is_invented,
    counts_by_address,
    gaps_of,
    trace_of,
    true_counts,
)

CALLS_OF = (
    "select caller, started_by, ended_by from call_details where function = ? order by number"
)


def slices(steps, seed, count):
    """Cuts the steps in so many places, but never between a system call and a signal."""
    places = [i for i in range(1, len(steps)) if steps[i].kind != s.SIGNAL]
    cuts = sorted(random.Random(seed).sample(places, count))
    return [steps[start:end] for start, end in zip([0, *cuts], [*cuts, len(steps)])]


def interleaved(run, **options):
    """The threads of a run take turns on three processors, as long as each has steps left."""
    trace, choice = PtRecording(**options), random.Random(1)
    trace.start(run)
    turns = {100 + i: slices(steps, i, 30) for i, steps in enumerate(run.threads)}
    trace.switch_in()
    trace.run(turns[100].pop(0))
    for tid in list(turns)[1:]:
        trace.clone(tid)
    trace.switch_out()
    while waiting := [tid for tid in turns if turns[tid]]:
        tid = choice.choice(waiting)
        trace.switch_in(choice.randrange(3), 100, tid)
        trace.run(turns[tid].pop(0))
        trace.switch_out()
        if choice.random() < 0.1:
            trace.save()
        trace.recording.round()
    return trace


@pytest.mark.parametrize(
    "options, form",
    [
        ({}, {}),
        ({"is_cpu_wide": True, "timing": ("tsc", "mtc", "cyc")}, {}),
        ({"timing": ("tsc",)}, {"pipe": True}),
        ({"buffers": "timed thread"}, {}),
        ({"buffers": "thread"}, {}),
        ({"buffers": "thread", "timing": ()}, {}),
    ],
)
def test_threads_that_move_between_processors(traced, tmp_path, options, form):
    run = traced.run("threads")
    path = interleaved(run, **options).write(tmp_path / "data", **form)
    piped = {"input": path.read_bytes(), "text": False} if form else {}
    db = convert("-" if form else path, **piped)
    for index, steps in enumerate(run.threads):
        assert_calls_are_true(db, steps, 100 + index)
        assert counts_by_address(db, f"tid = {100 + index}") == true_counts(steps)
    assert gaps_of(db) == {}
    has_times = options.get("timing") != ()
    assert db.value("select count(duration_ns) > 0 from call_details") == has_times
    assert db.value("select count(distinct cpu) from samples") == (0 if "buffers" in options else 3)
    if "buffers" not in options:
        assert db.column("select reason from stack_endings") == ["root"]


def test_an_exec_brings_other_code_to_the_same_addresses(traced, tmp_path):
    other = build(tmp_path / "other", "traced_calls.c", "-O1", "-static", "-pthread")
    first, second = traced.run("plain"), s.single_step(tmp_path, other, "tail")
    trace = PtRecording()
    trace.start(first)
    trace.switch_in()
    trace.run(first.steps[:-1])
    trace.interrupt()
    trace.start(second)
    trace.tick += 1000
    trace.run(second.steps)
    db = convert(trace.write(tmp_path / "data"))
    assert counts_by_address(db, "comm = 'calls'") == true_counts(first.steps[:-1])
    assert counts_by_address(db, "comm = 'other'") == true_counts(second.steps)
    assert db.rows(CALLS_OF, "_start") == 2 * [(None, None, None)]
    assert gaps_of(db) == {}


def test_a_mapping_is_found_though_the_trace_tells_an_earlier_time(traced, tmp_path):
    run = traced.run("tail")
    trace = PtRecording()
    trace.start(run, mappings=[])
    trace.switch_in()
    then = trace.tick
    trace.tick += 5000
    trace.map(*run.mappings[0])
    trace.tick = then
    trace.run(run.steps)
    assert_calls_are_true(convert(trace.write(tmp_path / "data")), run.steps)


@pytest.mark.parametrize("cause", ["trace_overflows", "trace_data_lost"])
def test_a_gap_ends_the_open_calls_as_unknown(traced, tmp_path, cause):
    run = traced.run("plain")
    start, end = (traced.call_of(run.steps, "leaf", which).first + 3 for which in (40, 44))
    # The decoder can follow the steps only as far as the last packet.
    start = next(i for i in range(start, end) if run.steps[i - 1].kind == s.CONDITIONAL)
    trace = PtRecording()
    trace.start(run)
    trace.switch_in()
    trace.run(run.steps[:start])
    if cause == "trace_overflows":
        trace.overflow(run.steps[start:end])
    else:
        trace.fill_buffer()
        trace.skip(run.steps[start:end])
        trace.resume()
    trace.run(run.steps[end:])
    path = trace.write(tmp_path / "data")
    db = convert(path)

    assert gaps_of(db) == {cause: 1}
    assert counts_by_address(db) == true_counts(run.steps[:start] + run.steps[end:])
    outside = [c for c in s.true_calls(run.steps) if c.last and (c.last < start or c.first >= end)]
    assert assert_no_call_is_invented(db, run.steps) == len(outside)
    # The same call from either side of the gap: nothing shows that it is the same.
    assert db.rows(CALLS_OF, "plain") == [("main", "call", None), (None, None, "return")]
    assert set(db.column("select reason from stack_endings")) == {"root", "not_traced"}
    assert "-m,128M" in db.value("select detail from diagnostics where kind = ?", cause) or (
        cause == "trace_overflows"
    )
    refused = perf2db(path, "-o", tmp_path / "strict.db", "--strict", "5", status=1)
    assert "hardware trace" in refused.stderr


def test_a_thread_that_runs_where_nothing_is_traced_keeps_no_open_call(traced, tmp_path):
    run = traced.run("plain")
    # It comes back just where it left, one round of its loop later.
    calls = [c for c in s.true_calls(run.steps) if "getppid" in traced.symbols.name_at(c.address)]
    start, end = calls[3].last, calls[4].last
    trace = PtRecording()
    trace.start(run)
    for cpu, part in (0, run.steps[:start]), (1, run.steps[start:end]), (0, run.steps[end:]):
        trace.switch_in(cpu)
        trace.run(part)
        trace.switch_out()
    del trace.writers[1]
    db = convert(trace.write(tmp_path / "data"))
    assert_no_call_is_invented(db, run.steps)
    assert db.rows(CALLS_OF, "plain") == [("main", "call", None), (None, None, "return")]


@pytest.mark.parametrize("overlaps", [True, False])
def test_snapshots(traced, tmp_path, overlaps):
    run = traced.run("plain")
    trace = PtRecording(is_snapshot=True)
    trace.psb_distance = 100
    trace.start(run)
    trace.switch_in()
    for part in run.steps[:20000], run.steps[20000:26000]:
        trace.run(part)
        trace.snapshot(1200 if overlaps else 300)
    db = convert(trace.write(tmp_path / "data"))
    assert gaps_of(db) == ({} if overlaps else {"trace_snapshot_gaps": 1})
    assert assert_no_call_is_invented(db, run.steps) > 3
    assert db.column("select reason from stack_endings") == ["not_traced"]
    counts = counts_by_address(db)
    total = sum(counts.values())
    if overlaps:  # one stretch, up to the last packet before the second snapshot
        assert total > 6000
        ends = range(25980, 26001)
        assert any(counts == true_counts(run.steps[end - total : end]) for end in ends)


def test_an_address_filter_shows_the_calls_of_one_function(traced, tmp_path):
    run = traced.run("plain")
    start = traced.symbols.address_of("middle")
    end = min(address for address in traced.symbols.starts if address > start)
    trace = trace_of(run, only=range(start, end), timing=("tsc", "mtc", "cyc"))
    db = convert(trace.write(tmp_path / "data"))
    assert db.rows("select distinct function from call_details") == [("middle",)]
    assert db.rows(CALLS_OF, "middle") == 81 * [(None, "call", "return")]
    longest = traced.call_of(run.steps, "middle", 39).instructions
    assert db.value("select max(duration_ns) from call_details") == pytest.approx(longest, abs=9)


def test_missing_code_is_named_and_the_rest_is_decoded(traced, tmp_path):
    run = traced.run("plain")

    trace = PtRecording()
    trace.psb_distance = 100
    trace.start(run)
    page = traced.symbols.address_of("getppid") // 4096 * 4096
    trace.map(page, 4096, "/lib/libgone.so", 0, "ab" * 20)
    trace.switch_in()
    trace.run(run.steps)
    recording = trace.write(tmp_path / "data")
    db = convert(recording)
    assert set(gaps_of(db)) == {"trace_code_missing", "trace_bytes_skipped"}
    detail = db.value("select detail from diagnostics where kind = 'trace_code_missing'")
    assert "/lib/libgone.so" in detail and "--debug-dir" in detail
    assert assert_no_call_is_invented(db, run.steps) > 100


def test_the_remedy_for_missing_code_works(traced, tmp_path):
    run = traced.run("tail")
    start, size, _, offset, build_id = run.mappings[0]
    trace = PtRecording()
    trace.start(run, mappings=[(start, size, "/gone/calls", offset, build_id)])
    trace.switch_in()
    trace.run(run.steps)
    path = trace.write(tmp_path / "data")
    db = convert(path)
    assert db.value("select count(instructions) from calls") == 0
    (tmp_path / "files").mkdir()
    shutil.copy(traced.program, tmp_path / "files")
    convert(path, "--replace", "--debug-dir", tmp_path / "files", target=db)
    assert_calls_are_true(db, run.steps)


def test_damaged_packets_invent_no_call(traced, tmp_path):
    run = traced.run("plain")
    trace = PtRecording()
    trace.psb_distance = 200
    trace.start(run)
    trace.switch_in()
    trace.run(run.steps[:20000])
    trace.writer.put(b"\x02\xff")
    trace.run(run.steps[20000:])
    db = convert(trace.write(tmp_path / "data"))
    assert gaps_of(db)["trace_undecodable"] == 1
    assert assert_no_call_is_invented(db, run.steps) > len(s.true_calls(run.steps)) - 40


@pytest.mark.parametrize("kind", ["trace_aborts", "trace_in_guest"])
def test_an_abort_or_a_guest_ends_the_open_calls(traced, tmp_path, kind):
    run = traced.run("plain")
    middle = traced.call_of(run.steps, "leaf", 40).last + 1
    trace = PtRecording()
    trace.start(run)
    trace.switch_in()
    trace.run(run.steps[:middle])
    writer, address = trace.writer, trace.next_address
    if kind == "trace_aborts":
        for mode in b"\x99\x21", b"\x99\x22":  # MODE.TSX: it begins, and aborts
            writer.put(mode)
            writer.ip(pt_packets.FUP, address, trace.tick)
        writer.ip(pt_packets.TIP, address, trace.tick)
    else:
        trace.interrupt()
        writer.put(b"\x02\x43\x01\x01\0\0\0\0")  # PIP, with the bit for a guest
        trace.run(run.steps[middle:][:500])  # the guest's code lies at the same addresses
        trace.interrupt()
        writer.synchronize(0, trace.tick)
    trace.run(run.steps[middle:])
    db = convert(trace.write(tmp_path / "data"))
    assert gaps_of(db)[kind] == 1
    assert counts_by_address(db) == true_counts(run.steps)
    assert db.rows(CALLS_OF, "plain") == [("main", "call", None), (None, None, "return")]


def test_buffers_by_processor_without_times_are_not_guessed_at(traced, tmp_path):
    db = convert(trace_of(traced.run("tail"), timing=()).write(tmp_path / "data"))
    assert db.value("select count(*) from calls") == 0
    assert "--per-thread" in db.value("select detail from diagnostics where kind like 'aux_%'")


def test_system_calls_faults_and_signals_in_the_kernel(traced, tmp_path):
    run, kernel = traced.run("signals"), traced.kernel()
    steps = kernel.around(run.steps)
    leaf = traced.call_of(steps, "leaf").first + 3
    steps[leaf:leaf] = kernel.interrupt("asm_timer_interrupt", steps[leaf].address)
    db = convert(trace_of(run, steps, kernel=kernel).write(tmp_path / "data"))
    assert gaps_of(db) == {}
    assert counts_by_address(db) == true_counts(steps)
    system_calls = sum(step.kind == s.SYSCALL for step in steps)
    entries = db.rows(CALLS_OF, "entry_SYSCALL_64")
    assert [row[1:] for row in entries[:-1]] == (system_calls - 1) * [("system call", "return")]
    assert set(db.rows(CALLS_OF, "sys_toy")) == {
        ("__x86_indirect_thunk_rax", "tail call", "return")
    }
    assert db.rows(CALLS_OF, "asm_timer_interrupt") == [
        ("leaf", "interrupt", "return"),
        ("trap", "interrupt", "return"),
    ]
    handlers = [row[1:] for row in db.rows(CALLS_OF, "handler")]
    assert handlers == 3 * [("signal", "return")] + [("signal", "unwind")]
    assert db.rows(CALLS_OF, "signals") == [("main", "call", "return")]


def test_kernel_code_that_changes_while_it_is_traced(traced, tmp_path):
    run, kernel = traced.run("plain"), traced.kernel()
    trace = PtRecording(kernel=kernel)
    trace.start(run)
    trace.switch_in()
    half = traced.call_of(run.steps, "leaf", 80).first
    trace.run(kernel.around(run.steps[:half]))
    trace.switch_out()
    address, old, new = kernel.patch()
    body = trace.recording.words(address) + trace.recording.pack("HH", 5, 5) + old + new
    trace.recording.side_band(20, w.padded(body), w.KERNEL, **trace.now())
    trace.switch_in()
    trace.run(kernel.around(run.steps[half:]))
    db = convert(trace.write(tmp_path / "data"))
    later_calls = sum(step.kind == s.SYSCALL for step in run.steps[half:])
    assert len(db.rows(CALLS_OF, "toy_tracepoint")) == later_calls > 20
    assert gaps_of(db) == {}


@pytest.mark.parametrize("traces_all", [True, False])
def test_context_switches_in_kernel_code(traced, tmp_path, traces_all):
    """With -a one trace runs through the switch. Otherwise it stops and starts in the scheduler."""
    run, kernel = traced.run("threads"), traced.kernel()
    trace = PtRecording(kernel=kernel, is_cpu_wide=traces_all)
    trace.start(run)
    turns = {}
    for tid in 101, 102:
        trace.clone(tid)
        turns[tid] = [kernel.around(part) for part in slices(run.threads[tid - 100], tid, 9)]

    def place(steps, function):
        return [kernel.symbols.name_at(step.address) for step in steps].index(function)

    rest = {tid: kernel.walk("ret_from_fork", turns[tid][0][0].address) for tid in turns}
    trace.switch_in(0, 100, 101)
    for tid, other in 9 * [(101, 102), (102, 101)]:
        trace.run(rest[tid] + turns[tid].pop(0))
        inside = kernel.interrupt("asm_reschedule_interrupt", turns[tid][0][0].address)
        out, switch, back = (
            place(inside, name) + 1
            for name in ("__perf_event_task_sched_out", "__switch_to", "__perf_event_task_sched_in")
        )
        trace.run(inside[:out])
        if traces_all:
            trace.note_switch(True, (100, other))
            last = inside[switch]._replace(target=rest[other][0].address)
            trace.run([*inside[out:switch], last])
            trace.tid, rest[tid] = other, inside[switch + 1 :]
            trace.run(rest[other][:1])
            del rest[other][0]
            trace.tick += 1000
            trace.note_switch(False, (100, tid))
        else:
            trace.switch_out()
            trace.switch_in(0, 100, other)
            rest[tid] = inside[back:]
    db = convert(trace.write(tmp_path / "data"))
    assert set(gaps_of(db)) <= {"trace_stacks_lost"} and gaps_of(db).get("trace_stacks_lost", 0) < 2
    for tid in turns:
        steps = run.threads[tid - 100]
        done = steps[: sum(map(len, slices(steps, tid, 9)[:9]))]
        assert counts_by_address(db, f"tid = {tid} and mode = 'user'") == true_counts(done)
        whole = "select count(duration_ns) from call_details where tid = ? and function = ?"
        middle = traced.symbols.address_of("middle")
        finished = sum(call.address == middle and bool(call.last) for call in s.true_calls(done))
        assert db.value(whole, tid, "middle") == finished > 10
        assert db.value(whole, tid, "schedule") == 8


def test_a_trace_of_only_the_kernel(traced, tmp_path):
    run, kernel = traced.run("plain"), traced.kernel()
    only = range(w.KERNEL_START, w.KERNEL_START + kernel.size)
    trace = trace_of(run, kernel.around(run.steps), kernel=kernel, only=only)
    db = convert(trace.write(tmp_path / "data"))
    count = sum(step.kind == s.SYSCALL for step in run.steps)
    entries = "select instructions from call_details where function = 'entry_SYSCALL_64'"
    assert db.column(entries) == count * [len(kernel.walk("entry_SYSCALL_64", 1))]
    assert gaps_of(db) == {}


def test_kernel_code_needs_a_copy(traced, tmp_path):
    run, kernel = traced.run("tail"), traced.kernel()
    path = trace_of(run, kernel.around(run.steps), kernel=kernel).write(tmp_path / "data")
    (path / "kcore_dir/kcore").unlink()
    db = convert(path)
    assert "--kcore" in db.value(
        "select detail from diagnostics where kind = 'trace_kernel_missing'"
    )


@pytest.mark.parametrize("name", ["perf.data.intel_pt-4.14", "perf.data.piped.intel_pt-4.14"])
def test_real_traces_without_their_binaries_say_what_is_missing(name):
    if "PERF2DB_CORPUS" not in os.environ:
        pytest.skip("PERF2DB_CORPUS is not set")
    db = convert(Path(os.environ["PERF2DB_CORPUS"]) / "quipper" / name)
    gaps = gaps_of(db)
    assert gaps["trace_kernel_missing"] and gaps["trace_bytes_skipped"] > 100000
    assert "trace_undecodable" not in gaps and "aux_trace_bytes" not in db.diagnostics()
    assert db.value("select count(*) from calls") == 0
    assert db.value("select sample_count from events where name = 'cycles'") > 0


def test_the_remedy_for_jit_code_works(traced, tmp_path):
    stepped, address = traced.run("plain"), 0x7F0000001000
    code = bytes.fromhex("e801000000c3" + "90c3")  # outer calls inner
    dump = JitDump(counts_cycles=True)
    trace = PtRecording()
    trace.recording.features[7] = trace.recording.pack("II", 2, 2)
    trace.start(stepped)
    trace.map(address, 4096, "//anon", 0, None)
    for start, end, name in (0, 6, "outer"), (6, 8, "inner"):
        dump.load(trace.tick, address + start, end - start, name)
        dump.data = dump.data[: start - end] + code[start:end]
    trace.map(0x7F0000000000, 4096, str(dump.write(tmp_path)), 0, None)
    # An indirect call of the real program goes there instead.
    call = next(
        c
        for c in s.true_calls(stepped.steps)
        if stepped.steps[c.first].kind == s.INDIRECT_CALL
        and c.address == traced.symbols.address_of("middle")
    )
    site = stepped.steps[call.first]
    inside = [
        site._replace(target=address),
        s.Step(s.CALL, address, address + 6, value=address + 5),
        s.Step(s.PLAIN, address + 6, address + 7),
        s.Step(s.RETURN, address + 7, address + 5),
        s.Step(s.RETURN, address + 5, site.value),
    ]
    trace.switch_in()
    trace.run(stepped.steps[: call.first] + inside + stepped.steps[call.last + 1 :])
    trace.exit()
    path = trace.write(tmp_path / "data")
    assert "perf inject --jit" in convert(path).value(
        "select detail from diagnostics where kind = 'trace_jit_missing'"
    )
    run_tool("perf", "inject", "--jit", "-i", path, "-o", tmp_path / "injected")
    db = convert(tmp_path / "injected", "--symfs", "/")
    assert gaps_of(db) == {}
    assert db.rows(
        "select function, caller, instructions from call_details"
        " where function in ('outer', 'inner') order by number"
    ) == [("outer", "plain", 4), ("inner", "outer", 2)]


def test_a_trace_without_branches_still_gives_its_events(traced, tmp_path, monkeypatch):
    monkeypatch.setattr(pt_recording, "CONFIG", pt_recording.CONFIG & ~(1 << 13))
    trace = PtRecording()
    trace.start(traced.run("ptwrite"))
    trace.switch_in()
    for step in traced.run("ptwrite").steps:
        if step.kind == s.PTWRITE:
            trace.writer.put(b"\x02\xb2" + step.value.to_bytes(8, "little"))  # PTW, with an IP
            trace.writer.ip(pt_packets.FUP, step.address, trace.tick)
    path = trace.write(tmp_path / "data")
    assert "--itrace wp" in convert(path).value(
        "select detail from diagnostics where kind like 'aux%'"
    )
    assert convert(path, "--itrace", "wp").rows(
        "select function, number from sample_details join tracepoint_fields using (sample_id)"
        " where field = 'payload' order by sample_id"
    ) == [("write_values", value) for value in (1000, 2000, 3000)]
