"""A library of known lines, and recordings of it whose stacks a test chooses."""

import json
import os
import re
import shutil
import time
from pathlib import Path

from support.perf_writer import BASIC, CALLCHAIN, USER_CONTEXT, Recording
from support.product import perf2db
from support.programs import PROGRAMS, run

START = 0x7F0000000000
TEXT = (PROGRAMS / "annotated.c").read_text()


def line_of(comment):
    (number,) = [n for n, text in enumerate(TEXT.splitlines(), 1) if text.endswith(f"// {comment}")]
    return number


def annotate(source, *options, **run_options):
    done = perf2db("annotate", source, *options, "--format", "json", **run_options)
    return json.loads(done.stdout)


def make_old(*paths):
    for path in paths:
        os.utime(path, (1e9, 1e9))


class Annotated:
    """FOLDER/annotated.c and FOLDER/lib.so, which is built from it."""

    def __init__(self, folder, *flags, compiler="gcc", text=TEXT.encode()):
        self.folder, self.count = Path(folder), 0
        self.folder.mkdir(parents=True, exist_ok=True)
        self.source, self.path = self.folder / "annotated.c", self.folder / "lib.so"
        self.source.write_bytes(text)
        flags = [
            "-O2",
            "-g",
            "-shared",
            "-fPIC",
            "-fno-optimize-sibling-calls",
            "-Wl,--build-id",
            *flags,
        ]
        flags += ["-fno-inline-functions"]
        run(compiler, *flags, self.source, "-o", self.path)
        rows = [row.split() for row in run("llvm-nm", "--defined-only", self.path).splitlines()]
        self.labels = {name: int(address, 16) for address, _, name in rows}
        self.build_id = run("readelf", "-n", self.path).split("Build ID:")[1].split()[0]
        listing = run("llvm-objdump", "-d", self.path)
        call = re.search(r"(\w+):.*call.*<outer[.a-z]*>\n\s*(\w+):", listing)
        if call:
            self.labels |= {"call": int(call[1], 16), "return": int(call[2], 16)}
        segments = re.findall(r"LOAD +(\w+) (\w+) .*R E", run("readelf", "-lW", self.path))
        self.bias = int(segments[0][1], 16) - int(segments[0][0], 16)

    def record(self, stacks=(("in_outer",),), path=None, **header):
        """Each stack is labels, innermost first. Sample n has the period 10 ** n."""
        self.count += 1
        recording = Recording(**{"hostname": f"far-away-{self.count}", **header})
        recording.event("cpu-clock", BASIC | CALLCHAIN)
        recording.mmap(START, 1 << 20, path or self.path, build_id=self.build_id)
        for number, stack in enumerate(stacks):
            chain = [START + self.labels[label] - self.bias for label in stack]
            recording.sample(callchain=[USER_CONTEXT, *chain], period=10**number)
        return recording.write(self.folder / f"{self.count}.data")

    def edit(self, text, path=None):
        path = path or self.source
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        os.utime(path, (time.time() + 5,) * 2)

    def move_source(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.source, path)
        return path
