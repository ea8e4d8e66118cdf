"""Writes jitdump files, as a JIT runtime does."""

import struct
from pathlib import Path


class JitDump:
    def __init__(self, pid=100, big_endian=False, v8=False, created=0, counts_cycles=False):
        self.order = ">" if big_endian else "<"
        self.pid, self.load_count = pid, 0
        padding = 0xDEADBEEF if v8 else 0
        self.data = self.pack("6I2Q", 0x4A695444, 1, 40, 62, padding, pid, created, counts_cycles)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def add(self, kind, time, body):
        self.data += self.pack("IIQ", kind, 16 + len(body), time) + body

    def load(self, time, address, size, name):
        """Returns the code's index, for `move`."""
        self.load_count += 1
        head = self.pack("II4Q", self.pid, self.pid, address, address, size, self.load_count)
        self.add(0, time, head + name.encode() + b"\0" + b"\xcc" * size)
        return self.load_count

    def move(self, time, index, old, new, size):
        self.add(1, time, self.pack("II5Q", self.pid, self.pid, new, old, new, size, index))

    def lines(self, time, address, entries):
        """`entries` lists (offset in the code, line, the file's name as bytes).

        A line may be a pair, with a column.
        """
        body = self.pack("QQ", address, len(entries))
        for offset, line, file in entries:
            position = line if isinstance(line, tuple) else (line, 0)
            body += self.pack("QII", address + offset, *position) + file + b"\0"
        self.add(2, time, body + bytes(-len(body) % 8))

    def write(self, folder):
        path = Path(folder) / f"jit-{self.pid}.dump"
        path.write_bytes(self.data)
        return path
