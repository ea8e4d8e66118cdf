"""Dumps with lines, a move and a replacement, in both byte orders and in V8's manner."""

from support.jit_dump import JitDump


def seeds(folder):
    for number, (big_endian, v8) in enumerate([(False, False), (True, False), (False, True)]):
        dump = JitDump(big_endian=big_endian, v8=v8, created=1_700_000_000_000_000)
        bias, file = (0x40, b"\x01\0\x7f\0\0") if v8 else (0, b"/a.js")
        dump.lines(10, 0x1000, [(bias, 1, file), (bias + 8, 2, file if v8 else b"\xff")])
        index = dump.load(10, 0x1000, 16, "JS:*first /a.js:1:1")
        dump.move(20, index, 0x1000, 0x2000, 16)
        dump.load(30, 0x2004, 4, "second")
        (folder / str(number)).write_bytes(dump.data)
