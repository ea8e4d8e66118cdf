"""Records each workload once, with the real perf, into a folder of its own."""

import json
import mmap
import os
import re
import shutil
import struct
import sys
import zipfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable

from tools import ROOT, Command, run

PROGRAMS = ROOT / "bench/programs"
JDK_SOURCES = "/usr/lib/jvm/openjdk-17/lib/src.zip"
SMALL_FILE_COUNT, SHORT_FILE_COUNT = 200, 60
PIPE_ROUNDS = 200_000  # of five events each
FINISHED_ROUND, FINISHED_INIT = 68, 82
# perf's default buffers overflow on the fastest streams, but only root may lock larger ones.
LARGE_BUFFERS = "-m 8M" if os.geteuid() == 0 else ""
# The kernel follows only 127 frame pointers, so 1,000 frames need a copy of the stack.
DEEP = "--call-graph dwarf,20480"
WAITS = "-e sched:sched_switch,sched:sched_waking --switch-events"


@dataclass
class Recording:
    name: str
    folder: Path
    paths: list[Path]
    samples: int  # As perf counts them, over all paths.

    @property
    def path(self) -> Path:
        return self.paths[0]


def record(folder: Path, options: str, command: Command, name: str = "perf.data") -> None:
    perf = ["perf", "record", "-q", "--no-bpf-event", *options.split(), "-o", name]
    run(*perf, "--", *command, cwd=folder)


def clock(samples: int, cpu_seconds: float) -> str:
    """The options that take about so many samples in so much processor time."""
    return f"-e cpu-clock -c {round(cpu_seconds * 1e9 / samples)}"


def record_about(folder: Path, samples: int, command: Command) -> None:
    """Records a job of fixed size, at the rate that gives about so many samples."""
    seconds = 20.0
    for _ in range(3):
        (folder / "perf.data").unlink(missing_ok=True)
        record(folder, f"{clock(samples, seconds)} -g", command)
        share = count_samples(folder / "perf.data") / samples
        if abs(share - 1) < 0.1:
            break
        seconds *= share


def compiled(folder: Path, source: str, *compiler: str) -> Path:
    """Builds a program once for all workloads, since their recordings name its build id."""
    program = folder.parent / "programs" / Path(source).stem
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        run(*compiler, PROGRAMS / source, "-o", program)
    return program


def containers(folder: Path) -> Path:
    flags = "-std=c++17 -O2 -g -fno-omit-frame-pointer -pthread"
    return compiled(folder, "containers.cpp", "g++", *flags.split())


def record_cpp(folder: Path, samples: int, rate: int = 40_000, options: str = "") -> None:
    record(folder, f"{clock(rate, 1)} -g {options}", [containers(folder), samples / rate])


def record_small_files(folder: Path) -> None:
    for number in range(SMALL_FILE_COUNT):
        record(folder, f"{clock(4000, 1)} -g", [containers(folder), 0.025], f"perf.data.{number}")


def record_python(folder: Path, samples: int, rate: int = 8000) -> None:
    command: Command = ["/usr/bin/python3.11", PROGRAMS / "library_mix.py", samples / rate]
    record(folder, f"{clock(rate, 1)} --call-graph dwarf,16384 {LARGE_BUFFERS}", command)


def record_short_python(folder: Path) -> None:
    """One run, which perf splits into files of about 1,000 samples, as it does on a fleet."""
    options = f"{clock(4000, 1)} --call-graph dwarf,16384 -k mono -m 2M --switch-output=15M"
    record(folder, options, ["/usr/bin/python3.11", PROGRAMS / "library_mix.py", 16.5])
    for path in sorted(folder.glob("perf.data.*"))[SHORT_FILE_COUNT:]:
        path.unlink()


def record_gcc(folder: Path) -> None:
    loop = 'for i in $(seq 600); do gcc -O2 "$0" -o compiled; done'
    record_about(folder, 196_000, ["sh", "-ec", loop, PROGRAMS / "compiled.c"])


def record_javac(folder: Path, options: tuple[str, ...] = ()) -> None:
    with zipfile.ZipFile(JDK_SOURCES) as archive:
        names = [name for name in archive.namelist() if name.startswith("java.base/java/util/")]
        archive.extractall(folder, names)
    command = ["javac", "-J-XX:+PreserveFramePointer", *options, "-nowarn", "-d", "classes"]
    command += ["--patch-module", "java.base=java.base"]
    command += [name for name in names if name.endswith(".java")]
    record_about(folder, 148_000, command)


def record_java_start(folder: Path) -> None:
    """A JVM that only starts, and so runs little of the code that compiling does."""
    record(folder, f"{clock(4000, 1)} -g", ["java", "-XX:+PreserveFramePointer", "-version"])


def record_named_javac(folder: Path) -> None:
    """Keeps a copy of the perf map, which names the Java methods and the interpreter."""
    record_javac(folder, ("-J-XX:+UnlockDiagnosticVMOptions", "-J-XX:+DumpPerfMapAtExit"))
    pids = run("perf", "script", "-G", "-F", "pid", "--comms", "javac", "-i", folder / "perf.data")
    shutil.copy2(f"/tmp/perf-{pids.split()[-1]}.map", folder)


def record_rust(folder: Path) -> None:
    program = compiled(folder, "words.rs", "rustc", "-O", "-g", "-Cforce-frame-pointers=yes")
    record_about(folder, 200_000, [program, 1000])


def record_node(folder: Path) -> None:
    command: Command = ["node", "--perf-prof", PROGRAMS / "orders.js", 5]
    record(folder, f"{clock(100_000, 5)} -g -k mono", command)


def record_tracepoints(folder: Path) -> None:
    command = "dd if=/dev/zero of=/dev/null bs=512 count=250000".split()
    record(folder, f"-e raw_syscalls:sys_enter,raw_syscalls:sys_exit {LARGE_BUFFERS}", command)


def record_faults(folder: Path) -> None:
    touch = "for _ in range(40): b'x' * 100_000_000"
    record(folder, f"-e page-faults -c 1 -d {LARGE_BUFFERS}", ["python3", "-c", touch])


def record_scheduler(folder: Path) -> None:
    command = f"taskset -c 0 perf bench sched pipe -l {PIPE_ROUNDS}".split()
    options = f"-q --no-bpf-event {LARGE_BUFFERS} -o perf.data".split()
    run("perf", "sched", "record", *options, "--", *command, cwd=folder)


def record_stress(folder: Path, kind: str, count: int) -> None:
    program = compiled(folder, "stress.c", "gcc", "-O2", "-g", "-fno-omit-frame-pointer")
    record(folder, f"{clock(20_000, 1)} -g", [program, kind, count])


def record_shape(folder: Path, options: str, arguments: str) -> None:
    program = compiled(folder, "shapes.c", "gcc", "-O1", "-g", "-fno-omit-frame-pointer")
    record(folder, f"{options} {LARGE_BUFFERS}", ["taskset", "-c", 0, program, *arguments.split()])


def copy_without_rounds(folder: Path, original: str) -> None:
    """Turns each FINISHED_ROUND into a record of the same size that says nothing of order."""
    shutil.copy(recording(folder.parent, original).path, folder / "perf.data")
    with open(folder / "perf.data", "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        offset, length = struct.unpack_from("QQ", data, 40)
        end = offset + length
        while offset < end:
            kind, _, size = struct.unpack_from("IHH", data, offset)
            if kind == FINISHED_ROUND:
                struct.pack_into("I", data, offset, FINISHED_INIT)
            offset += size


RECORDERS: dict[str, Callable[[Path], None]] = {
    "cpp": partial(record_cpp, samples=858_000),
    "python": partial(record_python, samples=40_000),
    "python-start": partial(record_python, samples=800),
    "gcc": record_gcc,
    "javac": record_javac,
    "java-start": record_java_start,
    "named-javac": record_named_javac,
    "hundred": partial(record_cpp, samples=100, rate=4000),
    "rust": record_rust,
    "node": record_node,
    "tracepoints": record_tracepoints,
    "compressed": partial(record_cpp, samples=858_000, options="-z"),
    "small-files": record_small_files,
    "short-python": record_short_python,
    "faults": record_faults,
    "scheduler": record_scheduler,
    "million": partial(record_cpp, samples=1_000_000, rate=50_000),
    "fleet": partial(record_cpp, samples=10_000),
    "ten-million": partial(record_cpp, samples=10_000_000, rate=50_000),
    "python-10x": partial(record_python, samples=400_000, rate=16_000),
    "processes": partial(record_stress, kind="processes", count=10_000),
    "processes-10x": partial(record_stress, kind="processes", count=100_000),
    "mappings": partial(record_stress, kind="mappings", count=10_000),
    "mappings-10x": partial(record_stress, kind="mappings", count=100_000),
    "jit-symbols": partial(record_stress, kind="jit", count=100_000),
    "jit-symbols-10x": partial(record_stress, kind="jit", count=1_000_000),
    "deep": partial(record_shape, options=f"{clock(2500, 1)} {DEEP}", arguments="work 1000 50 4"),
    "deep-waits": partial(record_shape, options=f"{WAITS} {DEEP}", arguments="wait 1000 50 500"),
    "wide": partial(record_shape, options=f"{clock(50_000, 1)} -g", arguments="work 12 7 21"),
    "wide-waits": partial(record_shape, options=f"{WAITS} -g", arguments="wait 12 7 100000"),
    "no-rounds": partial(copy_without_rounds, original="million"),
    "no-rounds-10x": partial(copy_without_rounds, original="ten-million"),
}
MOSTLY_WITH_DEBUG_INFO = {
    *("cpp", "hundred", "compressed", "small-files", "million", "ten-million", "rust", "javac"),
    *("python", "python-10x", "no-rounds", "no-rounds-10x"),
}


def count_samples(path: Path) -> int:
    found = re.search(r"\bSAMPLE events: +(\d+)", run("perf", "report", "--stats", "-i", path))
    return int(found[1]) if found else 0


def recording(store: Path, name: str) -> Recording:
    """The workload's recording in `store`, made now if it is not there."""
    folder = store / name
    facts = folder / "recorded.json"
    if not facts.exists():
        print(f"Recording {name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        RECORDERS[name](folder)
        facts.write_text(json.dumps({"samples": sum(map(count_samples, paths_in(folder)))}))
    return Recording(name, folder, paths_in(folder), json.loads(facts.read_text())["samples"])


def paths_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("perf.data*"))
