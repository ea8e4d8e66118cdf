"""Builds the programs of tests/programs and records them with the real perf."""

import functools
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"


def run(*command, **options):
    """Runs a tool that must succeed, and returns its standard output."""
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    done = subprocess.run([str(word) for word in command], check=False, **options)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def build(output, source, *flags, compiler="gcc"):
    """Compiles a file of tests/programs, or any absolute path."""
    run(compiler, PROGRAMS / source, *flags, "-o", output)
    return Path(output)


@functools.cache
def why_perf_cannot_record():
    with tempfile.TemporaryDirectory() as folder:
        # Some kernels let an ordinary user take samples, but no stacks.
        command = ["perf", "record", "-Ng", "-e", "cpu-clock", "-o", f"{folder}/data", "true"]
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        except FileNotFoundError:
            return "perf is not installed"
    reason = " ".join(done.stderr.splitlines()[:2])
    return f"perf record is not permitted: {reason}" if done.returncode else None


def need_perf(as_root=False):
    if why_perf_cannot_record():
        pytest.skip(why_perf_cannot_record())
    if as_root and os.geteuid() != 0:
        pytest.skip("recording the kernel or the whole system needs root")


def record(output, options, *command, **run_options):
    """Runs `perf record OPTIONS -- COMMAND`; the event is cpu-clock unless `options` has -e."""
    need_perf()
    words = options.split()
    event = [] if "-e" in words else ["-e", "cpu-clock"]
    # Without --no-bpf-event, perf waits a second for its side-band thread when it ends.
    quick = [] if "--bpf-event" in words else ["--no-bpf-event"]
    run("perf", "record", "-q", *quick, *event, *words, "-o", output, "--", *command, **run_options)
    return Path(output)


def record_tracepoints(path, options, *command):
    need_perf(as_root=True)
    mount = "mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing"
    words = f"perf record -q --no-bpf-event {options} -o - -- {shlex.join(map(str, command))}"
    words = words.replace("-o -", f"-o {path}") if path.suffix != ".pipe" else f"{words} > {path}"
    run("unshare", "--mount", "sh", "-c", f"{mount}; {words}")
    return path
