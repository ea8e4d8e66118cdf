"""Seeds for fuzz_ordering.c, which takes any bytes."""

import random


def seeds(folder):
    for number, size in enumerate((20, 200, 1500, 1500)):
        form = bytes([number % 2, 1])
        (folder / f"steps-{number}").write_bytes(form + random.Random(number).randbytes(size))
