"""Calls and costs from Intel PT, against what the stack pointer of the real program did."""

from collections import Counter
from dataclasses import replace

import pytest
from support import stepping as s
from support.product import convert
from support.programs import build, run
from support.pt_packets import TICKS_AN_MTC
from support.traced_programs import (
    assert_calls_are_true,
    assert_no_call_is_invented,
    counts_by_address,
    gaps_of,
    stored_calls,
    trace_of,
    true_counts,
)

CALLS_OF = (
    "select caller, started_by, ended_by from call_details where function = ? order by number"
)


@pytest.mark.parametrize("way", ["plain", "tail", "longjmp", "signals"])
def test_every_call_and_instruction_is_stored(traced, tmp_path, way):
    steps = traced.run(way).steps
    db = convert(trace_of(traced.run(way)).write(tmp_path / "data"))
    assert_calls_are_true(db, steps)
    assert counts_by_address(db) == true_counts(steps)
    assert gaps_of(db) == {}
    assert db.column("select reason from stack_endings") == ["root"]


def test_a_call_names_its_caller_parent_and_depth(traced, tmp_path):
    db = convert(trace_of(traced.run("plain")).write(tmp_path / "data"))
    assert Counter(db.rows(CALLS_OF, "middle")) == {
        ("plain", "call", "return"): 40,
        ("tail_caller", "tail call", "return"): 40,
        ("main", "call", "return"): 1,
    }
    strays = """select count(*) from call_details c
        join call_details p on p.number = c.parent_number
        where c.caller <> p.function or c.depth <> p.depth + 1 or c.start_ns < p.start_ns
        or c.instructions > p.instructions"""
    assert db.value(strays) == 0
    assert db.column("select function from call_details where parent_number is null") == ["_start"]
    rows = db.rows("select depth, is_recursive from call_details where function = 'recurse'")
    depth = min(rows)[0]
    assert sorted(rows) == [(depth + n, n > 0) for n in range(81)]
    # The program ends within these.
    unfinished = db.column("select function from call_details where ended_by is null")
    assert {"_start", "__libc_start_call_main", "_exit"} <= set(unfinished)
    assert "main" not in unfinished


def test_costs_by_stack_add_up_to_the_calls(traced, tmp_path):
    steps = traced.run("plain").steps
    db = convert(trace_of(traced.run("plain")).write(tmp_path / "data"))
    costs = "select {} from function_costs where function = ? and event = 'traced-instructions'"
    for function in ("plain", "recurse"):
        assert db.value(costs.format("total_period"), function) == (
            traced.call_of(steps, function).instructions
        )
    in_leaf = {a: n for a, n in true_counts(steps).items() if traced.symbols.name_at(a) == "leaf"}
    answers = run("llvm-symbolizer", f"--obj={traced.program}", *map(hex, in_leaf)).split("\n\n")
    inlined = sum(
        n for n, text in zip(in_leaf.values(), answers) if text.startswith("inlined_step")
    )
    assert db.value(costs.format("self_period"), "inlined_step") == inlined > 0


@pytest.mark.parametrize(
    "timing, tolerance",
    [(("tsc", "mtc"), TICKS_AN_MTC // 2 + 30), (("tsc", "mtc", "cyc"), 60), (("tsc", "cyc"), 60)],
)
def test_times_are_as_fine_as_the_packets(traced, tmp_path, timing, tolerance):
    steps = traced.run("plain").steps
    trace = trace_of(traced.run("plain"), timing=timing)
    db = convert(trace.write(tmp_path / "data"))
    times = trace.times[100]
    leaf = traced.symbols.address_of("leaf")
    errors = [
        abs(stored - times[index])
        for call, (_, _, start, end) in zip(s.true_calls(steps), stored_calls(db))
        for stored, index in ((start, call.first), (end, call.last))
        if call.address == leaf
    ]
    assert len(errors) == 4 * 81 and max(errors) <= tolerance
    # The time in system calls belongs to calls, but to no traced code.
    traced_ns = db.value("select total_period from events where name = 'traced-time'")
    assert traced_ns == pytest.approx(len(steps), rel=0.05)
    costs = "select self_period from function_costs where function = 'inlined_step' and unit = ?"
    assert db.value(costs, "nanoseconds") == pytest.approx(db.value(costs, "instructions"), rel=0.1)
    duration = db.value("select duration_ns from call_details where function = 'plain'")
    call = traced.call_of(steps, "plain")
    assert duration == pytest.approx(times[call.last] - times[call.first], abs=2 * tolerance)


def test_tsc_packets_alone_give_durations_but_no_time_by_stack(traced, tmp_path):
    db = convert(trace_of(traced.run("plain"), timing=("tsc",)).write(tmp_path / "data"))
    assert db.column("select name from events where sample_count") == ["traced-instructions"]
    waits = db.column("select duration_ns from call_details where function like '%getppid'")
    assert len(waits) == 40 and min(waits) >= 1000


def test_endless_tail_calls_do_not_deepen_the_stack(traced, tmp_path):
    db = convert(trace_of(traced.run("tail")).write(tmp_path / "data"))
    rows = db.rows("select depth, ended_by from call_details where function in ('ping', 'pong')")
    assert len(rows) == 1001 and max(rows)[0] - min(rows)[0] == 7
    assert Counter(end for _, end in rows) == {"return": 8, "tail call": 993}


def test_longjmp_unwinds_to_the_call_that_set_it(traced, tmp_path):
    db = convert(trace_of(traced.run("longjmp")).write(tmp_path / "data"))
    assert db.rows(CALLS_OF, "dive") == [("main", "call", "return")] + 4 * [
        ("dive", "call", "unwind")
    ]


def test_a_signal_handler_is_called_from_what_it_interrupted(traced, tmp_path):
    db = convert(trace_of(traced.run("signals")).write(tmp_path / "data"))
    rows = db.rows(CALLS_OF, "handler")
    assert [row[1:] for row in rows] == 3 * [("signal", "return")] + [("signal", "unwind")]
    assert rows[0][0].endswith("kill") and rows[3][0] == "trap"


def test_a_signal_handler_without_a_name_spares_the_calls_that_it_interrupted(traced, tmp_path):
    stepped = traced.run("signals")
    run("objcopy", "--strip-debug", "--strip-symbol=handler", traced.program, tmp_path / "calls")
    start, size, _, offset, build_id = stepped.mappings[0]
    mappings = [(start, size, str(tmp_path / "calls"), offset, build_id)]
    db = convert(trace_of(replace(stepped, mappings=mappings)).write(tmp_path / "data"))
    assert_no_call_is_invented(db, stepped.steps)
    assert db.value("select count(*) from calls where started_by = 'signal'") == 0
    kills = "select instructions from call_details where function like '%kill'"
    assert len(db.column(kills)) == 3 and min(db.column(kills)) > 30
    assert db.rows(CALLS_OF, "signals") == [("main", "call", "return")]


def test_switching_stacks_ends_the_open_calls_as_unknown(traced, tmp_path):
    steps = traced.run("coroutines").steps
    db = convert(trace_of(traced.run("coroutines")).write(tmp_path / "data"))
    assert counts_by_address(db) == true_counts(steps)
    assert gaps_of(db) == {"trace_stacks_lost": 6}
    assert db.rows(CALLS_OF, "middle")[:3] == 3 * [("coroutine", "call", "return")]
    switches = "select instructions from call_details where function like '%swapcontext'"
    assert db.column(switches) == 6 * [None]


@pytest.mark.parametrize("is_stripped", [False, True])
def test_exceptions_in_a_program_that_was_running_already(tmp_path, is_stripped):
    program = build(tmp_path / "throws", "traced_throws.cpp", "-O2", "-g", compiler="g++")
    if is_stripped:
        run("strip", program)
    stepped = s.single_step(tmp_path, program, from_breakpoint=True)
    db = convert(trace_of(stepped).write(tmp_path / "data"))
    assert counts_by_address(db) == true_counts(stepped.steps)
    whole = assert_no_call_is_invented(db, stepped.steps)
    assert whole > len(s.true_calls(stepped.steps)) - (25 if is_stripped else 6)
    assert db.column("select reason from stack_endings") == ["not_traced"]
    if is_stripped:
        return
    assert db.rows(CALLS_OF, "__cxa_throw") == 2 * [("thrower", "call", "unwind")]  # by the PLT
    assert db.rows(CALLS_OF, "main") == [(None, None, None)]
    assert db.rows(CALLS_OF, "both") == [("main", "call", "return")]
    assert db.rows(CALLS_OF, "catcher") == [("both", "call", "return")]
    assert db.rows(CALLS_OF, "guarded") == [("catcher", "call", "unwind")]
    assert [row[2] for row in db.rows(CALLS_OF, "thrower")] == ["unwind", "unwind"]
    assert db.rows(CALLS_OF, "nested")[0] == ("both", "call", "return")
    assert gaps_of(db) == {"trace_unwinds_unclear": 1}
