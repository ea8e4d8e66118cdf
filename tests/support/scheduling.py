"""Writes recordings of scheduler and system call tracepoints. Times are in microseconds."""

from support import perf_writer as w

RUNNABLE, SLEEPING, UNINTERRUPTIBLE, DEAD = 0x100, 1, 2, 0x10
HARD_INTERRUPT, SOFT_INTERRUPT = 0x08, 0x10
START_NS = 10**9

# After the kernel's files in /sys/kernel/tracing/events, less the fields that nothing reads.
TASK = [("pid_t pid", 8, 4, 1)]
FORMATS = {
    "sched:sched_switch": ("qi", [("long prev_state", 8, 8, 1), ("pid_t next_pid", 16, 4, 1)]),
    "sched:sched_waking": ("i", TASK),
    "sched:sched_wakeup": ("i", TASK),
    "sched:sched_wakeup_new": ("i", TASK),
    "sched:sched_stat_runtime": ("i16s", [*TASK, ("char comm[16]", 12, 16, 0)]),
    "raw_syscalls:sys_enter": ("q", [("long id", 8, 8, 1)]),
    "raw_syscalls:sys_exit": ("qq", [("long id", 8, 8, 1), ("long ret", 16, 8, 1)]),
}
USUAL = [name for name in FORMATS if name != "sched:sched_wakeup"]


def ns(microseconds):
    return START_NS + round(microseconds * 1000)


class Scheduler:
    """Adds the tracepoints `names` to a recording. `chain` turns a stack into a callchain.

    The root pid namespace knows each task by its tid plus `root_offset`.
    """

    def __init__(self, recording, chain=list, names=USUAL, root_offset=0):
        self.recording, self.chain, self.root_offset = recording, chain, root_offset
        self.events = {}
        for name in names:
            config = 300 + len(recording.formats)
            event = recording.tracepoint(name, FORMATS[name][1], w.BASIC | w.CALLCHAIN | w.RAW)
            self.events[name] = event, config

    def root(self, tid):
        return tid and tid + self.root_offset

    def hit(self, name, at, tid, *values, stack=(), flags=0, pid=100, period=1, **identity):
        event, config = self.events[name]
        raw = self.recording.pack("HBxi" + FORMATS[name][0], config, flags, self.root(tid), *values)
        identity |= {"pid": tid and pid, "tid": tid, "time": ns(at), "event": event}
        self.recording.sample(callchain=self.chain(stack), raw=raw, period=period, **identity)

    def switch(self, at, tid, next_tid, state=SLEEPING, **options):
        self.hit("sched:sched_switch", at, tid, state, self.root(next_tid), **options)

    def wake(self, at, tid, sleeper, name="sched:sched_waking", **options):
        self.hit(name, at, tid, self.root(sleeper), **options)

    def enter(self, at, tid, number, **options):
        self.hit("raw_syscalls:sys_enter", at, tid, number, **options)

    def exit(self, at, tid, number, result=0, **options):
        self.hit("raw_syscalls:sys_exit", at, tid, number, result, **options)

    def call(self, at, tid, number, result=0, duration=1, **options):
        self.enter(at, tid, number, **options)
        self.exit(at + duration, tid, number, result, **options)
