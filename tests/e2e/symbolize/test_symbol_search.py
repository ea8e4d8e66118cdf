"""Where an import finds binaries and debug files, and which ones it refuses."""

import os
import platform
import re
import shutil
import socket
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.oracle import address_of, resolve
from support.perf_writer import Recording
from support.product import PERF2DB, Database, convert, perf2db
from support.programs import build, need_perf, record, run

BASE = 0x7F0000000000
PAGE = os.sysconf("SC_PAGESIZE")
HERE = {"hostname": platform.node(), "arch": platform.machine(), "osrelease": platform.release()}
WITH_LINES, NAME_ONLY, NOTHING = ("outer", True), ("outer", False), (None, False)


class Program:
    """inlines.c as it was built, and how a loader would map it."""

    def __init__(self, path, *flags, compiler="gcc"):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = build(path, "inlines.c", "-O2", "-g", *flags, compiler=compiler)
        headers = run("readelf", "-nlW", path)
        found = re.search(r"Build ID: (\w+)", headers)
        self.build_id = found and found[1]
        segment = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers)
        offset, start, size = (int(number, 16) for number in segment.groups())
        self.address = address_of(path, "outer")
        self.offset = self.address - start + offset
        self.map_offset = offset - offset % PAGE
        self.map_size = -(-(start % PAGE + size) // PAGE) * PAGE

    def inode(self):
        status = self.path.stat()
        return {
            "inode": status.st_ino,
            "device": (os.major(status.st_dev), os.minor(status.st_dev)),
        }

    def add_to(self, recording, pid=4194000, size=None, path=None, **evidence):
        """Adds a sample in `outer`. Without other evidence the mapping has the build id."""
        evidence = evidence or {"build_id": self.build_id}
        size, path = size or self.map_size, path or self.path
        recording.mmap(BASE, size, path, self.map_offset, pid=pid, **evidence)
        recording.sample(BASE + self.offset - self.map_offset, pid=pid)

    def recording(self, origin=None, name="perf.data", **options):
        recording = Recording(**(origin or {}))
        recording.event("cpu-clock")
        self.add_to(recording, **options)
        return recording.write(Path.home() / name)

    def split(self, debug_file, link=False):
        """Moves the symbols and the DWARF to another file."""
        debug_file.parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", self.path, debug_file)
        run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, self.path)
        return debug_file

    def move(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return self.path.rename(path)

    def id_path(self, ending=""):
        return f".build-id/{self.build_id[:2]}/{self.build_id[2:]}{ending}"


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path / "bin/program")


def outcome(recording, *options):
    """The sample's function and whether it has a line; then the source; then the problem."""
    database = convert(recording, *options)
    ((symbol, line),) = database.rows("select symbol, line from sample_details")
    ((source, problem, remedy),) = database.rows("select symbol_source, problem, remedy from dsos")
    assert bool(problem) == bool(remedy) == (line is None)
    return (symbol, line is not None), source, problem


def refusal(recording, *options):
    named, source, problem = outcome(recording, *options)
    assert (named, source) == (NOTHING, None)
    return problem


def test_recorded_path(program):
    assert outcome(program.recording()) == (WITH_LINES, "recorded path", None)


def test_another_build_is_never_used(program):
    recording = program.recording()
    Program(program.path, "-O1")
    assert "is another build" in refusal(recording)
    assert "is another build" in refusal(recording, "--symfs", "/")
    assert "is another build" in refusal(recording, "--debug-dir", program.path.parent)


@pytest.mark.parametrize("entry", ["/elf", ""])
def test_build_id_cache_old_and_new(program, tmp_path, private_home, entry):
    recording = program.recording()
    program.move(private_home / ".debug" / program.id_path(entry))
    assert outcome(recording) == (WITH_LINES, "build-id cache", None)
    archive = (private_home / ".debug").rename(tmp_path / "archive")
    assert refusal(recording) == "the file was not found"
    assert outcome(recording, "--buildid-dir", archive)[0] == WITH_LINES


def test_short_build_id_that_old_perf_padded(tmp_path):
    program = Program(tmp_path / "program", "-Wl,--build-id=md5")
    recording = program.recording(build_id=program.build_id + "00" * 4)
    program.move(Path.home() / ".debug" / program.id_path("/elf"))
    assert outcome(recording)[0] == WITH_LINES


def test_symfs_with_its_own_debug_folder(program, tmp_path):
    recording, root = program.recording(), tmp_path / "root"
    program.split(root / "usr/lib/debug" / program.id_path(".debug"))
    program.move(root / program.path.relative_to("/"))
    assert outcome(recording, "--symfs", f"{root}/") == (WITH_LINES, "symfs", None)


def test_debug_dir_of_any_layout(program, tmp_path):
    recording, folder = program.recording(), tmp_path / "symbols"
    program.split(folder / "a/b/c/anything.bin")
    program.move(folder / "z/what ran")
    Program(folder / "a/program", "-O1")
    os.mkfifo(folder / "a/fifo")
    (folder / "a/loop").symlink_to(folder)
    (folder / "a/empty").touch()
    assert outcome(recording, "--debug-dir", folder) == (WITH_LINES, "debug-dir", None)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
@pytest.mark.parametrize("folder", ["bin", "bin/.debug"])
def test_debuglink(tmp_path, folder, flags):
    program = Program(tmp_path / "bin/program", *flags)
    debug_file = program.split(tmp_path / folder / "program.debug", link=True)
    recording = program.recording(HERE, **program.inode())
    assert outcome(recording) == (WITH_LINES, "debuglink", None)
    Program(tmp_path / "other", "-O1", *flags).split(debug_file)
    named, source, problem = outcome(recording)
    assert (named, source) == (NOTHING, "recorded path") and "stripped" in problem


def test_symbols_without_debug_info(program):
    run("strip", "--strip-debug", program.path)
    named, _, problem = outcome(program.recording())
    assert named == NAME_ONLY and "no lines" in problem


@pytest.mark.parametrize(
    "flags", ["-pie", "-no-pie", "-fuse-ld=lld", "-fuse-ld=gold", "-Wl,-z,noseparate-code"]
)
def test_a_debug_file_alone_places_the_code_or_is_refused(tmp_path, flags):
    need_perf()
    program = Program(tmp_path / "program", flags)
    real = record(tmp_path / "real.data", "-N -F 5000", program.path, "10000000")
    query = (
        "select file_offset, address, function, line from locations join stacks"
        " on locations.id = location_id join sample_details on stacks.id = stack_id"
        " where dso = 'program' and symbol = 'outer' order by 1"
    )
    with_binary = convert(real).rows(query)
    folder = program.split(tmp_path / "symbols/program.debug").parent
    program.path.unlink()
    assert with_binary and convert(real, "--debug-dir", folder).rows(query) == with_binary
    misfit = program.recording(size=program.map_size + 64 * PAGE)
    assert "only its debug file was found" in refusal(misfit, "--debug-dir", folder)
    assert convert(misfit, "--debug-dir", folder).column("select address from locations") == [None]


@pytest.mark.parametrize("kind", ["fifo", "folder", "text", "empty", "cut"])
def test_what_stands_at_a_recorded_path_is_not_trusted(program, kind):
    recording, content = program.recording(), program.path.read_bytes()
    program.path.unlink()
    make, problem = {
        "fifo": (os.mkfifo, "not a regular file"),
        "folder": (os.mkdir, "not a regular file"),
        "text": (lambda path: path.write_text("#!/bin/sh\n"), "not an ELF file"),
        "empty": (Path.touch, "not an ELF file"),
        "cut": (lambda path: path.write_bytes(content[:5000]), "damaged or cut short"),
    }[kind]
    make(program.path)
    assert problem in refusal(recording)


def test_a_device_at_a_recorded_path_is_not_opened(program):
    assert "not a regular file" in refusal(program.recording(path="/dev/null"))


def test_without_a_build_id_the_evidence_decides(program):
    inode = program.inode()
    assert outcome(program.recording(HERE, **inode))[0] == WITH_LINES
    assert outcome(program.recording(HERE, version=1))[0] == WITH_LINES
    unknown = dict.fromkeys(HERE)
    assert outcome(program.recording(unknown, **inode))[0] == WITH_LINES
    for origin, evidence, problem in [
        ({**HERE, "hostname": "elsewhere"}, inode, "another machine"),
        ({**HERE, "osrelease": "2.6.32"}, inode, "another machine or kernel"),
        (unknown, {"version": 1}, "does not say which machine"),
        (HERE, {**inode, "inode": inode["inode"] + 1}, "inode or device differs"),
        (HERE, {**inode, "size": 1 << 24}, "another size"),
        (HERE, {"version": 1, "size": program.map_size + PAGE}, "another size"),
        (HERE, {"version": 1, "path": f"{program.path} (deleted)"}, "was deleted"),
    ]:
        recording = program.recording(origin, **evidence)
        assert problem in refusal(recording)
        assert outcome(recording, "--symfs", "/") == (WITH_LINES, "symfs", None)
    foreign = program.recording({"arch": "s390x"}, **inode)
    assert "another architecture" in refusal(foreign, "--symfs", "/")


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
def test_a_file_overwritten_after_the_recording_is_refused(program, tmp_path, copy):
    other = Program(tmp_path / "other", "-O1")
    recording = program.recording(HERE, **program.inode())
    time.sleep(0.02)
    copy(other.path, program.path)
    assert "changed after the recording" in refusal(recording)


def test_a_batch_judges_each_recording_by_its_own_evidence(program, tmp_path):
    stale = program.recording(HERE, "stale.data", pid=4194001, **program.inode())
    os.utime(stale, (time.time() - 5,) * 2)
    fresh = program.recording(HERE, "fresh.data", **program.inode())
    perf2db(stale, fresh, "-o", tmp_path / "both.db")
    assert Database(tmp_path / "both.db").rows(
        "select profile, symbol from sample_details order by 1"
    ) == [("fresh.data", "outer"), ("stale.data", None)]


@pytest.mark.parametrize("budget", ["0", "1024"])
def test_a_batch_gives_the_same_names_whatever_the_cache_holds(program, tmp_path, budget):
    recordings = [program.recording(name=f"{n}.data", pid=4194000 + n) for n in range(6)]
    perf2db(*recordings, "--symbol-cache", budget, "--jobs", "3", "-o", tmp_path / "all.db")
    rows = Database(tmp_path / "all.db").rows("select symbol, line > 0 from sample_details")
    assert rows == [WITH_LINES] * 6


def test_real_compressed_recording_before_and_after_a_rebuild(program, tmp_path):
    recording = record(tmp_path / "perf.data", "-z -F 5000", program.path, "10000000")
    query = "select distinct symbol from sample_details where dso = 'program'"
    assert "outer" in convert(recording).column(query)
    Program(program.path, "-O1")
    assert convert(recording).column(query) == [None]


def test_two_files_at_one_path(program, tmp_path):
    recording = Recording()
    recording.event("cpu-clock")
    program.add_to(recording, pid=4194001)
    program.move(tmp_path / "kept/first")
    second = Program(program.path, "-O0")
    second.add_to(recording, pid=4194002)
    database = convert(recording.write(tmp_path / "perf.data"), "--debug-dir", tmp_path / "kept")
    assert database.column("select symbol from sample_details") == ["outer", "outer"]
    assert database.column("select address from locations") == [program.address, second.address]


@contextmanager
def running(*command):
    """Starts a command that becomes the program, and keeps it alive but stopped."""
    with subprocess.Popen([*map(str, command)]) as process:
        try:
            deadline = time.monotonic() + 60
            while "/program" not in Path(f"/proc/{process.pid}/maps").read_text():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            process.send_signal(19)
            yield process
        finally:
            process.kill()


def need_user_namespaces():
    if subprocess.run(["unshare", "-Urmn", "true"], check=False).returncode:
        pytest.skip("user namespaces are not permitted")


def test_a_binary_in_a_container(program, tmp_path):
    need_user_namespaces()
    inside = Program(tmp_path / "image/program", "-O1")
    folder = program.path.parent
    script = f"mount -t tmpfs t {folder} && cp {inside.path} {folder} && exec {program.path} $0"
    with running("unshare", "-Urm", "sh", "-c", script, 10**12) as process:
        status = os.stat(f"/proc/{process.pid}/root{program.path}")
        inode = {"inode": status.st_ino, "device": (0, os.minor(status.st_dev))}
        where = {"pid": process.pid, "path": program.path}
        by_inode = inside.recording(HERE, "inode.data", **where, **inode)
        by_id = inside.recording(HERE, "id.data", **where)
        for recording in (by_inode, by_id):
            assert outcome(recording) == (WITH_LINES, "live process", None)
    assert "inode or device differs" in refusal(by_inode)
    assert "another build" in refusal(by_id)
    assert outcome(by_id, "--debug-dir", inside.path.parent)[0] == WITH_LINES


def test_a_deleted_binary(program):
    with running(program.path, 10**12) as process:
        inode = program.inode()
        program.path.unlink()
        path = f"{program.path} (deleted)"
        recording = program.recording(HERE, pid=process.pid, path=path, **inode)
        assert outcome(recording) == (WITH_LINES, "live process", None)
    assert refusal(recording) == "the file was not found"


def test_a_foreign_binary(tmp_path):
    flags = ["-shared", "-fPIC", "-nostdlib"]
    program = Program(tmp_path / "program", *flags, compiler="aarch64-linux-gnu-gcc")
    assert outcome(program.recording({"arch": "aarch64"}))[0] == WITH_LINES


def test_an_object_without_program_headers(program):
    recording, content = program.recording(), bytearray(program.path.read_bytes())
    struct.pack_into("H", content, 56, 0)
    program.path.write_bytes(content)
    assert outcome(recording)[0] == WITH_LINES


def test_only_the_same_kernels_vdso_is_used(tmp_path):
    start, end = re.search(r"(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text()).groups()
    with open("/proc/self/mem", "rb") as memory:
        memory.seek(int(start, 16))
        (tmp_path / "vdso").write_bytes(memory.read(int(end, 16) - int(start, 16)))
    found = re.search(r"(\w+) T (__\w+_gettimeofday)", run("nm", "-D", tmp_path / "vdso"))
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", tmp_path / "vdso"))[1]

    def symbol(origin, **evidence):
        recording = Recording(**origin)
        recording.event("cpu-clock")
        recording.mmap(BASE, 0x2000, "[vdso]", **evidence)
        recording.sample(BASE + int(found[1], 16))
        return outcome(recording.write(tmp_path / "perf.data"))[0][0]

    assert symbol(HERE) == symbol({}, build_id=build_id) == found[2]
    assert symbol({}) is symbol(HERE, build_id="12" * 20) is None


def test_a_relocatable_object_is_relocated(tmp_path):
    module = build(tmp_path / "module.o", "inlines.c", "-O1", "-g", "-gz", "-c")
    run("xz", "--keep", module)
    address = address_of(module, "outer")
    (frames,) = resolve(f"{module}.xz", [address]).values()
    assert frames[-1].name == "outer" and frames[-1].file.endswith("inlines.c")


@contextmanager
def listener():
    """A loopback port that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server, f"http://127.0.0.1:{server.getsockname()[1]}"


@contextmanager
def debuginfod(folder, build_id):
    """Gives the words that run a command beside the server, with its address in the environment.

    The server listens on every interface, so it gets a network that has only loopback.
    """
    need_user_namespaces()
    script = f"ip link set lo up && echo && exec debuginfod -p 8002 -d :memory: -c 1 -F {folder}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    path = {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    with subprocess.Popen(["unshare", "-Urn", "sh", "-c", script], env=path, **pipes) as server:
        try:
            assert server.stdout.readline()
            beside = ["nsenter", f"--target={server.pid}", "-U", "-n", "--preserve-credentials"]
            beside += ["env", "DEBUGINFOD_URLS=http://127.0.0.1:8002"]
            deadline = time.monotonic() + 60
            for kind in ("debuginfo", "executable"):
                probe = ["debuginfod-find", kind, build_id]
                while subprocess.run(
                    [*beside, f"DEBUGINFOD_CACHE_PATH={folder}-{time.time_ns()}", *probe],
                    capture_output=True,
                    check=False,
                ).returncode:
                    assert server.poll() is None and time.monotonic() < deadline
                    time.sleep(0.05)
            yield beside
        finally:
            server.kill()


@pytest.fixture
def without_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_debuginfod_is_asked_only_when_it_is_named(program, tmp_path, without_proxy):
    recording, served = program.recording(), tmp_path / "served"
    program.split(served / "program.debug")
    program.move(served / "program")
    unknown = program.recording(name="unknown.data", build_id="12" * 20)
    with debuginfod(served, program.build_id) as beside:
        run(*beside, PERF2DB, recording, unknown, "-o", tmp_path / "perf.db")
    assert Database(tmp_path / "perf.db").rows(
        "select symbol, line > 0, symbol_source, problem from sample_details"
        " join dsos using (profile_id) order by profile"
    ) == [(*WITH_LINES, "debuginfod", None), (None, None, None, "the file was not found")]
    # Not even what it left in the cache is used without the variable.
    assert refusal(recording) == "the file was not found"


def test_debuginfod_that_is_down_costs_only_the_lines(program, monkeypatch, without_proxy):
    run("strip", "--strip-debug", program.path)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{closed.getsockname()[1]}")
        named, _, problem = outcome(program.recording())
    assert named == NAME_ONLY and "could not be reached" in problem


def test_slow_debuginfod_is_waited_for_once(tmp_path, monkeypatch, without_proxy):
    recording = Recording()
    recording.event("cpu-clock")
    for number in range(1, 21):
        recording.mmap(number << 20, PAGE, f"/no/{number}", build_id=f"{number:040}")
        recording.sample(number << 20)
    with listener() as (server, url):
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
        database = convert(recording.write(tmp_path / "perf.data"), "--threads", "1")
        connections = 0
        with pytest.raises(BlockingIOError):
            while True:
                server.accept()[0].close()
                connections += 1
    assert 1 <= connections <= 2
    assert database.value("select count(*) from dsos where problem like '%too slow%'") == 20


def test_debuginfod_that_accepts_no_connection_is_given_up(program, monkeypatch, without_proxy):
    recording = program.recording()
    program.path.unlink()
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server:
        # One connection fills the queue. The kernel would try the next for over two minutes.
        with socket.create_connection(server.getsockname()):
            monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.getsockname()[1]}")
            monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
            assert "too slow" in convert(recording, timeout=100).value("select problem from dsos")
    # The library's cache must not remember it as a file that no server has.
    assert not list(Path.home().glob(f"**/{program.build_id}/*"))
