"""A small database of format version 1, which every later release must open whole.

`make format-fixture` writes it anew. Once that version is released, never do so.
"""

import lzma
import tempfile
from pathlib import Path

from support.product import ROOT, Database, perf2db
from support.varied import varied, varied_library

FIXTURE = ROOT / "tests/fixtures/format-1.db.xz"
SEEDS = (1, 2)
LABEL = ("release", "1.0")


def unpack(path):
    path.write_bytes(lzma.decompress(FIXTURE.read_bytes()))
    return Database(path)


def write_fixture(folder):
    library = varied_library(folder)
    inputs = [varied(seed, library).write(folder / f"{seed}.data") for seed in SEEDS]
    perf2db(*inputs, "--label", "=".join(LABEL), "-o", folder / "perf.db")
    FIXTURE.write_bytes(lzma.compress((folder / "perf.db").read_bytes()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        write_fixture(Path(scratch))
