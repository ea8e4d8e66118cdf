"""Writes the feature sections in which simpleperf lists binaries and their symbols."""

import struct

ELF_FILE = 2


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def plain_file(path, code_address, code_offset, symbols):
    entry = path.encode() + struct.pack("<xIQI", ELF_FILE, code_address, len(symbols))
    for address, size, name in symbols:
        entry += struct.pack("<QI", address, size) + name.encode() + b"\0"
    entry += struct.pack("<Q", code_offset)
    return struct.pack("<I", len(entry)) + entry


def protobuf_file(path, code_address, code_offset, symbols):
    entry = field(1, path.encode()) + field(2, ELF_FILE) + field(3, code_address)
    for address, size, name in symbols:
        entry += field(4, field(1, address) + field(2, size) + field(3, name.encode()))
    entry += field(6, field(1, code_offset))
    return struct.pack("<I", len(entry)) + entry


# By the number of the feature.
FORMS = {128: plain_file, 132: protobuf_file}
