"""Records tests/programs/stack_switches.go, and checks its stacks."""

import os
import tempfile
from pathlib import Path

from support.product import convert
from support.programs import PROGRAMS, record, run
from support.stack_shapes import endings, share, symbol_stacks

SWITCHES = {"systemstack", "morestack", "mcall", "asmcgocall", "cgocallback"}


def record_go(folder, go, *flags):
    """The databases of a recording with stack dumps, and of one with frame pointers."""
    program = folder / "switches"
    cache = Path(tempfile.gettempdir()) / f"perf2db-go-cache-{os.geteuid()}"
    environment = {**os.environ, "GOCACHE": str(cache), "CGO_ENABLED": "1", "CC": "gcc"}
    run(go, "build", *flags, "-o", program, PROGRAMS / "stack_switches.go", env=environment)
    return [
        convert(record(folder / "perf.data", f"-e cpu-clock:u -F 999 {option}", program))
        for option in ("--call-graph dwarf", "-g")
    ]


def check_go_stacks(databases):
    dumps, chains = databases
    stacks = list(zip(symbol_stacks(dumps), endings(dumps)))
    seen = set()
    for stack, ending in stacks:
        names = [(name or "").removeprefix("runtime.").removesuffix(".abi0") for name in stack]
        switches = [name for name in names if name in SWITCHES]
        if switches:
            assert (switches, ending) == (names[-1:], "stack_switch"), stack
            seen.update(switches)
        elif "main.main" in stack:
            assert (names[-3:], ending) == (["main.main", "main", "goexit"], "root"), stack
    assert seen >= SWITCHES - {"mcall"}
    assert sum(stack[:2] == ["main.spin", "main.main"] for stack, _ in stacks) > 5
    assert not dumps.rows("select * from diagnostics where detail like '%--mmap-pages%'") or (
        "lost_records" in dumps.diagnostics()
    )

    assert "-g" in dumps.value("select remedy from stack_endings where reason = 'stack_switch'")
    called_back = [stack for stack in symbol_stacks(chains) if "runtime.cgocallbackg1" in stack]
    on_system_stack = [
        stack
        for stack in symbol_stacks(chains)
        if any((name or "").startswith("runtime.systemstack") for name in stack[1:])
    ]
    for found in (called_back, on_system_stack):
        assert share(found, lambda stack: stack[-1].startswith("runtime.goexit")) > 0.5
