"""What --itrace makes of Intel PT, against perf's own decoder and its SQL exporter."""

import re
from collections import Counter

import pytest
from support import stepping as s
from support.product import Database, convert, perf2db
from support.programs import run
from support.pt_recording import PtRecording
from support.traced_programs import ADDRESS, trace_of

EXPORTER = "/usr/lib/perf-core/scripts/python/export-to-sqlite.py"


def perf_script(path, letters, fields):
    printed = run("perf", "script", "--ns", f"--itrace={letters}", f"-Fhw:{fields}", "-i", path)
    return [line.replace("=>", "").split() for line in printed.splitlines()]


def stored_branches(db):
    end = f"coalesce((select {ADDRESS} from locations l where l.id = {{}}_location_id), 0)".format
    rows = db.rows(f"select {end('from')}, {end('to')} from branches order by id")
    return [(source % 2**64, target % 2**64) for source, target in rows]


@pytest.mark.parametrize(
    "way, letters, has_kernel",
    [
        ("plain", "b", False),
        ("signals", "b", True),
        ("longjmp", "bc", False),
        ("tail", "br", False),
    ],
)
def test_branches(traced, tmp_path, way, letters, has_kernel):
    stepped, kernel = traced.run(way), traced.kernel() if has_kernel else None
    steps = kernel.around(stepped.steps) if kernel else stepped.steps
    path = trace_of(stepped, steps, kernel=kernel).write(tmp_path / "data")
    expected = [(int(ip, 16), int(to, 16)) for ip, to in perf_script(path, letters, "ip,addr")]
    db = convert(path, f"--itrace={letters}")
    assert stored_branches(db) == expected
    assert db.value("select sample_count from events where name = 'branches'") == len(expected)
    if letters == "b":  # which also shows that perf reads the trace as it was meant
        taken = [step.address for step in steps if step.is_taken_branch]
        assert [source for source, _ in expected if source] == taken


def test_instruction_samples_with_their_last_branches(traced, tmp_path):
    stepped = traced.run("plain")
    path = trace_of(stepped).write(tmp_path / "data")
    db = convert(path, "--itrace=i1000igl8")
    addresses = db.column(
        f"select {ADDRESS} from samples s join stacks k on k.id = stack_id"
        " join locations l on l.id = location_id order by s.id"
    )
    assert addresses == [step.address for step in stepped.steps[999::1000]]
    printed = perf_script(path, "i1000il8", "ip,brstack")
    assert addresses == [int(words[0], 16) for words in printed]
    entries = [entry.split("/")[:2] for words in printed for entry in words[1:]]
    assert stored_branches(db) == [(int(source, 16), int(to, 16)) for source, to in entries]
    assert set(db.column("select period from samples")) == {1000}
    assert {stack[-1] for stack in db.stacks()} == {"_start"}
    assert db.value("select count(*) from calls") == 0


def test_instruction_samples_by_time(traced, tmp_path):
    stepped = traced.run("plain")
    db = convert(trace_of(stepped).write(tmp_path / "data"), "--itrace", "i2us,g2")
    times = db.column("select time_ns from samples order by id")
    assert len({time // 2000 for time in times}) == len(times) > 30
    assert len(stepped.steps) - 2500 < db.value("select sum(period) from samples")
    assert max(len(set(stack)) for stack in db.stacks("location_id")) == 2


def exported(path, letters):
    database = path.with_name("exported.db")
    script = ["-s", EXPORTER, database, "branches", "calls"]
    run("perf", "script", f"--itrace={letters}", "-i", path, *script)
    return Database(database)


def test_calls_equal_the_exporters(traced, tmp_path):
    path = trace_of(traced.run("plain"), timing=("tsc",)).write(tmp_path / "data")
    names = "('main', 'plain', 'middle', 'leaf', 'recurse', 'tail_caller')"
    theirs = exported(path, "be").rows(
        "select p.symbol, parent_symbol, call_time, elapsed_time from calls_view"
        f" join call_paths_view p on p.id = call_path_id where p.symbol in {names}"
    )
    ours = convert(path).rows(
        "select function, caller, start_ns, duration_ns from call_details"
        f" where function in {names}"
    )
    assert len(ours) == 366 and Counter(ours) == Counter(theirs)


def test_ptwrite_and_power_events_equal_the_exporters(traced, tmp_path):
    stepped = traced.run("ptwrite")
    trace = PtRecording()
    trace.start(stepped)
    trace.switch_in()
    pause = next(i for i, step in enumerate(stepped.steps) if step.kind == s.PTWRITE)
    trace.run(stepped.steps[:pause])
    trace.writer.sleep(stepped.steps[pause].address, 0x21, 2, trace.tick)
    trace.run(stepped.steps[pause:])
    trace.exit()
    path = trace.write(tmp_path / "data")
    db, theirs = convert(path, "--itrace=wp"), exported(path, "bwpe")
    fields = "select number from tracepoint_fields where event = ? and field = ? order by sample_id"
    assert db.column(fields, "ptwrite", "payload") == [1000, 2000, 3000]
    assert db.column("select function from sample_details where event = 'ptwrite'") == 3 * [
        "write_values"
    ]
    for event, columns in {
        "ptwrite": "payload",
        "cbr": "cbr",
        "mwait": "hints extensions",
        "pwre": "cstate subcstate hw",
        "exstop": "exact_ip",
        "pwrx": "deepest_cstate last_cstate wake_reason",
    }.items():
        for column in columns.split():
            expected = theirs.column(f"select {column} from {event} order by id")
            assert db.column(fields, event, column) == expected != []


@pytest.mark.parametrize(
    "spec, message",
    [
        ("bx", r"x \(transactions\) is not supported"),
        ("q", r"q \(quicker decoding\) is not supported"),
        ("bY", "'Y' does not begin with one of perf's letters"),
        ("i10k", "one of the units"),
        ("il2000", "from 1 to 1024"),
        ("bl", "add to the samples of i"),
        ("e-o", "flags of e"),
        ("", "needs letters"),
        ("M", r"M \(memory events\) does not apply to Intel PT"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(traced, tmp_path, spec, message):
    path = trace_of(traced.run("tail")).write(tmp_path / "data")
    done = perf2db(path, "-o", tmp_path / "db", "--itrace", spec, status=None)
    assert done.returncode and re.search(message, done.stderr)
