"""Reads Parquet, from its specification and Thrift's: just the parts that perf2db writes.

`make check-parquet` shows that real engines read the same rows.
"""

import ctypes
import io
import struct
import zlib
from pathlib import Path

BOOLEAN, INT64, BYTE_ARRAY = 0, 2, 6
PLAIN, DELTA_BINARY_PACKED, ZSTD = 0, 5, 6


def varint(stream):
    value = shift = 0
    while True:
        (byte,) = stream.read(1)
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value


def zigzag(stream):
    value = varint(stream)
    return (value >> 1) ^ -(value & 1)


def thrift(stream, kind=12):
    """A struct is a dict by field id."""
    if kind in (5, 6):
        return zigzag(stream)
    if kind == 8:
        return stream.read(varint(stream))
    if kind == 9:
        count, kind = divmod(stream.read(1)[0], 16)
        return [thrift(stream, kind) for _ in range(varint(stream) if count == 15 else count)]
    assert kind == 12
    fields, field = {}, 0
    while head := stream.read(1)[0]:
        field = field + (head >> 4) if head >> 4 else zigzag(stream)
        fields[field] = thrift(stream, head & 15)
    return fields


def unpack(stream, count, width):
    bits = int.from_bytes(stream.read((count * width + 7) // 8), "little")
    return [bits >> (index * width) & ((1 << width) - 1) for index in range(count)]


def sized(stream):
    return stream.read(struct.unpack("<I", stream.read(4))[0])


def levels(page, count):
    runs, values = io.BytesIO(sized(page)), []
    while len(values) < count:
        length, is_packed = divmod(varint(runs), 2)
        values += unpack(runs, length * 8, 1) if is_packed else [runs.read(1)[0]] * length
    return values[:count]


def deltas(page):
    block_size, miniblocks, count, *values = varint(page), varint(page), varint(page), zigzag(page)
    while len(values) < count:
        least = zigzag(page)
        for width in page.read(miniblocks):
            for delta in unpack(page, block_size // miniblocks, width):
                values.append((values[-1] + least + delta + 2**63) % 2**64 - 2**63)
    return values[:count]


def plain(page, kind, count):
    if kind == BYTE_ARRAY:
        return [sized(page).decode() for _ in range(count)]
    if kind == BOOLEAN:
        return unpack(page, count, 1)
    return list(struct.unpack(f"<{count}q", page.read(8 * count)))


def decompress(packed, size):
    out, sizes = ctypes.create_string_buffer(size), map(ctypes.c_size_t, (size, len(packed)))
    assert ctypes.CDLL("libzstd.so.1").ZSTD_decompress(out, next(sizes), packed, *sizes) == size
    return io.BytesIO(out.raw)


def check_statistics(statistics, kind, present, null_count):
    assert statistics[3] == null_count
    if kind == BYTE_ARRAY and 5 in statistics:
        assert (statistics[6].decode(), statistics[5].decode()) == (min(present), max(present))
    elif kind != BYTE_ARRAY and present:
        bounds = [plain(io.BytesIO(statistics[field]), kind, 1)[0] for field in (6, 5)]
        assert bounds == [min(present), max(present)]


def column(file, chunk):
    kind, is_list = chunk[1], len(chunk[3]) > 1
    file.seek(chunk[9])
    header = thrift(file)
    packed, count = file.read(header[3]), header[5][1]
    assert (chunk[4], chunk[5], chunk[7]) == (ZSTD, count, file.tell() - chunk[9])
    assert zlib.crc32(packed) == header[4] % 2**32
    page = decompress(packed, header[2])
    repeats = levels(page, count) if is_list else None
    defined = levels(page, count)
    is_plain = {PLAIN: True, DELTA_BINARY_PACKED: False}[header[5][2]]
    present = plain(page, kind, sum(defined)) if is_plain else deltas(page)
    assert len(present) == sum(defined) and not page.read()
    check_statistics(chunk[12], kind, present, count - len(present))
    values = iter(present)
    if not is_list:
        return [next(values) if level else None for level in defined]
    starts = [index for index, level in enumerate(repeats) if not level]
    return [present[start:end] for start, end in zip(starts, [*starts[1:], count])]


def footer(data):
    assert data[:4] == data[-4:] == b"PAR1"
    return thrift(io.BytesIO(data[-8 - struct.unpack("<I", data[-8:-4])[0] : -8]))


def read_file(path):
    data, rows = Path(path).read_bytes(), []
    metadata = footer(data)
    for group in metadata[4]:
        columns = {
            chunk[3][3][0].decode(): column(io.BytesIO(data), chunk[3]) for chunk in group[1]
        }
        assert {len(values) for values in columns.values()} == {group[3]}
        rows += [dict(zip(columns, values)) for values in zip(*columns.values())]
    assert len(rows) == metadata[3]
    return rows


def read_table(folder, table):
    """Reads every file that an engine would find, as dicts."""
    return [row for path in sorted(Path(folder, table).glob("*/*")) for row in read_file(path)]
