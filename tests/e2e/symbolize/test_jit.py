"""Names and lines of code that a runtime made."""

import os
import re
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from support.jit_dump import JitDump
from support.jit_recording import (
    CODE,
    HERE,
    PID,
    anonymous_recording,
    dso,
    dump_recording,
    imported,
    names,
)
from support.perf_writer import Recording
from support.product import PERF2DB, Database, convert, perf2db
from support.programs import PROGRAMS, build, need_perf, record, run

LEAVES = """from samples s join stacks k on k.id = s.stack_id
    join frames r on r.location_id = k.location_id join functions f on f.id = r.function_id
    join dsos d on d.id = f.dso_id where d.name = '[jit]'"""


def count_functions(symbols):
    """Tiers and overloads share a row of `functions`, which keeps one of their symbols."""
    tier_or_signature = r"^(JS|LazyCompile|Function):[~^+*]?|(?<=:)[~^+*]|^\S+ (?=\S+\()|\(.*\)$"
    return Counter(re.sub(tier_or_signature, "", symbol) for symbol in symbols)


def symbol_counts(db):
    return count_functions(
        db.column(f"select f.linkage_name {LEAVES} and f.name not like '% | ...'")
    )


def perfs_symbol_counts(data):
    lines = run("perf", "script", "-i", data, "-G", "-F", "ip,sym,dso").splitlines()
    found = (
        re.fullmatch(r"\s*\w+ (.*) \(.*(perf-\d+\.map|jitted-.*\.so)\)", line) for line in lines
    )
    return count_functions(match[1] for match in found if match and match[1] != "[unknown]")


def assert_symbols_are_perfs(db, data):
    """Where an address held several functions, perf names one of them, and perf2db no symbol."""
    ours, perfs = symbol_counts(db), perfs_symbol_counts(data)
    uncertain = db.value(f"select count(*) {LEAVES} and f.name like '% | ...'")
    assert not ours - perfs and (perfs - ours).total() == uncertain


def remove_perf_maps(db):
    for path in db.column("select path from dsos where kind = 'perf_map'"):
        Path(path).unlink(missing_ok=True)


def test_node_with_a_perf_map(tmp_path):
    command = ["node", "--perf-basic-prof", PROGRAMS / "hot.js"]
    data = record(tmp_path / "perf.data", "-N", *command, cwd=tmp_path)
    db = convert(data)
    assert_symbols_are_perfs(db, data)
    remove_perf_maps(db)
    top = "select function from function_costs where dso = '[jit]' order by self_samples desc"
    assert db.column(top)[0] == "fib"


def test_node_with_a_jitdump_and_injected(tmp_path):
    script = PROGRAMS / "hot.js"
    command = ["node", "--perf-prof", script]
    data = record(tmp_path / "perf.data", "-N -k mono", *command, cwd=tmp_path)
    db = convert(data)
    places = db.rows("select distinct file, line from sample_details where function = 'fib'")
    assert {file for file, _ in places} == {str(script)}
    assert {2} <= {line for _, line in places} <= {1, 2, 3, None}

    injected = tmp_path / "injected.data"
    run("perf", "inject", "--jit", "-i", data, "-o", injected, cwd=tmp_path)
    # The injected files also cover V8's built-in code, which lies in node's own binary.
    expected = perfs_symbol_counts(injected)
    assert all(symbol_counts(db)[name] == expected[name] for name in expected if ".js:" in name)
    costs = "select self_samples from function_costs where dso = '[jit]' and function = 'fib'"
    assert convert(injected).value(costs) == db.value(costs) > 100


def test_java_with_a_perf_map(tmp_path):
    need_perf()
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", tmp_path, PROGRAMS / "Hot.java")
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-cp", tmp_path]
    data = record(tmp_path / "perf.data", "-N -F 999", "java", *flags, "Hot")
    db = convert(data)
    assert symbol_counts(db) == perfs_symbol_counts(data)
    remove_perf_maps(db)
    costs = "select self_samples from function_costs where function = 'Hot.fib'"
    assert db.value(costs) == symbol_counts(db)["Hot.fib"] > 20


@pytest.mark.parametrize("options, expected", [("-k mono", ["first", "second"]), ("", [])])
def test_code_replaced_under_a_later_anonymous_mapping(tmp_path, options, expected):
    program = build(tmp_path / "tiny_jit", "tiny_jit.c", "-O1", "-fno-stack-protector")
    db = convert(record(tmp_path / "perf.data", f"-N {options}", program, cwd=tmp_path))
    in_order = db.column(f"select f.name {LEAVES} order by s.time_ns")
    assert in_order == sorted(in_order) and sorted(set(in_order)) == expected
    assert expected or "-k mono" in dso(db, "remedy", "jitdump")


def test_perf_map_in_a_live_container(tmp_path):
    need_perf(as_root=True)
    script = "console.log('ready'); (function inside() { for (;;); })()"
    inner = f'mount -t tmpfs none /tmp && cd /tmp && exec node --perf-basic-prof -e "{script}"'
    command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", inner]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as container:
        try:
            assert container.stdout.readline() == b"ready\n"
            pid = run("pgrep", "-P", container.pid).strip()
            db = convert(record(tmp_path / "perf.data", f"-N -p {pid}", "sleep", "0.5"))
        finally:
            container.kill()
    assert "inside" in names(db) or "Builtin:InterpreterEntryTrampoline" in names(db)
    assert dso(db, "symbol_path", "perf_map") == f"/proc/{pid}/root/tmp/perf-1.map"


@pytest.fixture
def local_map():
    path = Path(f"/tmp/perf-{PID}.map")
    path.write_text(f"{CODE:x} 10 hot\n")
    yield path
    path.unlink()


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", " \r\n")])
def test_a_reused_address_has_no_certain_name(local_map, start, newline):
    lines = [f"{CODE:x} 100 JS:~old /a.js:1:1", f"{CODE + 0x40:#018x} 0x10 new one", "", "junk"]
    local_map.write_bytes((start + newline.join(lines)).encode())
    db = imported(anonymous_recording(0x3F, 0x40, 0x4F, 0x50, **HERE))
    assert names(db) == ["old", "new one | ...", "new one | ...", "old"]
    assert "several functions" in dso(db, "problem", "perf_map")


def test_other_tiers_of_a_function_leave_its_name_certain(local_map):
    symbols = [(0, "JS:~f /a.js:1:1"), (0, "JS:*f /a.js:1:1")]
    symbols += [(0x100, "JS:*g /a.js:5:1"), (0x100, "JS:~h /a.js:9:1"), (0x100, "JS:*h /a.js:9:1")]
    local_map.write_text("".join(f"{CODE + at:x} 100 {symbol}\n" for at, symbol in symbols))
    assert names(imported(anonymous_recording(0, 0x100, **HERE))) == ["f", "h | ..."]


def test_map_of_another_host_must_be_pointed_to(local_map):
    recording = anonymous_recording(0)
    db = imported(recording)
    assert names(db) == [None] and "--debug-dir" in dso(db, "remedy", "perf_map")
    assert names(imported(recording, "--symfs", "/")) == ["hot"]


def test_map_older_than_its_process_is_refused(local_map):
    recording = anonymous_recording(0, start_time=time.monotonic_ns(), **HERE)
    assert names(imported(recording)) == ["hot"]
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    os.utime(local_map, (booted + time.monotonic() * 0.9 - 5,) * 2)
    db = imported(recording)
    perf2db("symbolize", db)
    assert names(db) == [None] and "older" in dso(db, "problem", "perf_map")


def test_map_of_another_user_is_refused(local_map):
    need_perf(as_root=True)
    os.chown(local_map, 54321, -1)
    db = imported(anonymous_recording(0, **HERE))
    assert names(db) == [None] and "another user" in dso(db, "problem", "perf_map")


def test_fifo_in_place_of_a_map(local_map):
    local_map.unlink()
    os.mkfifo(local_map)
    db = imported(anonymous_recording(0, **HERE))
    assert "not a regular file" in dso(db, "problem", "perf_map")


def test_many_symbols(tmp_path):
    count = 200_000
    order = (n * 7919 % count for n in range(count))
    text = "".join(f"{CODE + n * 32:x} 20 f{n}\n" for n in order)
    (tmp_path / f"perf-{PID}.map").write_text(text)
    chosen = range(0, count, 997)
    db = imported(anonymous_recording(*(n * 32 + 31 for n in chosen)), "--debug-dir", tmp_path)
    assert names(db) == [f"f{n}" for n in chosen]


def test_more_runtimes_than_descriptors(tmp_path):
    recording, pids = Recording(), range(1000, 1200)
    for pid in pids:
        (tmp_path / f"perf-{pid}.map").write_text(f"{CODE:x} 10 f{pid}\n")
        recording.mmap(CODE, 0x1000, "//anon", pid=pid)
        recording.sample(CODE, pid=pid)
    db = Database(tmp_path / "perf.db")
    data = recording.write(tmp_path / "perf.data")
    run("prlimit", "--nofile=64", PERF2DB, data, "--debug-dir", tmp_path, "-o", db)
    assert names(db) == [f"f{pid}" for pid in pids]


def busy_dump(**form):
    dump = JitDump(PID, **form)
    dump.lines(2 * 10**9, CODE, [(0, 10, b"a.lua"), (8, 11, b"\xff"), (16, 3, b"b.lua")])
    index = dump.load(2 * 10**9, CODE, 32, "moving")
    dump.move(4 * 10**9, index, CODE, CODE + 0x100, 32)
    dump.load(6 * 10**9, CODE, 16, "newcomer")
    return dump


BUSY_SAMPLES = [(1, 0), (3, 0), (3, 15), (3, 0x100), (5, 0), (5, 0x110), (7, 0), (7, 16)]
BUSY_NAMES = [None, "moving", "moving", None, None, "moving", "newcomer", None]


@pytest.mark.parametrize("big_endian", [False, True])
def test_code_moves_and_is_replaced(tmp_path, big_endian):
    db = imported(dump_recording(busy_dump(big_endian=big_endian).write(tmp_path), BUSY_SAMPLES))
    assert names(db) == BUSY_NAMES
    assert db.rows(
        "select file, line from sample_details where function = 'moving' order by time_ns, line"
    ) == [("a.lua", 10), ("a.lua", 11), ("b.lua", 3)]


def test_times_in_cycles(tmp_path):
    dump = JitDump(PID, counts_cycles=True)
    dump.load(2 * 10**9, CODE, 16, "early")
    dump.load(6 * 10**9, CODE, 16, "late")
    recording = dump_recording(dump.write(tmp_path), [(1, 0), (3, 0), (5, 0)], clock=None)
    # TIME_CONV: two cycles a nanosecond, and cycle 0 is at one second.
    recording.records.insert(0, recording.encode(79, struct.pack("<3Q", 10, 512, 10**9)))
    assert names(imported(recording)) == [None, "early", "late"]


def test_without_a_common_clock_only_reused_addresses_stay_unnamed(tmp_path):
    db = imported(dump_recording(busy_dump().write(tmp_path), [(3, 0), (3, 16), (5, 0x100)], None))
    assert names(db) == [None, "moving", "moving"]


def test_dump_cut_short(tmp_path):
    dump = busy_dump()
    dump.data = dump.data[:-3]
    db = imported(dump_recording(dump.write(tmp_path), BUSY_SAMPLES))
    assert names(db) == BUSY_NAMES[:6] + [None, None]
    assert "cut short" in dso(db, "problem", "jitdump")


def test_dump_of_another_process_is_refused(tmp_path):
    path = busy_dump().write(tmp_path)
    db = imported(dump_recording(path, [(3, 16)], inode=path.stat().st_ino + 1))
    assert names(db) == [None] and "not the file" in dso(db, "problem", "jitdump")
    busy_dump(created=(int(time.time()) + 60) * 10**6).write(tmp_path)
    db = imported(dump_recording(path, [(3, 16)]))
    assert names(db) == [None] and "after the recording" in dso(db, "problem", "jitdump")


def test_dump_that_arrives_later(tmp_path):
    db = imported(dump_recording(f"/srv/jit-{PID}.dump", [(3, 16), (7, 0)]))
    assert names(db) == [None, None]
    perf2db("symbolize", db, "--debug-dir", busy_dump().write(tmp_path).parent)
    assert names(db) == ["moving", None]


@pytest.mark.parametrize("repeat", [None, b"\xff"], ids=["node20", "node18"])
def test_v8_lines_with_garbled_file_names(tmp_path, repeat):
    dump = JitDump(PID, v8=True)
    for offset, symbol in [(0, "JS:*f /a.js:5:1"), (0x100, "JS:~g /other.js:1:1")]:
        garbage = b"\x07\0\xa9\x02\0\0\0\0\0"[: len(symbol) - 10]
        line = 1 if offset else 5
        dump.lines(1, CODE + offset, [(0x40, line, garbage), (0x48, line + 2, repeat or garbage)])
        dump.load(1, CODE + offset, 0x80, symbol)
    db = imported(dump_recording(dump.write(tmp_path), [(1, 8), (2, 0x107)]))
    assert db.stacks("file") == [["/a.js"], ["/other.js"]]
    assert db.stacks("line") == [[7], [1]]


def wait_until_open(pid, path):
    def is_open():
        try:
            return path in map(Path.readlink, Path(f"/proc/{pid}/fd").iterdir())
        except FileNotFoundError:  # Another file was closed while they were listed.
            return False

    deadline = time.monotonic() + 60
    while not is_open():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("is_buffered", [False, True])
def test_dump_grows_while_a_pipe_is_read(tmp_path, is_buffered):
    dump = JitDump(PID)
    dump.load(10**9, CODE, 16, "early")
    path = dump.write(tmp_path)
    if is_buffered:
        path.write_bytes(dump.data[:-5])
    recording = dump_recording(path, [])
    for second, count in [(2, 1), (3, 3000)]:
        for _ in range(count):
            recording.sample(CODE, pid=PID, time=second * 10**9)
        recording.round()
        recording.round()
    head = recording.to_bytes(pipe=True)
    recording.sample(CODE + 0x100, pid=PID, time=5 * 10**9)
    db = Database(tmp_path / "perf.db")
    with subprocess.Popen([PERF2DB, "-q", "-", "-o", db.path], stdin=subprocess.PIPE) as importer:
        importer.stdin.write(head)
        importer.stdin.flush()
        wait_until_open(importer.pid, path)
        dump.load(4 * 10**9, CODE + 0x100, 16, "late")
        with path.open("ab") as file:
            file.write(dump.data[file.tell() :])
        importer.communicate(recording.to_bytes(pipe=True)[len(head) :])
    assert importer.returncode == 0
    assert Counter(names(db)) == {"early": 3001, "late": 1}
