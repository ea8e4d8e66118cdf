"""stack_functions and hot-paths, on random stacks with inlining, recursion and cuts."""

import random
import re
from collections import Counter, namedtuple

import pytest

from support.oracle import code_addresses, llvm_resolve
from support.perf_writer import BASIC, CALLCHAIN, USER_CONTEXT, Recording
from support.product import ROOT, convert, perf2db
from support.programs import build, run
from support.released_database import unpack
from support.stack_shapes import map_program
from support.toy_profiles import Library, Sample, add_up, folded, query

BASE, GONE, UNMAPPED = 0x7F0000000000, 0x400000, 0x900000
MAX_STACK = 5
CUT = "[stack cut: depth_limit]"

Frame = namedtuple("Frame", "dso function file")
# `frames` is outermost first, and is what remains of `addresses` after the cut.
Drawn = namedtuple("Drawn", "addresses frames is_cut period")


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    path = tmp_path_factory.mktemp("inlined") / "libboth.so"
    return build(path, "inlined_and_called.c", "-O1", "-g", "-shared", "-fPIC", "-nostdlib")


@pytest.fixture(scope="module")
def sites(binary):
    """Two addresses for each chain of inlined functions, with their frames from LLVM."""
    resolved = llvm_resolve(binary, code_addresses(binary))
    by_chain = {}
    for address, frames in resolved.items():
        if resolved.get(address - 1) == frames:  # so it also serves as a return address
            chain = tuple(Frame("libboth.so", f.linkage_name, f.file) for f in reversed(frames))
            by_chain.setdefault(chain, []).append(BASE + address)
    assert {len(chain) for chain in by_chain} == {1, 2, 3}
    return {a: chain for chain, found in by_chain.items() for a in (found[0], found[-1])}


def draw(seed, sites, count=1500):
    chance = random.Random(seed)
    unnamed = {GONE + 8: (Frame("gone", None, None),), UNMAPPED: (Frame(None, None, None),)}
    sites, samples = {**sites, **unnamed}, []
    for _ in range(count):
        addresses = chance.choices(list(sites), k=chance.randint(1, MAX_STACK + 1))
        frames = [frame for address in addresses[-MAX_STACK:] for frame in sites[address]]
        samples.append(Drawn(addresses, frames, len(addresses) > MAX_STACK, chance.randint(1, 999)))
    return samples


def write(path, binary, samples):
    recording = Recording(hostname=path.name)
    recording.event("cpu-clock", BASIC | CALLCHAIN)
    recording.comm("both")
    map_program(recording, binary, BASE)
    recording.mmap(GONE, 0x1000, "/nowhere/gone", build_id="ab" * 20)
    for sample in samples:
        recording.sample(callchain=[USER_CONTEXT, *sample.addresses[::-1]], period=sample.period)
    return recording.write(path)


@pytest.fixture
def profiles(target, binary, sites, tmp_path):
    """The samples of the target's three profiles."""
    drawn = [draw(seed, sites) for seed in range(3)]
    for seed, samples in enumerate(drawn):
        recording = write(tmp_path / f"{seed}.data", binary, samples)
        perf2db(recording, "--max-stack", MAX_STACK, "-o", target)
    return drawn


def names(sample):
    return tuple(frame.function or f"[{frame.dso or 'unknown'}]" for frame in sample.frames)


def path_of(sample):
    return " > ".join((CUT,) * sample.is_cut + names(sample))


def hot_paths(target, *options):
    return [(row["path"], row["period"]) for row in query(target, "hot-paths", *options)]


def test_hot_paths_merge_by_name_before_they_rank(target, profiles):
    for choice, samples in (("2", profiles[1]), ("all", sum(profiles, []))):
        rows = hot_paths(target, "-p", choice)
        expected = add_up(samples, lambda sample: [path_of(sample)])
        assert sorted(rows) == sorted(expected.items())
        assert [period for _, period in rows] == sorted(expected.values(), reverse=True)
        for limit in (1, 7):
            assert hot_paths(target, "-p", choice, "--limit", limit) == rows[:limit]
        for name in ("parse", "walk"):
            through = hot_paths(target, "-p", choice, "--function", name)
            assert through == [row for row in rows if name in row[0]]

        unmarked = Counter()
        for path, period in rows:
            unmarked[tuple(path.removeprefix(f"{CUT} > ").split(" > "))] += period
        assert unmarked == folded(target, "-p", choice)


def test_hot_paths_are_those_of_perf_script(binary, sites, tmp_path):
    named = [s for s in draw(4, sites, 400) if all(address in sites for address in s.addresses)]
    recording = write(tmp_path / "perf.data", binary, named)
    text = run("perf", "script", "-i", recording, "--no-inline", "-F", "period,ip,sym")
    theirs = Counter()
    for period, *frames in (block.strip().splitlines() for block in text.strip().split("\n\n")):
        theirs[" > ".join(frame.split()[1] for frame in reversed(frames))] += int(period)
    assert dict(hot_paths(convert(recording, "--no-inline"))) == theirs and len(theirs) > 50


def test_each_stack_has_each_of_its_functions_once(target, profiles):
    found = {}
    for stack_id, *row in target.rows(
        "select stack_id, profile_id, dso, function, file, directory from stack_functions"
    ):
        found.setdefault(stack_id, Counter())[tuple(row)] += 1
    stack_ids = target.column("select stack_id from samples order by id")
    assert set(found) == set(stack_ids)
    expected = [
        Counter(
            (profile_id, *frame, frame.file and frame.file.rpartition("/")[0] + "/")
            for frame in set(sample.frames)
        )
        for profile_id, samples in enumerate(profiles, 1)
        for sample in samples
    ]
    assert [found[stack_id] for stack_id in stack_ids] == expected
    assert target.value("select count(distinct block_id) from stack_paths") > len(profiles)


def test_every_way_to_ask_gives_the_same(target, profiles):
    def within(name):
        return f"stack_id in (select stack_id from stack_functions where function = '{name}')"

    def exists(name):
        condition = f"f.stack_id = c.stack_id and f.function = '{name}'"
        return f"exists (select 1 from stack_functions f where {condition})"

    forms = [
        f"where {within('hash')} and not {within('walk')}",
        f"where {exists('hash')} and not {exists('walk')}",
        "join stack_functions x on x.stack_id = c.stack_id and x.function = 'hash'"
        " left join stack_functions y on y.stack_id = c.stack_id and y.function = 'walk'"
        " where y.stack_id is null",
    ]
    expected = [
        (sum(s.period for s in samples if "hash" in names(s) and "walk" not in names(s)),)
        for samples in profiles
    ]
    for source in ("stack_costs", "samples"):
        for form in forms:
            sql = f"select sum(period) from {source} c {form} group by c.profile_id"
            assert target.rows(f"{sql} order by c.profile_id") == expected


def test_grafana_rows_merge_by_name_and_mark_cuts(target, profiles):
    sql = (ROOT / "examples/grafana/flamegraph.sql").read_text()
    path, totals = [], []
    for level, value, _, label in target.rows(sql):
        path[level:] = [label]
        totals.append((tuple(path[1:]), value))

    def prefixes(sample):
        whole = tuple(path_of(sample).split(" > "))
        return [whole[:length] for length in range(len(whole) + 1)]

    assert sorted(totals) == sorted(add_up(profiles[-1], prefixes).items())


def test_the_cookbook_gives_the_same_on_both_databases(postgres, tmp_path):
    demo = ROOT / "examples/demo"
    sqlite = convert(demo / "puzzles.data", "--debug-dir", demo)
    perf2db(demo / "puzzles.data", "--debug-dir", demo, "-o", postgres)
    blocks = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.S)
    recipes = [sql for sql in blocks if "stack_functions" in sql]
    assert len(recipes) >= 4
    for sql in recipes:
        assert sorted(postgres.rows(sql), key=str) == sorted(sqlite.rows(sql), key=str)


def totals_by_function(database):
    return Counter(
        database.rows(
            "select event_id, f.dso, f.function, sum(period)"
            " from stack_costs c join stack_functions f on f.stack_id = c.stack_id group by 1, 2, 3"
        )
    )


def check_against_rollups(database):
    rollups = "select event_id, dso, function, total_period from function_costs where dso <> ''"
    expected = Counter(database.rows(rollups))
    assert expected and expected == {k: n for k, n in totals_by_function(database).items() if k[1]}


def test_deep_stacks_wide_trees_and_many_events(target, tmp_path):
    functions = [f"step{number}" for number in range(300)]
    deep = [functions[number % 250] for number in range(1000)]
    samples = [Sample([*deep, leaf], 3) for leaf in functions[200:]]
    for event in ("page-faults", "context-switches"):
        samples += [Sample(["step0", leaf], 5, event) for leaf in functions]
    Library(tmp_path / "libtoy.so", functions).store(target, samples)
    check_against_rollups(target)
    expected = [(" > ".join(sample.stack), 3) for sample in samples[:100]]
    rows = hot_paths(target, "--event", "cpu-clock")
    assert sorted((path.removeprefix(f"{CUT} > "), n) for path, n in rows) == sorted(expected)


def test_symbolize_and_delete_keep_the_index_in_step(target, binary, sites, tmp_path):
    copy, samples = tmp_path / "libboth.so", draw(5, sites, 200)
    copy.write_bytes(binary.read_bytes())
    recording = write(tmp_path / "perf.data", copy, samples)
    copy.unlink()
    perf2db(recording, "--max-stack", MAX_STACK, "-o", target)
    assert target.value("select count(function) from stack_functions") == 0
    perf2db("symbolize", target, "--debug-dir", binary.parent)
    check_against_rollups(target)
    assert dict(hot_paths(target)) == add_up(samples, lambda sample: [path_of(sample)])
    perf2db("delete", target, "--profile", "1")
    for table in ("stack_paths", "path_functions", "function_bitmaps"):
        assert target.value(f"select count(*) from {table}") == 0


def test_an_upgrade_derives_the_index(tmp_path):
    database = unpack(tmp_path / "old.db")
    before = hot_paths(database, "-p", "all")
    perf2db("upgrade", database)
    check_against_rollups(database)
    assert before and hot_paths(database, "-p", "all") == before
    assert database.value("select count(*) from stack_endings where is_cut is null") == 0


def test_the_stored_hash_never_changes(tmp_path):
    """Profiles of different releases are merged by it. The two numbers are XXH3 of the names."""
    expected = 0
    for name_hash in (0x49DE89CB7AF55EE5, 0x2DC5DD9B071346C3):
        expected ^= name_hash
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            expected = (expected ^ expected >> shift) * factor % 2**64
    library = Library(tmp_path / "libtoy.so", ["main", "parse"])
    database = convert(library.write([Sample(["main", "parse"])]))
    assert database.rows("select path_hash, path from stack_names") == [
        (expected >> 1, "main > parse")
    ]
