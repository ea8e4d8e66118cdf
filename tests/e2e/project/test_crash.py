"""The backtrace that perf2db prints when it crashes."""

import os
import resource
import shlex
import shutil
import signal
import subprocess

import pytest
from support.product import PERF2DB, perf2db

# A sanitizer's handlers would otherwise be left in place.
NO_HANDLERS = "handle_segv=0:handle_sigbus=0:handle_sigfpe=0"


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS])
def test_backtrace_comes_with_the_command_that_names_it(tmp_path, number):
    program = shutil.copy(PERF2DB, tmp_path / "it's perf2db")
    os.mkfifo(tmp_path / "input")
    environment = dict(os.environ)
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
        environment[name] = f"{environment.get(name, '')}:{NO_HANDLERS}"
    command = [program, tmp_path / "input", "-o", tmp_path / "perf.db"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        with open(tmp_path / "input", "wb"):  # returns once perf2db has opened its input
            process.send_signal(number)
            text = process.communicate()[1]
    assert process.returncode == -number
    assert f"crashed with {number.name}" in text
    commands = [shlex.split(line) for line in text.splitlines() if "perf2db resolve" in line]
    (own,) = (words for words in commands if words[2] == str(program))
    named = perf2db(*own[1:]).stdout
    assert "input_open" in named and "main" in named and "on_fatal_signal" not in named
