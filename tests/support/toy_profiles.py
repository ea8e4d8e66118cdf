"""Recordings of a made-up library, whose stacks and costs a test chooses."""

import json
import random
from collections import Counter, namedtuple
from pathlib import Path

from support.perf_writer import BASIC, CALLCHAIN, USER_CONTEXT, Recording
from support.product import perf2db
from support.programs import run

START, LINES, LINE_SIZE = 0x7F0000000000, 4, 4
EVENT_CONFIGS = {"cpu-clock": 0, "page-faults": 2, "context-switches": 3}

# `stack` is outermost first. Each frame is a name, or a name and a line from 0 to LINES - 1.
Sample = namedtuple("Sample", "stack period event tid", defaults=(1000, "cpu-clock", 100))


def split_frame(frame):
    return (frame, 0) if isinstance(frame, str) else frame


class Library:
    """Function number n has the lines 10 * (n + 1) and on of toy.c."""

    def __init__(self, path, names):
        self.path, self.names, self.count = Path(path), list(names), 0
        source = ['.file 1 "/src/toy.c"', ".text"]
        for number in range(len(self.names)):
            source += [f".type f{number}, @function", f"f{number}:"]
            for line in range(LINES):
                source += [f".loc 1 {10 * (number + 1) + line}", *["nop"] * LINE_SIZE]
            source.append(f".size f{number}, . - f{number}")
        text = "\n".join(source) + "\n"
        run("gcc", "-shared", "-nostdlib", "-x", "assembler", "-o", path, "-", input=text)
        symbols = {row.split()[2]: int(row.split()[0], 16) for row in run("nm", path).splitlines()}
        self.offsets = {name: symbols[f"f{n}"] for n, name in enumerate(self.names)}
        renames = [f"--redefine-sym=f{n}={name}" for n, name in enumerate(self.names)]
        run("objcopy", *renames, path)
        self.build_id = run("readelf", "-n", path).split("Build ID:")[1].split()[0]

    def line(self, frame):
        name, line = split_frame(frame)
        return 10 * (self.names.index(name) + 1) + line

    def address(self, frame):
        name, line = split_frame(frame)
        return START + self.offsets[name] + line * LINE_SIZE + 2

    def recording(self):
        """An empty recording, later than every other."""
        self.count += 1
        clock = (1_700_000_000 * 10**9 + self.count * 10**11, 0)
        recording = Recording(hostname=f"{self.path.name}-{self.count}", clock=clock)
        recording.time += self.count
        return recording

    def start(self, recording, threads=None):
        for tid, name in (threads or {100: "toy"}).items():
            recording.comm(name, tid=tid)
        recording.mmap(START, 1 << 24, self.path, build_id=self.build_id)

    def chain(self, stack):
        return [USER_CONTEXT, *map(self.address, reversed(stack))]

    def write(self, samples, threads=None, gap_ns=1000):
        recording = self.recording()
        events = {
            name: recording.event(name, BASIC | CALLCHAIN, config=EVENT_CONFIGS[name])
            for name in dict.fromkeys(sample.event for sample in samples)
        }
        self.start(recording, threads)
        for stack, period, event, tid in samples:
            time = recording.time + gap_ns
            recording.sample(
                callchain=self.chain(stack), period=period, event=events[event], tid=tid, time=time
            )
        return recording.write(self.path.with_name(f"{self.path.name}-{self.count}.data"))

    def store(self, target, samples, *options, **details):
        """Imports the samples as one profile, and returns its id."""
        return int(perf2db(self.write(samples, **details), *options, "-o", target).stdout)


def random_samples(seed, names, count, **fields):
    """Few names and deep stacks, so that there is much recursion."""
    chance = random.Random(seed)

    def stack():
        return [(chance.choice(names), chance.randrange(2)) for _ in range(chance.randint(1, 7))]

    return [Sample(stack(), chance.randint(1, 5000), **fields) for _ in range(count)]


def names_of(sample):
    return tuple(split_frame(frame)[0] for frame in sample.stack)


def add_up(samples, keys_of):
    """The summed period for each key; a sample counts once for each of its distinct keys."""
    sums = Counter()
    for sample in samples:
        for key in set(keys_of(sample)):
            sums[key] += sample.period
    return sums


def query(target, *arguments):
    return json.loads(perf2db("query", target, *arguments, "--format", "json").stdout)


def folded(target, *options):
    lines = perf2db("export", target, "--format", "folded", *options).stdout.splitlines()
    stacks = {tuple(line.rpartition(" ")[0].split(";")): int(line.split()[-1]) for line in lines}
    assert len(stacks) == len(lines)
    return stacks
