"""Programs that were overwritten or replaced after they ran, where times and build ids mislead."""

import shutil
import time

import pytest
from support.product import convert, perf2db
from support.programs import build, record

SOURCE = """volatile long sink;
__attribute__((noinline)) void NAME(void) { for (long i = 0; i < 50000000; i++) sink += i; }
int main(void) { NAME(); }
"""
OVERWRITE, MOVE, REBUILD = "cp new app", "mv new app", "rm app; cp new app"


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.c").write_text(SOURCE)
    for name, function in (("app", "old_function"), ("new", "new_function")):
        build(tmp_path / name, tmp_path / "app.c", "-g", "-O1", f"-DNAME={function}")


def hottest(database):
    """For each run of the program, in order."""
    query = """select symbol from (
        select symbol, pid, min(time_ns) as start,
            row_number() over (partition by pid order by count(*) desc) as place
        from sample_details where dso = 'app' group by pid, symbol)
        where place = 1 order by start"""
    return database.column(query)


@pytest.mark.parametrize("how", ["copied", "piped"])
def test_a_recording_copied_after_its_program_was_overwritten(tmp_path, how):
    # Without kernel samples, the very first sample comes after the mapping.
    original = record(tmp_path / "perf.data", "-z -e cpu-clock:u", "./app")

    def imported():
        if how == "piped":
            return convert("-", input=original.read_bytes(), text=False)
        return convert(shutil.copy(original, tmp_path / "copy.data"))

    assert hottest(imported()) == ["old_function"]
    time.sleep(0.2)
    shutil.copy("new", "app")
    time.sleep(0.02)
    database = imported()
    assert hottest(database) == [None]
    problem = database.value("select problem from dsos where name = 'app'")
    assert problem.endswith("it was changed after it had been mapped")
    perf2db("symbolize", database)
    assert hottest(database) == [None]


@pytest.mark.parametrize("options", ["", "-z", "-k mono"])
@pytest.mark.parametrize("change", [OVERWRITE, MOVE, REBUILD])
def test_a_program_replaced_during_the_recording(tmp_path, change, options):
    script = f"./app; sleep 0.2; {change}; ./app"
    database = convert(record(tmp_path / "perf.data", options, "sh", "-c", script))
    assert hottest(database) == [None, "new_function"]
    # perf has put the new program into its cache, under the build id that it recorded for both.
    perf2db("symbolize", database)
    assert hottest(database) == [None, "new_function"]


@pytest.mark.parametrize("change", ["cp same app", "rm app; cp same app"])
def test_the_same_build_installed_after_the_recording_is_used(tmp_path, change):
    shutil.copy("app", "same")
    original = record(tmp_path / "perf.data", "-N", "./app")
    time.sleep(0.2)
    record(tmp_path / "other.data", "-N", "sh", "-c", change)
    for recording in (original, shutil.copy(original, tmp_path / "copy.data")):
        assert hottest(convert(recording)) == ["old_function"]


def test_the_kernels_own_build_ids_are_trusted(tmp_path):
    (tmp_path / "kept").mkdir()
    shutil.copy("app", "kept")
    script = f"./app; sleep 0.2; {OVERWRITE}; ./app"
    recording = record(tmp_path / "perf.data", "--buildid-mmap", "sh", "-c", script)
    assert hottest(convert(recording, "--debug-dir", "kept")) == ["old_function", "new_function"]


def test_of_two_builds_with_one_id_the_one_that_fits_the_mapping_is_used(tmp_path):
    def build_with_id(path, function, padding):
        source = tmp_path / "fixed.c"
        source.write_text(f'__asm__(".text; .skip {padding}");\n{SOURCE}')
        path.parent.mkdir(exist_ok=True)
        flags = ["-g", "-O1", f"-DNAME={function}", "-Wl,--build-id=0x" + "12" * 20]
        return build(path, source, *flags)

    build_with_id(tmp_path / "app", "old_function", 16)
    recording = record(tmp_path / "perf.data", "-N", "./app")
    time.sleep(0.02)
    for path in (tmp_path / "kept/a", tmp_path / "app"):
        build_with_id(path, "new_function", 8192)
    database = convert(recording)
    assert hottest(database) == [None]
    assert "another size" in database.value("select problem from dsos where name = 'app'")
    build_with_id(tmp_path / "kept/b", "old_function", 16)
    assert hottest(convert(recording, "--debug-dir", "kept")) == ["old_function"]
