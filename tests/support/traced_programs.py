"""The programs that the tests of traces step through, and what their traces must give."""

import functools
from collections import Counter

from support import stepping as s
from support.programs import build
from support.pt_recording import PtRecording
from support.toy_kernel import ToyKernel


class TracedPrograms:
    """Builds and steps each program once, when it is first asked for."""

    def __init__(self, folder):
        self.folder = folder
        self.runs = {}

    @functools.cached_property
    def program(self):
        return build(self.folder / "calls", "traced_calls.c", "-O2", "-g", "-static", "-pthread")

    @functools.cached_property
    def symbols(self):
        return s.Symbols(self.program)

    def run(self, way):
        if way not in self.runs:
            self.runs[way] = s.single_step(self.folder, self.program, way)
        return self.runs[way]

    def kernel(self):
        return ToyKernel(self.folder)

    def call_of(self, steps, function, which=0):
        address = self.symbols.address_of(function)
        return [call for call in s.true_calls(steps) if call.address == address][which]


def trace_of(run, steps=None, **options):
    """The main thread on one processor, from its start to its end."""
    trace = PtRecording(**options)
    trace.start(run)
    trace.switch_in(cpu=1)
    trace.run(run.steps if steps is None else steps)
    trace.exit()
    return trace


# The run-time address of a location `l`, in a recording in which each binary has one address.
ADDRESS = """(select start_address + l.file_offset - m.file_offset from mappings m
    where m.dso_id = l.dso_id and l.file_offset - m.file_offset between 0 and size - 1)"""


def stored_calls(db, tid=100):
    """(address, instructions, start, end) of the calls that are not tail calls, in order."""
    rows = db.rows(
        f"select {ADDRESS}, instructions, c.start_ns, c.end_ns from calls c"
        " join threads t on t.id = thread_id join stacks k on k.id = stack_id"
        " join locations l on l.id = location_id"
        " where tid = ? and started_by in ('call', 'signal') order by number",
        tid,
    )
    return [(address % 2**64, *rest) for address, *rest in rows]


def assert_calls_are_true(db, steps, tid=100):
    expected = [(call.address, call.instructions) for call in s.true_calls(steps)]
    assert [call[:2] for call in stored_calls(db, tid)] == expected


def assert_no_call_is_invented(db, steps, tid=100):
    """Gives the number of calls that are stored whole."""
    true = s.true_calls(steps)
    stored = stored_calls(db, tid)
    assert Counter(call[0] for call in stored) <= Counter(call.address for call in true)
    whole = Counter(call[:2] for call in stored if call[1] is not None)
    assert whole <= Counter((call.address, call.instructions) for call in true)
    assert all(end is None for _, instructions, _, end in stored if instructions is None)
    return sum(whole.values())


def counts_by_address(db, condition="true"):
    rows = db.rows(
        f"select {ADDRESS}, sum(period) from samples s join events e on e.id = event_id"
        " join threads t on t.id = thread_id join stacks k on k.id = stack_id"
        " join locations l on l.id = location_id"
        f" where name = 'traced-instructions' and {condition}"
        " group by l.id"
    )
    return {address % 2**64: count for address, count in rows}


def true_counts(steps):
    return Counter(step.address for step in steps if step.kind not in s.ASYNCHRONOUS)


def gaps_of(db):
    return {kind: count for kind, count in db.diagnostics().items() if kind.startswith("trace_")}
