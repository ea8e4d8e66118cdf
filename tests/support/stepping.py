"""What a real program does, instruction by instruction: the truth that traces are made from."""

import os
import re
import struct
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from support.programs import build, run

# As in single_step.c, and two that only a kernel has. The last two are no instructions.
# fmt: off
(PLAIN, CONDITIONAL, JUMP, CALL, INDIRECT_JUMP, INDIRECT_CALL, RETURN, SYSCALL, PTWRITE, SIGNAL,
 INTERRUPT, FAR_RETURN) = range(12)
# fmt: on
ASYNCHRONOUS = (SIGNAL, INTERRUPT)


class Step(NamedTuple):
    kind: int
    address: int
    target: int  # where the thread went on; 0 if it ended
    stack_pointer: int = 0  # after the step
    value: int = 0  # the next address after a call or conditional jump, or what ptwrite wrote

    @property
    def is_taken_branch(self):
        falls_through = self.kind == CONDITIONAL and self.target == self.value
        return self.kind not in (PLAIN, PTWRITE) and not falls_through


@dataclass
class Run:
    name: str
    threads: list  # the steps of each, the main thread first
    mappings: list  # (start, size, path, file offset, build id) of the executable ones

    @property
    def steps(self):
        return self.threads[0]


def build_id_of(path):
    found = path.startswith("/") and re.search(r"Build ID: (\w+)", run("readelf", "-n", path))
    return found[1] if found else None


def single_step(folder, program, *arguments, from_breakpoint=False):
    """Runs the program. With `from_breakpoint`, its steps begin after its first int3."""
    stepper, steps, maps = (Path(folder) / name for name in ("single_step", "steps", "maps"))
    if not stepper.exists():
        build(stepper, "single_step.c", "-O2")
    # On one processor, the two processes take turns several times faster.
    cpu = min(os.sched_getaffinity(0))
    command = [stepper, steps, maps, "later" if from_breakpoint else "now", program, *arguments]
    run("taskset", "-c", cpu, *command, env={}, timeout=1800)
    threads, mappings = {}, []
    for tid, *fields in struct.iter_unpack("6Q", steps.read_bytes()):
        threads.setdefault(tid, []).append(Step(*fields))
    for match in re.finditer(r"^(\w+)-(\w+) ..x. (\w+) \S+ \d+ +(\S+)$", maps.read_text(), re.M):
        start, end, offset = (int(number, 16) for number in match.groups()[:3])
        mappings.append((start, end - start, match[4], offset, build_id_of(match[4])))
    return Run(Path(program).name[:15], list(threads.values()), mappings)


class Symbols:
    """The functions of a program, by nm. `base` is where a position-independent one was loaded."""

    def __init__(self, program, base=0):
        found = re.findall(r"^(\w+) [tTwWi] (\S+)$", run("nm", "-n", program), re.M)
        self.starts = [base + int(address, 16) for address, _ in found]
        self.names = [name for _, name in found]

    def name_at(self, address):
        index = bisect_right(self.starts, address) - 1
        return self.names[index].split(".")[0] if index >= 0 else None

    def address_of(self, name):
        return self.starts[[found.split(".")[0] for found in self.names].index(name)]


@dataclass
class TrueCall:
    address: int
    site: int
    stack_pointer: int
    first: int  # index of the step that made it
    last: int = None  # index of the step that left it
    instructions: int = None


def true_calls(steps):
    """The calls and signal handlers of a thread, in order. A call is over once the stack pointer
    is above its return address, and control has left: a trace has no stack pointer to go by."""
    calls, stack, executed = [], [], 0
    for index, step in enumerate(steps):
        executed += step.kind not in ASYNCHRONOUS
        if step.kind in (RETURN, INDIRECT_JUMP):
            while stack and step.stack_pointer > stack[-1][0].stack_pointer:
                call, before = stack.pop()
                call.last, call.instructions = index, executed - before
        elif step.kind in (CALL, INDIRECT_CALL, SIGNAL):
            first = steps[min(index + 1, len(steps) - 1)]
            address = first.target if first.kind == INDIRECT_JUMP else step.target  # past the PLT
            calls.append(TrueCall(address, step.address, step.stack_pointer, index))
            stack.append((calls[-1], executed))
    return calls
