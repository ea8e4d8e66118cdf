"""Which profiles `compact` merges, and that nothing is lost or counted twice meanwhile."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.contents import contents
from support.product import PERF2DB, Database, perf2db
from support.released_database import restore_release
from support.short_recordings import MIDNIGHT_S, NAMES, compact, short_recording
from support.toy_profiles import Library, Sample, folded, random_samples


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "toy.so", NAMES)


@pytest.fixture
def store(library):
    """Imports a recording whose one sample costs `cost`, and returns its file."""

    def store_one(target, cost, *options, **details):
        file = short_recording(library, [Sample(["a"], cost)], **details)
        perf2db(file, *options, "-o", target)
        return file

    return store_one


def costs(target):
    return sorted(target.column("select total_period from events"))


def test_it_merges_by_period_host_and_labels(store, target):
    web, api = ("-l", "service=web"), ("-l", "service=api")
    for cost, minute, host, labels in [
        (1, 0, "a", (*web, "-l", "zone=1")),
        (2, 59, "a", ("-l", "zone=1", *web)),
        (4, 60, "a", (*web, "-l", "zone=1")),
        (8, 5, "b", (*web, "-l", "zone=2")),
        (16, 5, "a", api),
        (32, 6, "a", api),
    ]:
        store(target, cost, *labels, minute=minute, host=host)
    before = contents(target)
    plan = perf2db("compact", target, "--older-than", "1d", "--per", "1h", "--dry-run")
    assert "2023-11-14 00:00:00, a, service=api: 2 profiles (5, 6) would" in plan.stderr
    assert not plan.stdout and contents(target) == before

    assert compact(target, "1h") == [7, 8] and costs(target) == [3, 4, 8, 48]
    before = contents(target)
    assert compact(target, "1h") == compact(target, "1h", "--by", "host,service") == []
    assert contents(target) == before
    assert compact(target, "1h", "--by", "service") == [9] and costs(target) == [4, 11, 48]
    assert target.rows("select key, value from labels where profile_id = 9") == [("service", "web")]
    assert target.value("select hostname from profiles where id = 9") is None


def test_a_late_arrival_joins_its_period(store, target):
    store(target, 1, minute=10), store(target, 2, minute=20)
    compact(target, "1h")
    store(target, 4, minute=5)
    assert compact(target, "1h") == [5] and costs(target) == [7]
    assert target.value("select recording_count from profiles") == 3


def test_a_merged_profile_that_outlasts_the_period_stays(store, tmp_path):
    database = Database(tmp_path / "perf.db")
    store(database, 1), store(database, 2, minute=100)
    compact(database, "1d")
    store(database, 4)
    assert compact(database, "1h") == [] and costs(database) == [3, 4]


def test_young_profiles_stay_and_stay_the_newest(store, target):
    now = int(time.time() - MIDNIGHT_S) // 60
    store(target, 1), store(target, 2), store(target, 4, minute=now), store(target, 8, minute=now)
    assert compact(target, "1y") == [5] and costs(target) == [3, 4, 8]
    assert folded(target) == {("a",): 8}
    assert target.column("select total_period from default_events") == [8]
    assert "against profile 3" in perf2db("query", target, "diff").stderr


def test_a_young_profile_stays_the_newest_behind_many_merged_ones(library, store, target):
    old = [short_recording(library, [Sample(["a"], 1)], minute=30 * n) for n in range(40)]
    perf2db(*old, "-o", target)
    store(target, 8, minute=int(time.time() - MIDNIGHT_S) // 60)
    assert len(compact(target, "1h")) == 20
    assert folded(target) == {("a",): 8}


def test_a_copy_keeps_the_young_profile_the_newest(store, target, tmp_path):
    local = Database(tmp_path / "local.db")
    store(local, 1), store(local, 2), store(local, 4, minute=int(time.time() - MIDNIGHT_S) // 60)
    assert compact(local, "1y") == [4]
    perf2db(local, "-o", target)
    assert costs(target) == [3, 4] and folded(target) == {("a",): 4}


def test_a_merged_profile_expires_with_its_newest_recording(library, target):
    ten_days_ago = int(time.time() - MIDNIGHT_S) // 60 - 10 * 24 * 60
    files = [short_recording(library, [Sample(["a"])], minute) for minute in (0, ten_days_ago)]
    perf2db(*files, "--merge", "-o", target)
    assert perf2db("delete", target, "--older-than", "11d").stdout == ""
    assert perf2db("delete", target, "--older-than", "9d").stdout == "1\n"


def test_a_guessed_time_does_not_make_a_profile_old(library, tmp_path):
    database = Database(tmp_path / "perf.db")
    for _ in range(2):
        file = short_recording(library, [Sample(["a"])], is_dated=False)
        os.utime(file, (MIDNIGHT_S + 600, MIDNIGHT_S + 600))
        perf2db(file, "-o", database)
    done = perf2db("compact", database, "--older-than", "1d", "--per", "1h")
    assert not done.stdout and "Left 2 whose age is only guessed" in done.stderr


def test_a_recording_with_other_filters_counts_once(store, target):
    files = [store(target, cost) for cost in (1, 2)]
    perf2db(*files, "--comms", "toy", "-o", target)
    assert compact(target, "1h") == [5] and compact(target, "1h") == []
    assert folded(target, "-p", "all") == {("a",): 3}
    perf2db(*files, "--merge", "--no-inline", "-o", target)
    assert compact(target, "1h") == [] and folded(target, "-p", "all") == {("a",): 3}


@pytest.mark.parametrize(
    "options, status, cause",
    [
        (["--per", "1h"], 2, "give both"),
        (["--older-than", "1d", "--per", "hourly"], 2, "--per"),
        (["--older-than", "1d", "--per", "1h", "--by", "k,"], 2, "--by takes"),
        (["--older-than", "1d", "--per", "1h", "--by", "servcie"], 1, "'servcie', which no"),
    ],
)
def test_a_mistake_merges_nothing(store, tmp_path, options, status, cause):
    database = Database(tmp_path / "perf.db")
    store(database, 1, "-l", "k=v"), store(database, 2, "-l", "k=v")
    assert cause in perf2db("compact", database, *options, status=status).stderr
    assert costs(database) == [1, 2]


def test_a_dry_run_reads_a_database_of_version_1(tmp_path):
    database = Database(tmp_path / "perf.db")
    restore_release(database)
    before = database.path.read_bytes()
    perf2db("compact", database, "--older-than", "1s", "--per", "100y", "--dry-run")
    assert database.path.read_bytes() == before


def test_a_group_that_fails_stays_whole(store, postgres):
    for cost, minute in ((1, 0), (2, 0), (4, 60), (8, 60)):
        store(postgres, cost, minute=minute)
    postgres.run("alter table stack_rollups add check (period <> 3)")
    done = perf2db("compact", postgres, "--older-than", "1d", "--per", "1h", status=1)
    assert "2 profiles (1, 2) stay as they are" in done.stderr
    assert costs(postgres) == [1, 2, 12] and len(contents(postgres)) == 3


def test_a_kill_loses_nothing(library, target):
    files = [short_recording(library, [Sample(["a"], 1)], minute=20 * n) for n in range(30)]
    perf2db(*files, "-o", target)
    command = [PERF2DB, "compact", str(target), "--older-than", "1d", "--per", "1h", "-q"]
    for _ in range(3):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            process.kill()
        assert folded(target, "-p", "all") == {("a",): 30}
    compact(target, "1h")
    assert costs(target) == [3] * 10 and len(contents(target)) == 10


def test_rival_compactors_and_loaders_count_each_recording_once(library, target):
    files = [short_recording(library, [Sample(["a"], 2**n)], minute=n * 15) for n in range(24)]
    perf2db(*files[::2], *files[1::4], "-o", target)
    jobs = [lambda: compact(target, "1h"), lambda: perf2db(*files, "-o", target)] * 2
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(lambda job: job(), jobs))
    compact(target, "1h")
    assert costs(target) == [15 << n for n in range(0, 24, 4)]
    assert len(contents(target)) == 6


def test_a_sqlite_file_shrinks(library, tmp_path):
    database, samples = Database(tmp_path / "perf.db"), random_samples(1, NAMES, 1000)
    perf2db(*(short_recording(library, samples) for _ in range(40)), "-o", database)
    size = database.path.stat().st_size
    compact(database, "1h")
    assert database.path.stat().st_size < size / 3 and len(contents(database)) == 1
