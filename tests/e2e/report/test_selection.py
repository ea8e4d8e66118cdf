"""One selection for every command, against costs that are added up in Python."""

import random
import re
from collections import namedtuple

import pytest

from support import perf_writer as writer
from support.product import ROOT, perf2db
from support.toy_profiles import Library, Sample, add_up, folded, names_of, query, random_samples

NAMES = ["main", "parse", "emit", "hash", "hash_all"]
THREADS = {100: (100, "boss"), 101: (100, "worker"), 200: (200, "worker"), 201: (200, "log")}
STEP_NS = 10**7
Timed = namedtuple("Timed", "stack period tid cpu time_ns")


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", NAMES)


def write_timed(library, seed, count=300):
    """Samples of four threads in two processes."""
    chance, recording = random.Random(seed), library.recording()
    recording.event("cpu-clock", writer.BASIC | writer.CALLCHAIN)
    for tid, (pid, name) in THREADS.items():
        recording.comm(name, pid=pid, tid=tid)
    for pid in (100, 200):
        recording.mmap(0x7F0000000000, 1 << 24, library.path, build_id=library.build_id, pid=pid)
    samples = []
    for number, sample in enumerate(random_samples(seed, NAMES, count)):
        tid, cpu = chance.choice(list(THREADS)), chance.randrange(4)
        samples.append(Timed(sample.stack, sample.period, tid, cpu, 10**10 + number * STEP_NS))
        place = {"pid": THREADS[tid][0], "tid": tid, "cpu": cpu, "time": samples[-1].time_ns}
        recording.sample(callchain=library.chain(sample.stack), period=sample.period, **place)
    return recording.write(library.path.with_name(f"timed-{seed}.data")), samples


def store_without_cpus(target, library, *stacks):
    recording = library.recording()
    recording.event("cpu-clock", writer.BASIC & ~writer.CPU | writer.CALLCHAIN)
    library.start(recording)
    for stack, period in stacks:
        recording.sample(callchain=library.chain(stack), period=period)
    perf2db(recording.write(library.path.with_name("perf.data")), "-o", target)


def has(pattern):
    return lambda sample: any(re.search(pattern, name) for name in names_of(sample))


CONDITIONS = [
    (["--comms", "worker,log"], lambda s: s.tid != 100),
    (["--pid", "200"], lambda s: s.tid >= 200),
    (["--tid", "101-200"], lambda s: s.tid in (101, 200)),
    (["--cpu", "0,2-3"], lambda s: s.cpu != 1),
    (["--time", "10.5,12"], lambda s: 105 * 10**8 <= s.time_ns <= 12 * 10**9),
    (["--time", "0%-50%"], lambda s: s.time_ns < 10**10 + 299 * STEP_NS / 2),
    (["--seconds", "0.2,2"], lambda s: 102 * 10**8 <= s.time_ns < 12 * 10**9),
    (["--where", "period > 900 OR comm = 'log'"], lambda s: s.period > 900 or s.tid == 201),
    (["--focus", "^hash$"], has("^hash$")),
    (["--focus", "pars|emi"], has("pars|emi")),
    (["--ignore", "_all"], lambda s: not has("_all")(s)),
]


def without(pattern, sample):
    stack = [frame for frame in sample.stack if not re.search(pattern, frame[0])]
    return sample._replace(stack=stack or [("[hidden]", 0)])


def costs(rows, column, key):
    return {row[key]: row[column] for row in rows if row[column]}


@pytest.mark.parametrize("seed", range(3))
def test_every_report_keeps_the_same_samples(target, library, seed):
    perf2db(write_timed(library, 99)[0], "-o", target)
    path, everything = write_timed(library, seed)
    perf2db(path, "-o", target)
    chance = random.Random(seed)
    singles = [[condition] for condition in CONDITIONS[seed::3]]
    pairs = [dict((c[0][0], c) for c in chance.sample(CONDITIONS, 3)).values() for _ in range(2)]
    for conditions in singles + pairs:
        options = [word for words, _ in conditions for word in words]
        kept = [s for s in everything if all(keeps(s) for _, keeps in conditions)]
        if chance.random() < 0.5:
            options += ["--hide", "^hash|emit"]
            kept = [without("^hash|emit", sample) for sample in kept]
        whole = sum(sample.period for sample in kept)

        assert folded(target, *options) == add_up(kept, lambda s: [names_of(s)]), options
        rows = query(target, "top-functions", *options)
        assert costs(rows, "self_period", "function") == add_up(kept, lambda s: names_of(s)[-1:])
        assert costs(rows, "total_period", "function") == add_up(kept, names_of)
        assert rows[0]["self_pct"] == round(100 * rows[0]["self_period"] / whole, 2)
        rows = query(target, "top-threads", *options)
        assert costs(rows, "period", "tid") == add_up(kept, lambda s: [s.tid])
        assert {row["profile_id"] for row in rows} == {2}
        paths = add_up(kept, lambda s: [" > ".join(names_of(s))])
        assert costs(query(target, "hot-paths", *options), "period", "path") == paths
        rows = query(target, "timeline", "--interval", "1", *options)
        seconds = add_up(kept, lambda s: [s.time_ns // 10**9 - 10])
        assert costs(rows, "period", "seconds") == seconds


@pytest.mark.parametrize("lateness_ns", [0, 5 * 10**9])
def test_a_time_is_found_among_many_samples_even_if_some_come_late(target, library, lateness_ns):
    recording, times = library.recording(), []
    recording.event("cpu-clock", writer.BASIC | writer.CALLCHAIN)
    library.start(recording)
    for number in range(12000):
        times.append(
            10**10 + number * 10**6 - lateness_ns * (number > 6000 and number % 7 == 0)
        )
        recording.sample(callchain=library.chain(["main"]), period=1, time=times[-1])
        if number % 100 == 0:
            recording.round()
    perf2db(recording.write(library.path.with_name("perf.data"), pipe=True), "-o", target)
    for first, last in ((0, 1), (2, 3), (5, 7), (11, 30)):
        count = sum(first * 10**9 <= time - 10**10 < last * 10**9 for time in times)
        assert folded(target, "--seconds", f"{first},{last}") == {("main",): count}


def test_every_named_query_takes_the_selection_and_a_limit(target, library):
    for seed in (1, 2):
        perf2db(write_timed(library, seed)[0], "-o", target)
    options = "--comms worker --seconds 0,2 --where cpu<3 --focus a --ignore emit --hide hash"
    for name in sorted(path.stem for path in (ROOT / "sql").glob("*.sql")):
        everything = query(target, name, *options.split(), "--no-inline")
        assert query(target, name, *options.split(), "--no-inline", "-n", "1") == everything[:1]
        assert not {"emit", "hash"} & {row.get("function") for row in everything}, name


def test_a_selection_is_like_an_import_with_that_filter(target, library):
    path, _ = write_timed(library, 5)
    for options in (
        ["--comms", "log"],
        ["--time", "10%/2,90%-100%"],
        ["--cpu", "1", "--pid", "100"],
    ):
        whole = perf2db(path, "-o", target).stdout.strip()
        part = perf2db(path, *options, "-o", target).stdout.strip()
        for name in ("top-lines", "callers"):
            assert query(target, name, "-p", whole, *options) == query(target, name, "-p", part)


def test_it_says_how_much_is_kept_and_refuses_what_keeps_nothing(target, library):
    store_without_cpus(target, library, (["main"], 3), (["main", "parse"], 1))
    note = perf2db("query", target, "top-functions", "--focus", "parse").stderr
    assert "1 of 2 samples (25% of the cost)" in note
    for options, status, message in (
        ("--comms nobody", 1, "no sample meets the selection"),
        ("--cpu 0", 1, "--sample-cpu"),
        ("--where colour=1", 1, "--where"),
        ("--focus (", 2, "regular expression"),
        ("--seconds 3", 2, "FROM,TO"),
        ("--seconds 3,1", 2, "FROM,TO"),
        ("--since 2m", 2, "such as 2h"),
        ("--since 2024-02-30", 2, "takes a date"),
        ("--since 1h --until 2h", 2, "earlier"),
        ("--debug-dir .", 2, "perf2db symbolize"),
    ):
        done = perf2db("query", target, "top-functions", *options.split(), status=status)
        assert message in done.stderr and not done.stdout, options


def test_profiles_that_cannot_be_narrowed_are_named(target, library):
    store_without_cpus(target, library, (["main"], 1))
    perf2db(write_timed(library, 1)[0], "-o", target)
    done = perf2db("query", target, "top-dsos", "-p", "all", "--cpu", "1", "--quiet")
    assert "could not use profile 1" in done.stderr


def test_a_comparison_narrows_both_sides_and_refuses_an_empty_one(target, library, tmp_path):
    library.store(target, [Sample(["main"], 5)] * 2 + [Sample(["parse"], 7)])
    library.store(target, [Sample(["main"], 6)] * 3 + [Sample(["emit"], 7)])
    (row,) = query(target, "diff", "--focus", "main")
    assert (row["base_period"], row["period"]) == (10, 18)
    for command in (["query", target, "diff"], ["flamegraph", target, "--diff", "-o", "-"]):
        for function, side in (("emit", "of the base meets"), ("parse", "sample meets")):
            done = perf2db(*command, "--where", f"function = '{function}'", status=1)
            assert side in done.stderr


def test_since_and_until(target, library):
    for period in (1, 10, 100):  # recorded 100 s apart, from 22:15:01 UTC on
        library.store(target, [Sample(["main"], period)])

    def cost(*options):
        return query(target, "top-functions", *options)[0]["self_period"]

    assert cost("--since", "2023-11-14") == cost("--until", "1d") == 111
    assert (
        cost("--since", "2023-11-14 22:16") == cost("--since", "2023-11-14T23:16:00+01:00") == 110
    )
    assert cost("--since", "2023-11-14 22:16", "--until", "2023-11-14T22:17:00.5Z") == 10
    assert cost("--until", "2023-11-14 22:17", "--profile", "2,3") == 10
    done = perf2db("query", target, "top-functions", "--since", "2h", status=1)
    assert "recorded in that time" in done.stderr


def test_a_recording_counts_once_in_a_total(target, library):
    path, samples = write_timed(library, 3)
    for options in (["--comms", "log"], [], ["--max-stack", "2"]):
        perf2db(path, *options, "--label", "build=a", "-o", target)
    library.store(target, [Sample(["main"], 7)], "--label", "build=a")
    whole = sum(sample.period for sample in samples) + 7

    for options in (["--label", "build=a"], ["--profile", "all"]):
        assert sum(folded(target, *options).values()) == whole
        done = perf2db("query", target, "top-dsos", *options, "--quiet")
        assert "counts once" in done.stderr and "left out: 1, 3" in done.stderr
    sql = "SELECT sum(self_period) AS period FROM label_costs WHERE key = 'build'"
    assert query(target, sql) == [{"period": whole}]
    assert "may count twice" in perf2db("query", target, "top-dsos", "-p", "1,2").stderr
    assert len(query(target, "trend")) == 4


def test_memory_branches_and_waits_are_narrowed(target, library):
    recording = library.recording()
    fields = writer.BASIC | writer.CALLCHAIN | writer.BRANCH_STACK | writer.ADDR | writer.WEIGHT
    recording.event(
        "context-switches",
        fields,
        config=3,
        period=1,
        context_switch=True,
        branch_sample_type=writer.BRANCH_ANY,
    )
    library.start(recording)
    for leaf, amount in (("parse", 5), ("emit", 2), ("parse", 7)):
        branch = writer.Branch(library.address("main"), library.address(leaf), False, True)
        details = {"addr": 0x5000, "weight": amount, "branches": [branch] * amount}
        recording.sample(callchain=library.chain(["main", leaf]), period=1, **details)
        recording.switch(out=True)
        recording.switch(out=False, time=recording.time + amount * 10**6)
    perf2db(recording.write(library.path.with_name("perf.data")), "-o", target)
    for options, leaf, amount in (
        (["--focus", "parse"], "parse", 12),
        (["--where", "function = 'emit'"], "emit", 2),
        (["--seconds", "0.006,"], "parse", 7),
    ):
        assert costs(query(target, "memory", *options), "weight", "function") == {leaf: amount}
        assert costs(query(target, "branches", *options), "branches", "to_function") == {
            leaf: amount
        }
        # A range of time keeps its part of the wait that goes on at its start.
        cut = {"emit": 1.003} if "--seconds" in options else {}
        waits = query(target, "off-cpu", *options)
        assert costs(waits, "total_ms", "function") == {leaf: amount, **cut}
