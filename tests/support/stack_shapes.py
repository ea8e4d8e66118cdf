"""What the stacks of tests/programs/stack_shapes.c must look like, and ways to read them."""

import re
from collections import Counter

from support.programs import run

CALLERS = {
    "tiny": {"saves_registers"},
    "saves_registers": {"realigned", "handler"},
    "realigned": {"variable_frame"},
    "variable_frame": {"descend"},
    "descend": {"descend", "calls", "deep"},
    "calls": {"repeat", None},  # None is generated code
    "deep": {"repeat"},
    "reads_clock": {"repeat"},
    "calls_stub": {"repeat"},
    "enters_kernel": {"repeat"},
    "calls_generated": {"repeat"},
    "repeat": {"main", "start_thread"},
}


def is_possible(stack):
    """Whether each of the program's functions in it has a caller that it can have."""
    is_recursion_whole = "calls" in stack and "variable_frame" in stack
    return all(
        caller in CALLERS.get(callee, {caller}) for callee, caller in zip(stack, stack[1:])
    ) and (stack.count("descend") == 4 or not is_recursion_whole)


def check_calls(stacks):
    assert [stack for stack in stacks if not is_possible(stack)] == []


def share(stacks, condition):
    return sum(map(bool, map(condition, stacks))) / len(stacks)


def location_stacks(db, column):
    """One list for each sample: an SQL expression over locations l and dsos d, innermost first."""
    nodes = {
        row[0]: row[1:]
        for row in db.rows(
            f"select s.id, s.parent_id, {column} from stacks s"
            " join locations l on l.id = s.location_id left join dsos d on d.id = l.dso_id"
        )
    }

    def walk(node):
        while node:
            node, value = nodes[node]
            yield value

    return [list(walk(node)) for node in db.column("select stack_id from samples order by id")]


def symbol_stacks(db):
    """The out-of-line functions of each sample, innermost first."""
    return location_stacks(
        db,
        "(select n.name from frames f join functions n on n.id = f.function_id"
        " where f.location_id = l.id and not f.is_inlined)",
    )


def endings(db):
    """Why each sample's stack ends."""
    return db.column(
        "select e.reason from samples s left join stacks k on k.id = s.stack_id"
        " left join stack_endings e on e.id = k.ending_id order by s.id"
    )


def ending_shares(db):
    reasons = endings(db)
    return Counter({reason: count / len(reasons) for reason, count in Counter(reasons).items()})


def symbol_addresses(binary):
    lines = run("readelf", "-sW", binary).splitlines()
    rows = [line.split() for line in lines if re.match(r" *\d+:", line)]
    return {row[-1]: int(row[1], 16) for row in rows}


def map_program(recording, binary, base=0):
    """Maps the code of `binary` as its program headers say, `base` higher."""
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))[1]
    pattern = r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E"
    for segment in re.findall(pattern, run("readelf", "-lW", binary)):
        offset, address, size = (int(number, 16) for number in segment)
        recording.mmap(base + address, size, str(binary), offset, build_id=build_id)
