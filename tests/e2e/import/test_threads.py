"""Real imports with every kind of thread at work. `make test-tsan` runs them under TSan."""

import re

import pytest
from support.product import perf2db
from support.programs import build, record, run

KINDS = {
    "chains": "-F 10000 -g",
    "dumps": "-F 2000 --call-graph dwarf",
    "compressed": "-F 5000 -g -z",
    "folder": "-F 5000 -g --threads",
}


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """The path of each kind of recording, and its samples as perf counts them."""
    folder = tmp_path_factory.mktemp("recordings")
    flags = ["-O1", "-g", "-fno-omit-frame-pointer", "-pthread"]
    program = build(folder / "split_work", "split_work.c", *flags)
    # The shell, ls and Python bring in more binaries, which are resolved side by side.
    command = ["sh", "-c", f"{program} & ls -R /usr/include; /usr/bin/python3 -c 'import re'; wait"]
    made = {}
    for kind, options in KINDS.items():
        path = record(folder / kind, f"-N {options}", *command)
        statistics = run("perf", "report", "--stats", "-i", path)
        made[kind] = path, int(re.search(r"\bSAMPLE events: +(\d+)", statistics)[1])
    return made


@pytest.mark.parametrize("kind", KINDS)
def test_one_recording_on_many_threads(kind, recordings, target):
    path, samples = recordings[kind]
    perf2db(path, "--threads", 4, "-o", target)
    assert target.value("select count(*) from samples") == samples
    assert target.value("select count(*) from frames where line is not null") > 0


def test_batch_on_many_threads_then_symbolize(recordings, target):
    paths, samples = zip(*recordings.values())
    perf2db(*paths, "--jobs", 4, "--threads", 4, "-o", target)
    perf2db("symbolize", target, "--threads", 4)
    assert target.value("select sum(self_samples) from function_costs") == sum(samples)
