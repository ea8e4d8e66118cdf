"""Writes what `perf record -e intel_pt//` would, from the steps of real programs.

    trace = PtRecording()
    trace.start(run)
    trace.switch_in(cpu=1)
    trace.run(run.steps)
    trace.exit()
    path = trace.write(tmp_path / "perf.data")

An instruction takes two ticks of the time stamp counter, which is a nanosecond.
"""

from collections import defaultdict

from support import perf_writer as w
from support import pt_packets as p
from support import stepping as s

PMU_TYPE = 8
CONFIG_BITS = {"cyc": 1 << 1, "mtc": 1 << 9, "tsc": 1 << 10}
CONFIG = 1 | 1 << 4 | 1 << 12 | 1 << 13  # with power events, ptwrite and branches
FIRST_TICK = (3 << 56) + 10**9  # a trace has only the low 56 bits
TIME_SHIFT, TIME_MULT, TIME_ZERO = 10, 512, -(3 << 55)
TICKS_IN_KERNEL = 2000
AUX_TRUNCATED = 1


def nanoseconds(tick):
    return (tick * TIME_MULT >> TIME_SHIFT) + TIME_ZERO


def add_aux_data(recording, data, offset, reference, index, tid, cpu):
    """Adds an AUXTRACE record, whose data follows it."""
    body = recording.words(len(w.padded(data)), offset, reference)
    body += recording.pack("Iii4x", index, tid, cpu)
    recording.records.append(recording.encode(71, body) + w.padded(bytes(data)))


class PtRecording:
    """`buffers` is "cpu", "thread" (--per-thread, whose records have no times) or "timed thread".
    `is_cpu_wide` gives the context switches that root gets. `only` is an address filter's range."""

    def __init__(
        self,
        buffers="cpu",
        timing=("tsc", "mtc"),
        kernel=None,
        is_cpu_wide=False,
        is_snapshot=False,
        only=None,
    ):
        self.recording = w.Recording()
        self.is_by_cpu, self.is_cpu_wide, self.is_snapshot = (
            buffers == "cpu",
            is_cpu_wide,
            is_snapshot,
        )
        self.kernel = kernel
        self.traced = only or range(1, 2**64 if kernel else 2**63)
        self.writers = defaultdict(lambda: p.PacketWriter(timing))
        self.saved = defaultdict(int)  # how much of each buffer is in the file
        self.tick = FIRST_TICK
        self.psb_distance = 2048
        self.pid = self.tid = 100
        self.cpu = 0
        self.next_address = 0  # 0 while nothing is traced
        self.times = defaultdict(list)  # by tid: when each of its steps was done, in nanoseconds
        self._describe(buffers, timing, only)

    def _describe(self, buffers, timing, only):
        recording = self.recording
        fields = w.IP | w.TID | w.IDENTIFIER | (w.CPU if self.is_by_cpu else 0)
        fields |= 0 if buffers == "thread" else w.TIME
        config = CONFIG | sum(CONFIG_BITS[name] for name in timing)
        config |= p.MTC_PERIOD << 14 if "mtc" in timing else 0
        flags = {"period": 1, "exclude_kernel": not self.kernel, "exclude_hv": True}
        name = "intel_pt//" if self.kernel else "intel_pt//u"
        recording.event(name, fields, type=PMU_TYPE, config=config, **flags)
        recording.event("dummy:u", fields, config=9, context_switch=self.is_by_cpu, **flags)
        clock = (TIME_SHIFT, TIME_MULT, TIME_ZERO)
        switches = (3 if self.is_cpu_wide else 2) if self.is_by_cpu else 0
        text = b"filter 0x%x/0x%x" % (only.start, len(only)) if only else b""
        info = recording.words(1, PMU_TYPE, *clock, 1, CONFIG_BITS["tsc"], 1 << 11, switches)
        info += recording.words(self.is_snapshot, self.is_by_cpu, CONFIG_BITS["mtc"], 15 << 14)
        info += recording.words(2 * p.TICKS_A_CRYSTAL_CLOCK, 2, CONFIG_BITS["cyc"], p.BUS_RATIO)
        recording.add(79, recording.words(*clock))
        recording.add(70, info + recording.words(len(text)) + (w.terminated(text) if text else b""))
        if self.kernel:
            recording.kernel_mmap(size=self.kernel.size)

    @property
    def writer(self):
        return self.writers[self.cpu if self.is_by_cpu else self.tid]

    def now(self):
        """Who and when, for a record of the kernel's."""
        self.tick += 20
        return {"pid": self.pid, "tid": self.tid, "cpu": self.cpu, "time": nanoseconds(self.tick)}

    def start(self, run, pid=100, mappings=None):
        """Executes a program."""
        self.pid = self.tid = pid
        self.recording.comm(run.name, exec=True, **self.now())
        for mapping in run.mappings if mappings is None else mappings:
            self.map(*mapping)

    def map(self, start, size, path, offset, build_id):
        self.recording.mmap(start, size, path, offset, build_id=build_id, **self.now())

    def clone(self, tid):
        self.recording.fork(parent=self.pid, **{**self.now(), "tid": tid})

    def note_switch(self, is_out, other=(0, 0)):
        if self.is_by_cpu:
            self.recording.switch(is_out, other=other if self.is_cpu_wide else None, **self.now())

    def switch_in(self, cpu=0, pid=None, tid=None):
        """Puts a thread on a processor, which starts to trace."""
        self.cpu, task = cpu, (pid or self.pid, tid or pid or self.tid)
        if self.is_cpu_wide:
            self.pid = self.tid = 0
            self.note_switch(True, task)
        self.pid, self.tid = task
        if not self.writer.data:
            self.recording.side_band(12, b"", about_task=True, **self.now())
        self.writer.synchronize(0, self.tick)
        self.note_switch(False)
        self.tick += TICKS_IN_KERNEL

    def interrupt(self):
        """Stops tracing between two instructions."""
        if self.next_address:
            self.writer.pass_time(self.tick)
            self.writer.ip(p.FUP, self.next_address, self.tick)
            self.writer.ip(p.TIP_PGD, 0, self.tick)
        self.next_address = 0
        self.tick += TICKS_IN_KERNEL

    def switch_out(self):
        self.interrupt()
        self.note_switch(True)

    def exit(self):
        self.interrupt()
        self.recording.exit(**self.now())

    def _enable(self, address):
        writer = self.writer
        writer.pass_time(self.tick)
        if not writer.has_mtc:
            writer.stamp(self.tick)
        writer.ip(p.TIP_PGE, address, self.tick)

    def _branch(self, writer, step):
        kind, target, tick = step.kind, step.target, self.tick
        if kind in s.ASYNCHRONOUS:
            writer.ip(p.FUP, step.address, tick)
        if kind in (s.CALL, s.INDIRECT_CALL) and target != step.value:
            writer.call(step.value)
        is_far = kind in (s.SYSCALL, s.FAR_RETURN, *s.ASYNCHRONOUS)
        if target not in self.traced or (is_far and not self.kernel):
            writer.ip(p.TIP_PGD, 0 if is_far else target, tick)
            self.next_address = 0
            self.tick += TICKS_IN_KERNEL if is_far else 0
        elif kind == s.CONDITIONAL:
            writer.bit(target != step.value, tick)
        elif kind == s.RETURN:
            writer.ret(target, tick)
        elif kind == s.PTWRITE:
            writer.ptwrite(step.value)
        elif kind not in (s.JUMP, s.CALL):
            writer.ip(p.TIP, target, tick)

    def run(self, steps):
        """The present thread takes these steps."""
        writer, times = self.writer, self.times[self.tid]
        for step in steps:
            is_instruction = step.kind not in s.ASYNCHRONOUS
            if not self.next_address and is_instruction and step.address in self.traced:
                self._enable(step.address)
                self.next_address = step.address
            self.tick += 2 * is_instruction
            times.append(nanoseconds(self.tick))
            if not self.next_address:
                continue
            self.next_address = step.target
            if step.kind != s.PLAIN:
                writer.pass_time(self.tick)
                self._branch(writer, step)
                if self.next_address and len(writer.data) - writer.psb_offset > self.psb_distance:
                    writer.synchronize(self.next_address, self.tick)

    def skip(self, steps):
        """The present thread takes these steps, and no packet tells."""
        for step in steps:
            self.tick += 2 * (step.kind not in s.ASYNCHRONOUS)
            self.times[self.tid].append(nanoseconds(self.tick))
        self.next_address = steps[-1].target

    def overflow(self, steps):
        """The processor drops the packets of these steps."""
        self.skip(steps)
        self.writer.overflow(self.next_address, self.tick)

    def fill_buffer(self):
        """The kernel stops tracing for lack of room. After `skip`, `resume` goes on."""
        self.writer.flush()
        body = self.recording.words(0, len(self.writer.data), AUX_TRUNCATED)
        self.recording.side_band(11, body, **self.now())

    def resume(self):
        self.writer.synchronize(self.next_address, self.tick)

    def _save(self, key, data, offset):
        tid, cpu = (-1, key) if self.is_by_cpu else (key, -1)
        index = key if self.is_by_cpu else list(self.writers).index(key)
        add_aux_data(self.recording, data, offset, self.tick, index, tid, cpu)

    def save(self, piece_size=3000):
        """perf copies what is new in each buffer to the file."""
        for key, writer in self.writers.items():
            writer.flush()
            for offset in range(self.saved[key], len(writer.data), piece_size):
                self._save(key, writer.data[offset : offset + piece_size], offset)
            self.saved[key] = len(writer.data)

    def snapshot(self, size):
        """perf copies the last `size` bytes of each buffer to the file."""
        for key, writer in self.writers.items():
            writer.flush()
            self._save(key, writer.data[-size:], len(writer.data) % size)

    def write(self, path, **form):
        """With a kernel, it makes the folder of `perf record --kcore`."""
        if not self.is_snapshot:
            self.save()
        if not self.kernel:
            return self.recording.write(path, **form)
        self.kernel.write_kcore_dir(path / "kcore_dir")
        self.recording.write(path / "data", **form)
        return path
