"""Code that is not where, or does not look like, the file that it comes from."""

import struct
import subprocess
import zipfile
from contextlib import contextmanager

import pytest
from support.known_code import Library
from support.perf_writer import Recording
from support.product import convert
from support.programs import build, record, run

ROUNDS, FOR_EVER = 100_000_000, 10**13
BASE, HUGE_PAGE = 0x7F0000000000, 2 << 20
MAP_SHARED, MAP_HUGETLB = 1, 0x40000


def hottest(database):
    query = "select dso, symbol from sample_details group by 1, 2 order by count(*) desc limit 1"
    return database.rows(query)[0]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("moved") / "program"
    return build(path, "moved_code.c", "-O1", "-g", "-D_GNU_SOURCE")


@contextmanager
def running(*command):
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("options", ["", "-z", "-d", "--call-graph dwarf"])
@pytest.mark.parametrize("pages", ["huge", "small"])
def test_code_moved_to_anonymous_memory(program, tmp_path, pages, options):
    database = convert(record(tmp_path / "perf.data", options, program, pages, ROUNDS))
    assert hottest(database) == ("program", "spin")
    if "dwarf" in options:
        assert all("main" in stack for stack in database.stacks() if stack[:1] == ["spin"])


@pytest.mark.parametrize("options", ["", "-z"])
def test_code_moved_before_the_recording(program, tmp_path, options):
    with running(program, "huge", FOR_EVER) as process:
        recording = record(tmp_path / "perf.data", f"{options} -p {process.pid}", "sleep", "0.3")
    assert hottest(convert(recording)) == ("program", "spin")


def written(tmp_path, *mappings):
    """A program, a library, and then `mappings`. The sample is in the library's `work`."""
    recording, library = Recording(), Library(tmp_path / "library.so", "work")
    recording.event("cpu-clock")
    recording.mmap(0x400000, 0x1000, "/no/program", build_id="12" * 20)
    recording.mmap(BASE, 2 * HUGE_PAGE, library.path, build_id=library.build_id)
    for size, path, options in mappings:
        recording.mmap(BASE, size, path, **options)
    recording.sample(library.at(BASE, "work"))
    return hottest(convert(recording.write(tmp_path / "perf.data")))


def test_only_huge_pages_are_taken_for_a_librarys_moved_code(tmp_path):
    assert written(tmp_path, (HUGE_PAGE, "//anon", {})) == ("library.so", "work")
    in_hugetlbfs = "/dev/hugepages/libhugetlbfs.tmp.x (deleted)", {"flags": 2 | MAP_HUGETLB}
    assert written(tmp_path, (HUGE_PAGE, *in_hugetlbfs)) == ("library.so", "work")
    # The library may have been unloaded, and a JIT been given its place.
    assert written(tmp_path, (0x4000, "//anon", {})) == ("[jit]", None)
    assert written(tmp_path, (4 * HUGE_PAGE, *in_hugetlbfs)) == ("[jit]", None)
    shared = {"flags": MAP_SHARED, "inode": 7}
    assert written(tmp_path, (0x4000, "/memfd:doublemapper (deleted)", shared)) == ("[jit]", None)


def test_a_program_run_from_memory_and_both_remedies(program, tmp_path):
    with running(program, "memfd", FOR_EVER) as process:
        recording = record(tmp_path / "live.data", f"-z -p {process.pid}", "sleep", "0.3")
        assert hottest(convert(recording)) == ("memfd:payload", "spin")
    late = convert(recording)
    assert hottest(late) == ("memfd:payload", None)
    remedy = late.value("select remedy from dsos where name = 'memfd:payload'")
    assert "while the process runs" in remedy and "--buildid-mmap" in remedy
    recording = record(tmp_path / "perf.data", "--buildid-mmap", program, "memfd", ROUNDS)
    assert hottest(convert(recording, "--debug-dir", program.parent)) == ("memfd:payload", "spin")


@pytest.mark.parametrize("kept", ["whole", "debug file"])
@pytest.mark.parametrize("flags", ["-no-pie", "-no-pie -fuse-ld=gold", "-pie"])
def test_patchelf_moves_code_and_keeps_the_build_id(tmp_path, flags, kept):
    steps = (
        f"__attribute__((noinline)) void step{n}(long n) {{ while (n--) sink += n * {n + 99}; }}\n"
        for n in range(300)
    )
    source, shipped = tmp_path / "app.c", tmp_path / "app"
    source.write_text(f"volatile long sink; {''.join(steps)} int main() {{ step20({ROUNDS}); }}")
    (tmp_path / "built").mkdir()
    built = build(tmp_path / "built/app", source, "-O1", "-g", *flags.split())
    run("strip", built, "-o", shipped)
    run("patchelf", "--set-rpath", "/opt/vendor/lib" * 20, shipped)
    if kept == "debug file":
        run("objcopy", "--only-keep-debug", built)
    recording = record(tmp_path / "perf.data", "-N", shipped)
    shipped.unlink()
    assert hottest(convert(recording, "--debug-dir", built.parent)) == ("app", "step20")


def write_zip(path, libraries):
    """Stores each library at the start of a page, as zipalign does, and gives their offsets."""
    offsets = []
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest", "x" * 9000, zipfile.ZIP_DEFLATED)
        for library in libraries:
            entry = zipfile.ZipInfo(f"lib/{library.path.name}")
            data = archive.fp.tell() + 30 + len(entry.filename) + 4
            entry.extra = struct.pack("<HH", 0xD935, -data % 4096) + bytes(-data % 4096)
            archive.writestr(entry, library.path.read_bytes())
            offsets.append(data + -data % 4096)
    return offsets


def test_libraries_in_a_zip_file(tmp_path):
    libraries = [Library(tmp_path / f"lib/lib{name}.so", name) for name in ("one", "two")]
    archive = tmp_path / "app.apk"
    offsets = write_zip(archive, libraries)

    def names(describe, *options):
        recording = Recording()
        recording.event("cpu-clock")
        for number, (library, offset) in enumerate(zip(libraries, offsets)):
            path, start, identity = describe(library, offset)
            base = BASE + number * HUGE_PAGE
            recording.mmap(base + 0x1000, 0x1000, path, start + 0x1000, **identity)
            recording.sample(library.at(base, ("one", "two")[number]))
        return convert(recording.write(tmp_path / "perf.data"), *options).stacks()

    def by_build_id(library, offset):
        return archive, offset, {"build_id": library.build_id}

    def as_simpleperf_does(library, _):
        return f"{archive}!/lib/{library.path.name}", 0, {"build_id": library.build_id}

    both = [["one"], ["two"]]
    assert names(lambda _, offset: (archive, offset, {"inode": 7}), "--symfs", "/") == both
    assert names(by_build_id) == names(as_simpleperf_does) == both
    archive.unlink()
    assert names(by_build_id) == [[None], [None]]
    assert names(by_build_id, "--debug-dir", tmp_path / "lib") == both
