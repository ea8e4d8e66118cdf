"""A seeded recording that has every kind of record and sample field."""

import random

from . import perf_writer as w

FIELDS = [
    ("int number", 8, 4, 1),
    ("char name[8]", 12, 8, 0),
    ("__data_loc char[] path", 20, 4, 0),
    ("unsigned short ports[2]", 24, 4, 0),
]


def _events(recording):
    chain = w.BASIC | w.CALLCHAIN
    memory = w.ADDR | w.WEIGHT_STRUCT | w.DATA_SRC | w.PHYS_ADDR | w.CGROUP | w.DATA_PAGE_SIZE
    others = w.ID | w.STREAM_ID | w.TRANSACTION | w.REGS_INTR | w.CODE_PAGE_SIZE | w.AUX
    dwarf = {"regs_mask": 0xFF0FFF, "stack_size": 64}
    branches = {"branch_sample_type": w.BRANCH_ANY | w.BRANCH_HW_INDEX | w.BRANCH_COUNTERS}
    counted = {"read_format": w.READ_GROUP | w.READ_ID | w.READ_LOST | w.READ_ENABLED}
    events = [
        recording.event("cpu-clock", chain),
        recording.event("loads", w.BASIC | memory | others, type=w.RAW_EVENT),
        recording.event("task-clock", chain | w.REGS_USER | w.STACK_USER, config=1, **dwarf),
        recording.event(
            "branches", w.BASIC | w.BRANCH_STACK, type=w.HARDWARE, config=4, **branches
        ),
        recording.tracepoint("test:every", FIELDS),
        recording.event("cycles", w.BASIC | w.READ, type=w.HARDWARE, **counted),
        recording.event("instructions", w.BASIC | w.READ, type=w.HARDWARE, config=1, **counted),
    ]
    recording.group(events[5], 2)
    return events


def _add_sample(recording, events, number, choose):
    identity = {"cpu": choose.randrange(2), "pid": choose.choice((100, 101))}
    code = [0x400000 + 16 * choose.randrange(64) for _ in range(choose.randint(1, 5))]
    event = events[number % 6]
    chain = [w.USER_CONTEXT, *code]
    is_deferred = number % 12 == 0
    recording.sample(
        event=event,
        period=choose.randint(1, 10**6),
        callchain=[w.KERNEL_CONTEXT, w.KERNEL_START + 64, w.DEFERRED_CONTEXT, number + 1]
        if is_deferred
        else chain,
        regs={7: 0x7000, 8: code[0]},
        stack=bytes(24),
        branches=[w.Branch(at, at + 4, at % 32 == 0, at % 32 != 0, False, 9, 1) for at in code],
        raw=recording.pack("H6xi8sIHH4s", 300, -number, b"name", 4 << 16 | 28, 80, 443, b"/tm"),
        counts=[(events[5], 100 * number), (events[6], 70 * number)],
        addr=choose.getrandbits(47),
        weight=choose.getrandbits(64),
        data_src=choose.getrandbits(40),
        cgroup=7,
        **identity,
    )
    if is_deferred:
        recording.deferred_callchain(number + 1, code, **identity)
    if number % 5 == 0:
        recording.switch(out=True, preempted=number % 2, **identity)
        recording.switch(out=False, **identity)


def every_record(seed, sample_count, **options):
    """The records are in order of time, and have no round markers."""
    choose = random.Random(seed)
    recording = w.Recording(clock=(10**18, 0), **options)
    events = _events(recording)
    recording.kernel_mmap(build_id="cd" * 20)
    recording.comm("first", exec=True)
    recording.mmap(0x400000, 0x1000, "/missing/first", inode=5)
    recording.build_id("/missing/first", "ab" * 20)
    recording.mmap(0x500000, 0x1000, "/missing/second", build_id="ef" * 16)
    recording.fork(101)
    recording.namespaces([(4, 4000 + kind) for kind in range(7)])
    recording.cgroup(7, "/seven")
    recording.ksymbol(0xFFFFFFFFC0000000, 64, "bpf_prog_0123456789abcdef_test")
    for number in range(sample_count):
        _add_sample(recording, events, number, choose)
    recording.lost(3, time=1)  # Else the waits that it spoils would depend on the records' order.
    recording.lost_samples(2)
    recording.throttle()
    recording.exit(101)
    return recording
