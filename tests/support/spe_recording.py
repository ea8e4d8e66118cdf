"""Writes what `perf record -e arm_spe//` would, after the Arm Architecture Reference Manual."""

import struct
from dataclasses import dataclass

from support import perf_writer as w
from support.pt_recording import AUX_TRUNCATED, add_aux_data

PMU_TYPE, PERIOD = 8, 1024
NEOVERSE_N1, ANOTHER_DESIGN = 0x413FD0C1, 0x481FD010
TIME_MULT, TIME_ZERO = 40, 5000  # a counter of 25 MHz
# fmt: off
(RETIRED, L1_ACCESS, L1_MISS, TLB_ACCESS, TLB_MISS, NOT_TAKEN, MISPREDICTED, LLC_ACCESS, LLC_MISS,
 REMOTE) = (1 << bit for bit in range(1, 11))
# fmt: on
OPERATIONS = {"other": b"\x48\0", "load": b"\x49\0", "store": b"\x49\1", "atomic": b"\x49\7"}
OPERATIONS |= {"branch": b"\x4a\0", "conditional": b"\x4a\1", "indirect": b"\x4a\2"}


def instruction_address(address):
    """With the exception level, and the bit for the non-secure state."""
    return struct.pack("<Q", address % 2**56 | (address >> 63) << 62 | 1 << 63)


@dataclass
class Operation:
    pc: int
    kind: str = "load"
    events: int = RETIRED
    latency: int = 10
    issue_latency: int = None
    translation_latency: int = None
    address: int = None
    physical_address: int = None
    source: int = None
    target: int = None
    context: int = None

    def encode(self, timestamp):
        data = b"\xb0" + instruction_address(self.pc) + OPERATIONS[self.kind]
        for header, layout, value in (
            (0x64, "I", self.context),
            (0x52, "H", self.events),
            (0x99, "H", self.issue_latency),
            (0x98, "H", self.latency),
            (0xB2, "Q", self.address),
            (0x9A, "H", self.translation_latency),
            (0xB3, "Q", self.physical_address and self.physical_address | 1 << 63),
            (0x53, "H", self.source),
        ):
            data += b"" if value is None else struct.pack("<B" + layout, header, value)
        data += b"" if self.target is None else b"\xb1" + instruction_address(self.target)
        return data + b"\0\0" + (b"\x71" + struct.pack("<Q", timestamp) if timestamp else b"\1")


class SpeRecording:
    """With `is_by_thread` it has one buffer and no times. `has_new_settings` is as in perf 6.13."""

    def __init__(self, midr=NEOVERSE_N1, is_by_thread=False, has_new_settings=False):
        recording = self.recording = w.Recording(arch="aarch64")
        self.is_by_thread, self.count, self.buffers = is_by_thread, 100000, {}
        fields = w.IP | w.TID | w.IDENTIFIER | (0 if is_by_thread else w.TIME | w.CPU)
        recording.event(
            "arm_spe_0//", fields, type=PMU_TYPE, config=not is_by_thread, period=PERIOD
        )
        recording.event("dummy:u", fields, config=9, context_switch=not is_by_thread)
        recording.features[9] = recording.string(f"{0 if has_new_settings else midr:#018x}")
        settings = [PMU_TYPE, not is_by_thread]
        if has_new_settings:
            each_cpu = [[0x1010101010101010, cpu, 3, midr, PMU_TYPE, 256] for cpu in range(4)]
            settings = sum(each_cpu, [2, 4, PMU_TYPE, len(each_cpu)])
        recording.add(79, recording.words(0, TIME_MULT, TIME_ZERO))
        recording.add(70, recording.words(4, *settings))

    def now(self):
        self.count += 1
        return self.count * TIME_MULT + TIME_ZERO

    def switch(self, cpu, pid, tid=None):
        task = {"cpu": cpu, "time": self.now()}
        self.recording.switch(True, other=(pid, tid or pid), pid=0, **task)
        self.recording.switch(False, other=(0, 0), pid=pid, tid=tid, **task)

    def add(self, operation, cpu=0):
        """Gives the operation's time."""
        time = self.now()
        self.buffers.setdefault(cpu, bytearray()).extend(
            operation.encode(0 if self.is_by_thread else self.count)
        )
        return time

    def report(self, flags=AUX_TRUNCATED, cpu=0):
        """The kernel's word that the buffer is full, or whatever else the flags say."""
        body = self.recording.words(0, len(self.buffers[cpu]), flags)
        self.recording.side_band(11, body, cpu=cpu, time=self.now())

    def write(self, path, **form):
        for cpu, data in self.buffers.items():
            owner = (100, -1) if self.is_by_thread else (-1, cpu)
            add_aux_data(self.recording, data, 0, self.count, cpu, *owner)
        self.recording.exit(time=self.now())
        return self.recording.write(path, **form)
