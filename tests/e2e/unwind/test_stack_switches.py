"""Programs that run on several stacks get no invented or skipped caller."""

import platform

import pytest
from support.go_switches import check_go_stacks, record_go
from support.product import convert
from support.programs import build, record
from support.stack_shapes import endings, share, symbol_stacks

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86 code")


def recorded(folder, mode, *flags, call_graph="dwarf,4096", compiler="gcc"):
    program = build(folder / "other", "other_stacks.c", "-O2", "-static", *flags, compiler=compiler)
    options = f"-e cpu-clock:u -F 10000 --call-graph {call_graph}"
    db = convert(record(folder / "perf.data", options, program, mode))
    return list(zip(symbol_stacks(db), endings(db))), db


@pytest.mark.parametrize("compiler", ["gcc", "i686-linux-gnu-gcc"])
def test_coroutine_has_a_whole_stack_of_its_own(tmp_path, compiler):
    stacks, _ = recorded(tmp_path, "coroutine", compiler=compiler)
    working = [(stack, ending) for stack, ending in stacks if stack[0] == "work"]
    assert len(working) > 50
    for stack, ending in working:
        # On i386 the trampoline is a label within makecontext.
        assert stack[:2] == ["work", "coroutine"] and len(stack) == 3 and ending == "root"
        assert stack[2].endswith(("__start_context", "makecontext"))


def test_stack_in_the_middle_of_a_switch_is_right_or_cut(tmp_path):
    stacks, _ = recorded(tmp_path, "switching")
    switching = [(stack, ending) for stack, ending in stacks if stack[0].endswith("swapcontext")]
    assert len(switching) > 50
    for stack, ending in switching:
        if ending == "root":
            assert stack[1:3] in (["coroutine", "__start_context"], ["resume", "main"])
        else:
            assert (len(stack), ending) == (1, "stack_switch")


def test_alternate_signal_stack_and_its_remedy(tmp_path):
    stacks, db = recorded(tmp_path, "signal")
    handled = [(stack, ending) for stack, ending in stacks if stack[0] == "work"]
    assert len(handled) > 20
    for stack, ending in handled:
        assert (stack[1:], ending) == (["handler", "__restore_rt", "interrupt"], "not_copied")
    remedy = db.value("select remedy from stack_endings where reason = 'not_copied'")
    assert "--call-graph fp" in remedy

    stacks, _ = recorded(tmp_path, "signal", "-O0", call_graph="fp")
    assert share([s for s, _ in stacks if s[0] == "work"], lambda stack: "main" in stack) > 0.9


def test_go(tmp_path):
    check_go_stacks(record_go(tmp_path, "go"))
