"""Copies a recording without what it says of the kernel and the hardware.

Usage: scrub.py INPUT OUTPUT
"""

import struct
import sys
from pathlib import Path

MMAP, MMAP2 = 1, 10
CPU_MODE_MASK, USER_MODE = 7, 2
BUILD_ID = 2
# Build ids, host name, perf's version, architecture, event names, clock and wall-clock time.
KEPT_FEATURES = {BUILD_ID, 3, 5, 6, 12, 23, 29}


def without_kernel(records: bytes, kinds: set[int]) -> bytes:
    kept = bytearray()
    offset = 0
    while offset < len(records):
        kind, misc, size = struct.unpack_from("<IHH", records, offset)
        if kind not in kinds or misc & CPU_MODE_MASK == USER_MODE:
            kept += records[offset : offset + size]
        offset += size
    return bytes(kept)


def scrub(original: bytes) -> bytes:
    data_offset, data_size = struct.unpack_from("<QQ", original, 40)
    data_end = data_offset + data_size
    bitmap = int.from_bytes(original[72:104], "little")
    features = {}
    for index, bit in enumerate(bit for bit in range(256) if bitmap >> bit & 1):
        offset, size = struct.unpack_from("<QQ", original, data_end + 16 * index)
        if bit in KEPT_FEATURES:
            features[bit] = original[offset : offset + size]
    features[BUILD_ID] = without_kernel(features[BUILD_ID], {0})

    copy = bytearray(original[:data_offset])
    copy += without_kernel(original[data_offset:data_end], {MMAP, MMAP2})
    struct.pack_into("<Q", copy, 48, len(copy) - data_offset)
    copy[72:104] = sum(1 << bit for bit in features).to_bytes(32, "little")
    offset = len(copy) + 16 * len(features)
    for section in features.values():
        copy += struct.pack("<QQ", offset, len(section))
        offset += len(section)
    return bytes(copy) + b"".join(features.values())


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(scrub(Path(sys.argv[1]).read_bytes()))
