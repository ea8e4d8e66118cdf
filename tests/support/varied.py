"""A written recording that puts rows into every table, with awkward values among them."""

import random
import struct

from support import perf_writer as w
from support.known_code import Library

BASE = 0x7F0000000000
FUNCTIONS = ("alpha", "beta", "gamma", "delta")
FIELDS = [("long small", 8, 8, 1), ("u64 large", 16, 8, 0), ("char text[8]", 24, 8, 0)]
FIELDS += [("unsigned short pair[2]", 32, 4, 0)]
FIELD_BYTES = struct.pack("<8xqQ8s2H", -5, 2**64 - 3, b'"\\\xff\n<', 1, 2)
LONG_NAME = "/" + "".join(map(str, range(1200)))
WALL_NS = 1_700_000_000_123_456_789


def varied_library(folder):
    return Library(folder / "varied.so", *FUNCTIONS)


def varied(seed, library, sample_count=40, wall_ns=WALL_NS):
    """A larger `sample_count` gives the same recording, continued."""
    pick = random.Random(seed)
    recording = w.Recording(hostname=f"host-{seed % 3}", clock=(wall_ns, 1_000_000))
    clock = recording.event("cpu-clock", w.BASIC | w.CALLCHAIN, context_switch=True)
    memory_fields = w.ADDR | w.WEIGHT | w.DATA_SRC | w.CGROUP
    memory = recording.event("loads", w.BASIC | memory_fields, type=w.RAW_EVENT)
    jumps = recording.event(
        "branches", w.BASIC | w.BRANCH_STACK, type=w.HARDWARE, branch_sample_type=w.BRANCH_ANY
    )
    probe = recording.tracepoint("test:probe", FIELDS)
    recording.comm(f"seed {seed}")
    recording.comm(b"it's \xff\\\t\xc3\xa9", tid=101)
    recording.cgroup(7, "/web")
    recording.namespaces([(4, 2**63 + n) for n in range(7)])
    library.map(recording, BASE)
    recording.mmap(0x1000, 0x1000, LONG_NAME)
    code = [library.at(BASE, name) for name in FUNCTIONS] + [0x1010, w.KERNEL_START]
    for number in range(sample_count):
        chain = [w.USER_CONTEXT, *pick.choices(code, k=pick.randint(1, 4))]
        period, tid = pick.randint(1, 2**40), pick.choice((100, 101))
        recording.sample(callchain=chain, period=period, tid=tid, event=clock)
        if number < 10:
            recording.sample(
                code[0], addr=2**64 - 8, weight=number, data_src=0x142, cgroup=7, event=memory
            )
            taken = w.Branch(code[0], code[1], number < 3, number >= 3, cycles=number + 1)
            recording.sample(code[1], branches=[taken], event=jumps)
            recording.sample(code[2], raw=FIELD_BYTES, event=probe)
            recording.switch(out=number % 2 == 0)
    return recording
