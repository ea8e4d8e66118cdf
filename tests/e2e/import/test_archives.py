"""Recordings as people keep them: in nested folders, compressed, and in archives."""

import gzip
import io
import os
import shutil
import subprocess
import tarfile
import time
import zipfile

import pytest
from support.contents import contents
from support.perf_writer import Recording, zstd
from support.product import PERF2DB, Database, convert, perf2db
from support.programs import build, need_perf, run


def data(sample_count, **form):
    recording = Recording()
    for number in range(sample_count):
        recording.sample(pid=sample_count, period=number * 2654435761 % 2**32)
    return recording.to_bytes(**form)


def tar(*members):
    """Each member is (name, bytes), or (name, text) for a symbolic link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.mtime = 1_600_000_000
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def profiles(db):
    return db.rows("select name, sample_count from profiles order by id")


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """perf2db's TMPDIR, in which nothing may be left."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    yield tmp_path / "tmp"
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("packer", ["gzip", "xz", "bzip2", "zstd", "pzstd"])
@pytest.mark.parametrize("pipe", [False, True])
def test_a_compressed_copy_is_the_same_recording(tmp_path, packer, pipe):
    plain = save(tmp_path, {"plain": data(3000, pipe=pipe)}) / "plain"
    run(packer, "-k", plain)
    (packed,) = tmp_path.glob("plain.*")
    db = convert(packed, "--name=plain")
    assert db.value("select input_path from profiles") == str(packed)
    query = "select fingerprint, sample_count, lineage from profiles"
    assert db.rows(query) == convert(plain).rows(query)
    assert "already" in perf2db(plain, "-o", db).stderr
    assert b"already" in perf2db("-", "-o", db, input=packed.read_bytes(), text=False).stderr


def test_a_member_keeps_its_own_time(tmp_path):
    db = convert(save(tmp_path, {"a.tar": tar(("perf.data", data(1)))}) / "a.tar")
    assert db.value("select file_time_ns / 1000000000 from profiles") == 1_600_000_000


def test_a_folder_is_searched_to_its_depths(tmp_path):
    files = {
        ".hidden/.perf.data": data(1),
        "data": data(2),
        "web1/day/perf.data.gz": gzip.compress(data(3)),
        "web2/old.tar": tar(("perf.data", data(4))),
        "web2/perf.data": data(5),
        "web2/._perf.data": b"\0\5\26\7 from a Mac",
        "web2/notes.txt.gz": gzip.compress(b"notes"),
        "web2/sources.tar": tar(("main.c", b"int main;")),
    }
    folder = save(tmp_path / "fleet", files)
    (folder / "web1/loop").symlink_to("..")
    (folder / "web1/dangling").symlink_to("nothing")
    done = perf2db(folder, "-o", folder / "perf.db")
    assert profiles(Database(folder / "perf.db")) == [
        ("fleet", 2),
        (".hidden/.perf.data", 1),
        ("web1/day/perf.data.gz", 3),
        ("web2/old.tar/perf.data", 4),
        ("web2/perf.data", 5),
    ]
    assert "left out" in done.stderr


@pytest.mark.parametrize(
    "words",
    [["web1/perf.data", "web2/perf.data"], ["web1", "web2/"], ["."], ["web1", "web2/perf.data"]],
)
def test_names_tell_recordings_apart(tmp_path, words):
    folder = save(tmp_path / "fleet", {"web1/perf.data": data(1), "web2/perf.data": data(2)})
    assert profiles(convert(*words, cwd=folder)) == [("web1/perf.data", 1), ("web2/perf.data", 2)]


@pytest.mark.parametrize("form", ["tar", "tar.gz", "tar.bz2", "tar.xz", "tar.zst", "zip"])
@pytest.mark.parametrize("is_piped", [False, True])
def test_an_archive_gives_what_its_folder_gives(tmp_path, form, is_piped):
    files = {
        "a b/é.data": data(1),
        "inner.tar.zst": zstd(tar(("perf.data.gz", gzip.compress(data(2))))),
        "notes.txt": b"notes",
        "web2/no extension": zstd(data(3, pipe=True)),
    }
    folder, archive = save(tmp_path / "fleet", files), tmp_path / f"fleet.{form}"
    threads = Recording()
    for _ in range(4):
        threads.sample()
    threads.write_directory(folder / "threads", [[], threads.records[:1], threads.records[1:]])
    if form == "zip":
        shutil.make_archive(str(folder), "zip", folder)
    else:
        run("tar", "caf", archive, "-C", folder, ".")
    options = {"input": archive.read_bytes(), "text": False} if is_piped else {}
    db, unpacked = convert("-" if is_piped else archive, **options), convert(folder)
    assert profiles(db) == profiles(unpacked) and len(contents(db)) == 4
    assert profiles(convert(archive, target=unpacked)) == profiles(db)
    place = None if is_piped else f"{archive}/threads"
    assert db.value("select input_path from profiles where name = 'threads'") == place


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("deep/perf.data.gz", gzip.compress(b"text"), "decompressed: not a perf recording"),
        ("deep/perf.data.7z", b"7z\xbc\xaf\x27\x1c\0\4", "not a perf recording"),
        ("deep/perf.data.xz", b"\xfd7zXZ\0" + bytes(range(200)), "archive"),
        ("threads.data/data.0", bytes(8), "its file `data`"),
        ("a.tar", tar(("perf.data", "/var/perf.data")), "perf.data: only a link"),
        ("a.tar", tar(("x/perf.data", b"")), "x/perf.data: empty"),
        ("a.tar", tar(("notes", bytes(5000)))[:2000], "cut short"),
        ("a.tar", tar(("x" * 300, data(1))), "cannot be unpacked"),
        ("a.tar", tar(("failed.data/data", b"")), "failed.data: a directory, but"),
    ],
    ids=range(9),
)
def test_what_looks_like_a_recording_and_is_not_loaded_fails(tmp_path, name, content, cause):
    folder = save(tmp_path / "fleet", {name: content, "good": data(2)})
    done = perf2db(folder, "-o", tmp_path / "db", status=1)
    (line,) = [line for line in done.stderr.splitlines() if cause in line]
    assert f"{folder}/{name.removesuffix('/data.0')}" in line
    assert profiles(Database(tmp_path / "db")) == [("good", 2)]


def test_a_cut_archive_keeps_what_came_before_the_cut(tmp_path):
    whole = gzip.compress(tar(("1", data(1)), ("2", data(30000)), ("3", data(3))))
    cut = save(tmp_path, {"cut.tgz": whole[: len(whole) // 2], "whole.tgz": whole}) / "cut.tgz"
    db = convert(cut, status=1)
    assert db.rows("select name, is_complete from profiles order by id") == [("1", 1), ("2", 0)]
    convert(tmp_path / "whole.tgz", target=db)
    assert profiles(db) == [("1", 1), ("2", 30000), ("3", 3)]


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("perf.data", content)
    return packed.getvalue()


@pytest.mark.parametrize("form", ["zip", "gz", "tar.gz"])
def test_a_wrong_checksum_stores_nothing(tmp_path, form):
    content = tar(("perf.data", data(3000))) + bytes(1 << 20) if form == "tar.gz" else data(3000)
    packed = bytearray(zipped(content) if form == "zip" else gzip.compress(content, 0))
    assert profiles(convert(save(tmp_path, {"a": packed}) / "a"))[0][1] == 3000
    packed[50000] ^= 1
    assert not convert(save(tmp_path, {"a": packed}) / "a", status=1).path.exists()


def test_gzip_may_come_in_several_parts_and_padded(tmp_path):
    whole = data(3000)
    packed = gzip.compress(whole[:999], mtime=10**9) + gzip.compress(whole[999:]) + bytes(512)
    db = convert(save(tmp_path, {"a": packed}) / "a")
    assert db.rows("select sample_count, file_time_ns / 1000000000 from profiles") == [
        (3000, 10**9)
    ]


@pytest.mark.parametrize("packer", ["gzip", "xz", "bzip2 -1"])
def test_a_cut_compressed_recording_is_rescued(tmp_path, packer):
    plain = save(tmp_path, {"plain": data(20000, pipe=True)}) / "plain"
    packed = run(*packer.split(), "-c", plain, text=False)
    db = convert(save(tmp_path, {"cut": packed[: len(packed) * 3 // 4]}) / "cut", status=3)
    assert 10000 < profiles(db)[0][1] < 20000
    assert db.value("select count(*) from diagnostics where detail like '%archive is cut short%'")
    assert [count for _, count in profiles(convert(plain, target=db))] == [20000]


def test_no_member_is_written_outside_the_temporary_folder(tmp_path):
    (tmp_path / "outside").mkdir()
    members = [
        (f"{tmp_path}/outside/absolute", data(1)),
        ("../../../outside/relative", data(2)),
        ("link", str(tmp_path / "outside")),
        ("link/through", data(3)),
        ("link/through", data(4)),
        ("latest.data", "link/through"),
    ]
    db = convert(save(tmp_path, {"a.tar": tar(*members)}) / "a.tar")
    assert sorted(count for _, count in profiles(db)) == [1, 2, 3, 4]
    assert not list((tmp_path / "outside").iterdir())


def test_bombs_are_refused(tmp_path):
    member = tarfile.TarInfo("zeros")
    member.size = 1 << 32
    nested = data(1)
    for _ in range(9):
        nested = tar(("a.tar", nested))
    bomb = zstd(zstd(member.tobuf()) + zstd(bytes(1 << 20)) * 4096)
    for content, limit in ((bomb, "10000 times its size"), (nested, "within 8 archives")):
        path = save(tmp_path, {"bomb": content}) / "bomb"
        assert limit in perf2db(path, "-o", tmp_path / "db", status=1).stderr


def test_a_kill_leaves_nothing_behind(tmp_path, temporary):
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with subprocess.Popen([PERF2DB, "-"], stdin=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdin.write(tar(("perf.data", data(9000)))[:300000])
        process.stdin.flush()
        wait_until(lambda: list(temporary.glob("*/*/perf.data")))
        assert [folder.stat().st_mode & 0o777 for folder in temporary.iterdir()] == [0o700]
        process.kill()
    wait_until(lambda: not list(temporary.iterdir()))


def test_a_new_database_is_no_more_readable_than_the_archive(tmp_path):
    path = save(tmp_path, {"a.tar": tar(("perf.data", data(1)))}) / "a.tar"
    for mode in (0o600, 0o644):
        path.chmod(mode)
        assert convert(path, umask=0o022).path.stat().st_mode & 0o777 == mode


def test_a_plain_recording_does_not_load_libarchive(tmp_path):
    save(tmp_path, {"plain": data(1), "packed": zstd(data(1))})
    options = {"cwd": tmp_path, "env": {**os.environ, "LD_DEBUG": "files"}}
    loads = ["libarchive" in perf2db(name, **options).stderr for name in ("plain", "packed")]
    assert loads == [False, True]


@pytest.fixture(scope="module")
def archived(tmp_path_factory):
    """A recording and its `perf archive`, whose program and build-id cache are gone."""
    need_perf()
    folder, home = tmp_path_factory.mktemp("archived"), tmp_path_factory.mktemp("recorder")
    source = "int main() { for (volatile int i = 0; i < 30000000; i++); }\n"
    (home / "spin.c").write_text(source)
    program = build(home / "spin", home / "spin.c", "-g")
    script = f"perf record -q --no-bpf-event -o perf.data -e cpu-clock:u {program} && perf archive"
    run("sh", "-c", script, cwd=folder, env={**os.environ, "HOME": str(home)})
    shutil.rmtree(home)
    return folder


@pytest.mark.parametrize(
    "script, word",
    [
        ("true", "perf.data"),
        ("gzip perf.data", "perf.data.gz"),
        ("mv perf.data.tar.bz2 z-symbols.tbz", "."),
        ("tar czf all.tgz perf.data perf.data.tar.bz2 --remove-files", "all.tgz"),
        ("tar xf *.bz2; rm *.bz2; tar cf ../all.tar .; rm -r * .build-id", "../all.tar"),
    ],
)
def test_the_binaries_of_perf_archive_name_the_code(archived, tmp_path, script, word):
    folder = shutil.copytree(archived, tmp_path / "copy")
    run("sh", "-c", script, cwd=folder)
    top = "select function, line from line_costs order by self_period desc limit 1"
    assert convert(word, cwd=folder).rows(top) == [("main", 1)]


def test_perf_archive_is_needed_and_is_not_enough(archived, tmp_path):
    alone = convert(shutil.copy(archived / "perf.data", tmp_path))
    assert alone.column("select function from function_costs where dso = 'spin'") == [None]
    done = perf2db("perf.data.tar.bz2", "-o", tmp_path / "db", cwd=archived, status=1)
    assert "but no recording" in done.stderr
