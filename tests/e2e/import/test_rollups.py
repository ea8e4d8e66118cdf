"""The rolled-up costs equal what a plain pass over every sample's frames gives."""

import random
from collections import defaultdict

import pytest
from support.perf_writer import BASIC, CALLCHAIN, USER_CONTEXT, Recording
from support.product import convert
from support.programs import build, run

BASE = 0x10000000


def count_by_hand(db, keys_of_stack):
    """`keys_of_stack` lists a stack's keys; the first, unless None, gets the self cost."""
    frames = defaultdict(list)
    for stack_id, *frame in db.rows(
        "select stack_id, dso, function, file, line, is_inlined from stack_frames order by 1, depth"
    ):
        frames[stack_id].append(tuple(frame))
    costs = defaultdict(lambda: [0, 0, 0, 0])
    for event, stack_id, period in db.rows("select event, stack_id, period from sample_details"):
        keys = keys_of_stack(frames[stack_id])
        for key in set(keys) - {None}:
            is_self = key == keys[0]
            for i, amount in enumerate((is_self, is_self * period, 1, period)):
                costs[(event, *key)][i] += amount
    return costs


def calls(stack):
    return list(zip(stack[1:], stack))


VIEWS = {
    "dso_costs": ("dso", lambda stack: [frame[:1] for frame in stack]),
    "function_costs": ("dso, function", lambda stack: [frame[:2] for frame in stack]),
    "line_costs": ("dso, function, file, line", lambda stack: [frame[:4] for frame in stack]),
    "call_edges": (
        "caller_dso, caller, callee_dso, callee",
        lambda stack: [(*caller[:2], *callee[:2]) for caller, callee in calls(stack)],
    ),
    "inline_costs": (
        "dso, function, caller, file, line",
        lambda stack: [
            (*callee[:2], *caller[1:4]) if callee[4] else None for caller, callee in calls(stack)
        ],
    ),
}


@pytest.mark.parametrize("seed", range(3))
def test_random_recursive_stacks(tmp_path, seed):
    program = build(tmp_path / "program", "split_work.c", "-O1", "-g", "-pie", "-fPIE", "-pthread")
    symbols = [line.split() for line in run("nm", "-S", program).splitlines()]
    code = [(int(s[0], 16), int(s[1], 16)) for s in symbols if len(s) == 4 and s[2] in "tT"]
    rng = random.Random(seed)
    addresses = [BASE + start + rng.randrange(size) for start, size in code * 4]
    addresses += [0x5000, 0x5008, 0x20000010, 0x20000020]

    recording = Recording()
    events = [recording.event(name, BASIC | CALLCHAIN) for name in ("cycles", "faults", "rare")]
    recording.mmap(BASE, 0x4000, program)
    recording.mmap(0x20000000, 0x1000, "/no/such/library")
    chain = []
    for _ in range(400):
        chain = rng.choices(addresses, k=rng.randint(1, 4)) + chain[rng.randint(0, 6) :]
        (event,) = rng.choices(events, (20, 10, 1))
        recording.sample(
            callchain=[USER_CONTEXT, *chain], period=rng.randint(1, 10**12), event=event
        )
    db = convert(recording.write(tmp_path / "perf.data"), "--symfs", "/")

    for view, (columns, keys_of_stack) in VIEWS.items():
        rows = db.rows(
            f"select event, {columns}, self_samples, self_period, total_samples, total_period"
            f" from {view}"
        )
        stored = {row[:-4]: list(row[-4:]) for row in rows}
        assert len(stored) == len(rows) > 0, view
        assert stored == count_by_hand(db, keys_of_stack), view
    totals = "select event, sum({}) from {} group by 1"
    expected = db.rows(totals.format("period", "sample_details"))
    assert db.rows(totals.format("self_period", "function_costs")) == expected
    assert db.rows(totals.format("period", "thread_costs")) == expected
    assert db.rows("select name, total_period from events order by 1") == expected
