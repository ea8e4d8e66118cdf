"""Merging gives up single samples, and changes no answer about costs."""

import random
import re
from collections import Counter

import pytest
from support import perf_writer as w
from support.contents import contents
from support.product import Database, perf2db
from support.short_recordings import NAMES, compact, random_recording, short_recording
from support.toy_profiles import START, Library, Sample, add_up, folded, names_of, query
from support.toy_profiles import random_samples
from support.varied import varied, varied_library


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "toy.so", NAMES)


def in_any_order(rows):
    return sorted(map(repr, rows))


def answers(target, *choice):
    found = {}
    for narrowing in (
        [],
        ["--event", "page-faults"],
        ["--comms", "worker,io"],
        ["--focus", "^b$", "--ignore", "^e$"],
        ["--hide", "^[ac]$", "--comms", "main"],
    ):
        options = (*choice, *narrowing)
        for name in ("top-functions", "top-lines", "top-dsos", "hot-paths", "callers", "callees"):
            if not narrowing or name in ("top-functions", "top-lines"):
                subject = ["--function", "b"] * name.startswith("calle")
                rows = query(target, name, *options, *subject, "--limit", 0)
                found[name, options] = in_any_order(rows)
        found["folded", options] = folded(target, *options)
        found["by thread", options] = folded(target, *options, "--by-thread")
    found["threads"] = Counter()
    for row in query(target, "top-threads", *choice, "--limit", 0):
        found["threads"][row["comm"]] += row["period"]
    assert all(found.values())
    return found


@pytest.mark.parametrize("seed", range(2))
def test_every_answer_about_costs_stays(tmp_path, library, target, seed):
    chance = random.Random(seed)
    rebuilt = Library(tmp_path / "toy-2.so", chance.sample(NAMES, len(NAMES)))
    files = [
        random_recording(chance, chance.choice([library, rebuilt]), minute=chance.randrange(180))
        for _ in range(9)
    ]
    perf2db(*files, "-o", target)
    before = answers(target, "-p", "all")

    assert 1 <= len(compact(target, "1h")) <= 3
    assert answers(target, "-p", "all") == before
    (merged,) = compact(target, "1d")
    assert target.rows("select id, recording_count from profiles") == [(merged, 9)]
    assert answers(target, "-p", "all") == before
    assert target.value("select count(*) from samples") == 0

    at_once = Database(tmp_path / "at-once.db")
    assert perf2db(*files, "--merge", "-o", at_once).stdout == "1\n"
    assert answers(at_once, "-p", "all") == before
    assert len(contents(target)) == len(contents(at_once)) == 1


def test_waits_branches_and_diagnostics_are_added_up(tmp_path, target):
    library = varied_library(tmp_path)
    files = [varied(seed, library).write(tmp_path / f"{seed}.data") for seed in (0, 3, 6)]
    sums = [
        "select kind, sum(count) from diagnostics where kind <> 'unresolved_locations' group by 1",
        "select function, to_function, sum(branches), sum(mispredicted) from branch_costs"
        " group by 1, 2",
        "select reason, sum(waits), sum(total_ns), max(longest_ns) from wait_rollups group by 1",
        "select event, comm, sum(samples), sum(period) from thread_costs group by 1, 2",
        "select event, function, sum(total_period) from function_costs group by 1, 2",
        "select sum(sample_count), sum(duration_ns) from profiles",
    ]

    def summed(database):
        rows = [in_any_order(database.rows(sql)) for sql in sums]
        rows.append(in_any_order(query(database, "off-cpu", "-p", "all")))
        return rows + [folded(database, "-p", "all", "--event", "off-cpu", "--by-thread")]

    perf2db(*files, "-o", target)
    before = summed(target)
    assert all(before) and len(compact(target, "1d")) == 1 and summed(target) == before
    perf2db(*files, "--merge", "-o", tmp_path / "at-once.db")
    assert summed(Database(tmp_path / "at-once.db")) == before


def test_events_are_matched_by_what_they_count(tmp_path, library):
    spellings = [
        ["cycles"],
        ["cpu/cycles/P"],
        ["cpu_core/cycles/", "cpu_atom/cycles/"],
        ["cpu_atom/cycles/P", "cpu_core/cycles/P"],
    ]
    files = []
    for names in spellings:
        recording = library.recording()
        events = [recording.event(n, w.BASIC | w.CALLCHAIN, type=w.HARDWARE) for n in names]
        library.start(recording)
        for name, event in zip(names, events):
            period = 1 if "atom" in name else 10 if "core" in name else 100
            recording.sample(callchain=library.chain(["a"]), period=period, event=event)
        files.append(recording.write(tmp_path / f"{len(files)}.data"))
    database = Database(tmp_path / "perf.db")
    perf2db(*files, "--merge", "-o", database)
    assert database.rows("select total_period, recording_count from events order by 1") == [
        (2, 4),
        (20, 4),
        (200, 4),
    ]
    assert folded(database) == {("a",): 222}
    assert folded(database, "--event", "cpu_atom/cycles/") == {("a",): 2}


def test_a_merged_profile_can_be_symbolized_and_keeps_builds_apart(tmp_path, target):
    builds, files = tmp_path / "builds", []
    builds.mkdir()
    for number, names in enumerate((["a", "b"], ["b", "a", "c"])):
        library = Library(tmp_path / "toy.so", names)
        library.count = 10 * number
        files += [short_recording(library, [Sample([names[0]], 10**number)]) for _ in range(2)]
        library.path.rename(builds / f"{number}.so")
    perf2db(*files, "--merge", "-o", target)
    assert folded(target) == {("[toy.so]",): 22}
    perf2db("symbolize", target, "--debug-dir", builds)
    assert folded(target) == {("a",): 2, ("b",): 20}
    assert target.rows("select name, recording_id from dsos order by id") == [
        ("toy.so", 1),
        ("toy.so", 3),
    ]


def test_an_address_keeps_the_names_that_each_recording_gave_it(tmp_path, library):
    database = Database(tmp_path / "perf.db")
    files = [short_recording(library, [Sample(["a"], period)]) for period in (1, 10)]
    perf2db(files[0], "-o", database)
    library.path.unlink()
    perf2db(files[1], "-o", database)
    compact(database, "1d")
    assert folded(database) == {("a",): 1, ("[toy.so]",): 10}


def test_code_of_other_processes_hosts_and_boots_stays_apart(tmp_path):
    files = []
    for host, boot_s, pid in [("a", 0, 7), ("a", 1, 7), ("a", 0, 8), ("b", 0, 7), ("a", 900, 7)]:
        recording = w.Recording(hostname=host, clock=((1_700_000_000 + boot_s) * 10**9, 0))
        recording.event("cpu-clock", w.BASIC)
        recording.time += len(files)
        recording.comm("jit", pid=4_000_000 + pid, tid=4_000_000 + pid)
        recording.mmap(START, 4096, "//anon", pid=4_000_000 + pid)
        recording.sample(START + 8, pid=4_000_000 + pid, tid=4_000_000 + pid)
        files.append(recording.write(tmp_path / f"{len(files)}.data"))
    database = Database(tmp_path / "perf.db")
    perf2db(*files, "--merge", "-o", database)
    assert database.column("select recording_id from dsos where name = '[jit]'") == [1, 3, 4, 5]


def test_diff_and_trend_know_how_many_recordings_there_were(library, target):
    for commit, count, cost in (("old", 4, 30), ("new", 2, 60)):
        samples = [Sample(["a"], 1000)] * cost + [Sample(["b"], 1000)] * 50
        files = [short_recording(library, samples, minute=cost) for _ in range(count)]
        perf2db(*files, "--label", f"commit={commit}", "-o", target)

    def ask():
        diff = query(target, "diff", "--base-label", "commit=old", "--label", "commit=new")
        trend = query(target, "trend", "--function", "a", "--over", "commit")
        margins = [row.pop(key) for row in diff for key in ("margin_pct", "share_margin_pct")]
        return margins, diff, [(x["point"], x["self_period"], x["recordings"]) for x in trend]

    margins, *before = ask()
    assert before[1] == [("old", 30_000, 4), ("new", 60_000, 2)]
    assert len(compact(target, "1h")) == 2
    merged_margins, *after = ask()
    assert after == before
    # A merged profile cannot show that its recordings were alike, so less is sure.
    assert margins and all(old < new for old, new in zip(margins, merged_margins))


def test_merged_profiles_still_show_how_runs_spread(library, tmp_path):
    """Four hours a side, each of two recordings: a's mean cost rises by the same in both cases."""

    def verdict(costs):
        database = tmp_path / f"{costs[0]}.db"
        for side, rise in enumerate((0, 150)):
            files = [
                short_recording(
                    library, [Sample(["a"])] * (cost + rise) + [Sample(["b"])] * 100, 60 * hour
                )
                for hour, cost in enumerate(costs)
                for _ in range(2)
            ]
            perf2db(*files, "--label", f"side={side}", "-o", database)
        assert len(compact(database, "1h")) == 8
        sides = "--base-label", "side=0", "--label", "side=1"
        return query(database, "diff", *sides, "--measure", "cost")[0]["verdict"]

    assert verdict([250, 250, 250, 250]) == "regression"
    assert verdict([20, 480, 20, 480]) == "noise"


@pytest.mark.parametrize(
    "question",
    [
        ["query", "timeline"],
        ["query", "top-functions", "--seconds", "0,10"],
        ["query", "top-functions", "--where", "period > 0"],
        ["query", "top-functions", "--tid", "100"],
    ],
)
def test_a_question_about_single_samples_names_the_merged_profiles(tmp_path, library, question):
    database = tmp_path / "perf.db"
    threads = {100: "toy", 101: "toy"}
    files = [short_recording(library, [Sample(["a"], tid=t)], threads=threads) for t in threads]
    perf2db(short_recording(library, [Sample(["b"])]), "-o", database)
    perf2db(*files, "--merge", "-o", database)
    command = [question[0], database, *question[1:]]
    refusal = perf2db(*command, status=1, cwd=tmp_path).stderr
    assert "profile 2" in refusal and "merg" in refusal
    warning = perf2db(*command, "-p", "all", "-q", cwd=tmp_path).stderr
    assert re.search("could not use (the merged )?profile 2", warning)


def test_a_merged_recording_is_still_a_duplicate(tmp_path, library, target):
    files = [short_recording(library, [Sample(["a"], 10**n)]) for n in range(4)]
    perf2db(files[0], files[1], files[0], "--merge", "--label", "k=v", "-o", target)
    before = contents(target)
    for again in ([files[1], "--label", "x=y"], [files[1], files[0], "--merge"]):
        done = perf2db(*again, "-o", target)
        assert done.stdout == "1\n" and "already merged into profile 1" in done.stderr
    with open(files[0], "rb") as pipe:
        assert perf2db("-", "--merge", "-o", target, stdin=pipe).stdout == "1\n"
    refusal = perf2db(files[0], "--replace", "-o", target, status=1).stderr
    assert "cannot be taken out" in refusal and contents(target) == before

    assert perf2db(*files[:3], "--merge", "-o", target).stdout == "2\n"
    assert folded(target, "-p", "all") == {("a",): 111}
    assert perf2db(*files, "--merge", "--replace", "-o", target).stdout == "3\n"
    assert folded(target, "-p", "all") == {("a",): 1111} and len(contents(target)) == 1


def test_merged_profiles_travel_between_databases(tmp_path, library, target):
    files = [short_recording(library, [Sample(["a"], 10**n)]) for n in range(4)]
    local, other = Database(tmp_path / "local.db"), tmp_path / "other.db"
    perf2db(*files[:2], "--merge", "--label", "k=v", "-o", local)
    perf2db(local, "-o", target)
    assert contents(target) == contents(local)
    perf2db(files[2], "--label", "k=v", "-o", local)
    compact(local, "1h")
    for _ in range(2):
        assert perf2db(local, "-o", target).stdout == "2\n"
    assert folded(target, "-p", "all") == {("a",): 111}

    perf2db(*files[2:], "--merge", "-o", other)
    assert "cannot be taken out" in perf2db(other, "-o", target, status=1).stderr
    perf2db(local, files[3], "--merge", "-o", tmp_path / "all.db")
    assert folded(tmp_path / "all.db") == {("a",): 1111}


@pytest.mark.parametrize("database_is_first", [True, False])
def test_other_filters_are_not_merged(tmp_path, library, database_is_first):
    files = [short_recording(library, [Sample(["a"], period)]) for period in (1, 10)]
    filtered, merged = tmp_path / "filtered.db", tmp_path / "merged.db"
    perf2db(files[0], "--symbols", "a", "-o", filtered)
    inputs = [filtered, files[1]] if database_is_first else [files[1], filtered]
    assert "other filters" in perf2db(*inputs, "--merge", "-o", merged, status=1).stderr
    assert folded(merged) == {("a",): 1 if database_is_first else 10}


def test_a_refused_profile_does_not_keep_later_ones_from_being_copied(tmp_path, library):
    files = [short_recording(library, [Sample(["a"], 10**n)]) for n in range(4)]
    source, target = tmp_path / "source.db", tmp_path / "target.db"
    perf2db(*files[:2], "--merge", "-o", target)
    perf2db(*files[1:3], "--merge", "-o", source)
    perf2db(files[3], "-o", source)
    done = perf2db(source, "-o", target, status=1)
    assert "cannot be taken out" in done.stderr and done.stdout == "2\n"
    assert folded(target, "-p", "all") == {("a",): 1011}


def test_a_bad_input_does_not_stop_the_merge(tmp_path, library):
    (tmp_path / "bad.data").write_text("not a recording")
    files = [short_recording(library, [Sample(["a"], 1)]), tmp_path / "bad.data"]
    done = perf2db(*files, "--merge", "--name", "batch", "-o", tmp_path / "perf.db", status=1)
    assert done.stdout == "1\n" and "bad.data" in done.stderr
    assert Database(tmp_path / "perf.db").column("select name from profiles") == ["batch"]
    perf2db(files[1], "--merge", "-o", tmp_path / "none.db", status=1)
    assert not (tmp_path / "none.db").exists()


def test_many_profiles_read_alike_in_both_databases(tmp_path, library, postgres):
    """PostgreSQL fetches small ones in windows, and large ones singly."""
    sizes = [900 if n % 50 == 7 else 3 for n in range(140)]
    samples = [random_samples(n, NAMES, size) for n, size in enumerate(sizes)]
    perf2db(*(short_recording(library, each) for each in samples), "-o", postgres)
    for ids in (range(1, 141), range(2, 141, 3)):
        expected = add_up([s for n in ids for s in samples[n - 1]], lambda s: [names_of(s)])
        assert folded(postgres, "-p", ",".join(map(str, ids))) == expected
    postgres.run("delete from stacks where id = (select max(id) from stacks where profile_id = 5)")
    done = perf2db("export", postgres, "-f", "folded", "-p", "all", status=1)
    assert "changed the rows of profile 5 in stacks" in done.stderr
