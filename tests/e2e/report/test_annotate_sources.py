"""Which text annotate shows: none that has changed, and none that a foreign database just names."""

import http.server
import os
import shutil
import threading
import time
from urllib.parse import unquote

import pytest
from support.annotated import TEXT, Annotated, annotate, line_of, make_old
from support.product import convert, perf2db
from support.released_database import run_sql

LINE = TEXT.splitlines()[line_of("outer works") - 1]
SECRET = "hunter2\n" * 100


@pytest.fixture
def library(tmp_path):
    return Annotated(tmp_path / "project")


def shown(source, *options, **run_options):
    (row,) = annotate(source, *options, **run_options)
    assert (row["line"], row["self_samples"]) == (line_of("outer works"), 1)
    return row["source_state"], row["source"]


def test_without_a_checksum_the_time_counts(library):
    database = convert(library.record())
    assert shown(database) == ("unproven", LINE)
    assert "no checksum proves it unchanged" in perf2db("annotate", database).stdout
    library.edit(TEXT.replace("outer works", "edited"))
    assert shown(database) == shown(database, "--source-dir", library.folder) == ("changed", None)
    listing = perf2db("annotate", database, "--asm").stdout
    assert "changed after the build" in listing and "edited" not in listing
    assert shown(database, "--trust-sources") == ("newer", LINE.replace("outer works", "edited"))


def test_a_file_that_is_too_short_has_changed(library):
    library.edit("int outer;\n")
    make_old(library.source)
    assert shown(library.record(), "--trust-sources") == ("changed", None)


def test_a_checksum_settles_it(tmp_path):
    library = Annotated(tmp_path / "project", "-gdwarf-5", compiler="clang")
    database = convert(library.record())
    for same in (TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")):
        library.edit(same)
        assert shown(database) == ("verified", LINE)
    library.edit(TEXT.replace("outer works", "outer rests"))
    make_old(library.source)
    assert shown(database, "--trust-sources") == ("changed", None)


def test_a_tree_that_has_moved(library, tmp_path):
    database = convert(library.record())
    library.move_source(tmp_path / "moved/project/annotated.c")
    (tmp_path / "moved/annotated.c").write_text(SECRET)
    make_old(tmp_path / "moved/annotated.c")
    (tmp_path / "empty").mkdir()
    assert shown(database) == ("missing", None)
    folders = ["--source-dir", tmp_path / "empty", "--source-dir", tmp_path / "moved"]
    assert shown(database, *folders) == ("unproven", LINE)
    assert "No such" in perf2db("annotate", database, "--source-dir", "/no/such", status=2).stderr


def test_a_named_folder_comes_before_the_path_but_a_namesake_does_not(library, tmp_path):
    recording = library.record()
    time.sleep(0.02)  # File times are coarse.
    (tmp_path / "checkout").mkdir()
    copy = tmp_path / "checkout/annotated.c"
    library.edit(TEXT.replace("outer works", "the copy"), copy)
    assert "the copy" in shown(recording, "--source-dir", copy.parent)[1]
    library.edit(SECRET, copy)
    assert shown(recording, "--source-dir", copy.parent) == ("unproven", LINE)


def test_a_fresh_checkout_of_a_relative_path(tmp_path):
    library = Annotated(tmp_path / "project", f"-fdebug-prefix-map={tmp_path}/project=./a/../src")
    time.sleep(0.02)  # File times are coarse.
    copy = library.move_source(tmp_path / "checkout/src/annotated.c")
    arguments = [library.record(), "--source-dir", tmp_path / "checkout"]
    library.edit(TEXT, copy)
    assert shown(*arguments) == ("newer", LINE)
    assert "nothing proves" in perf2db("annotate", *arguments).stdout
    library.edit("\n" + TEXT, copy)
    assert shown(*arguments) == ("changed", None)


def test_debuginfod(library, monkeypatch):
    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = unquote(self.path) == f"/buildid/{library.build_id}/source{library.source}"
            self.send_response(200 if is_known else 404)
            self.end_headers()
            self.wfile.write(TEXT.encode())

    database = convert(library.record())
    library.edit(SECRET)
    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        assert shown(database) == ("unproven", LINE)
        server.shutdown()


@pytest.mark.parametrize(
    "change, expected",
    [
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), LINE),
        (lambda text: text.replace(b"\n", b"\r"), LINE),
        (lambda text: text.rstrip().replace(b"    AT(in_o", b" \tAT(in_o"), "    " + LINE),
        (lambda text: text.replace(b"r works", b"r works \xe9"), LINE + " \\xe9"),
        (lambda text: text.replace(b"r works", b"r works \x1b[2J"), LINE + " \\x1b[2J"),
    ],
)
def test_text_as_people_save_it(tmp_path, change, expected):
    recording = Annotated(tmp_path / "project", text=change(TEXT.encode())).record()
    assert shown(recording) == ("unproven", expected)
    assert f"| {expected}\n" in perf2db("annotate", recording).stdout


@pytest.fixture
def private(tmp_path):
    """A folder of files that no database may get printed."""
    folder = tmp_path / "private"
    folder.mkdir()
    for name in ("id_rsa", "keys.c"):
        (folder / name).write_text(SECRET)
        make_old(folder / name)
    return folder


def test_paths_that_only_a_database_names(library, private):
    database = convert(library.record())
    folder = library.folder
    (folder / "link.c").symlink_to(private / "keys.c")
    (folder / "away").symlink_to(private)
    shutil.copy2(private / "id_rsa", folder / ".env")
    (folder / "env.c").symlink_to(folder / ".env")
    os.mkfifo(folder / "fifo.c")
    (folder / "zero.c").symlink_to("/dev/zero")
    inside = ["link.c", "away/keys.c", "../private/keys.c", ".env", "env.c", "fifo.c", "zero.c"]
    for path in [private / "id_rsa", private / "keys.c", *inside, *(folder / p for p in inside)]:
        run_sql(database, f"update files set path = '{path}'")
        assert shown(database, cwd=folder) == ("refused", None), path
        assert shown(database, "--source-dir", folder, "--trust-sources") == ("refused", None), path

    shutil.copy2(private / "keys.c", folder / "other.c")
    run_sql(database, f"update files set path = '{folder}/other.c'")
    assert shown(database) == ("refused", None)
    assert shown(database, "--source-dir", folder) == ("unproven", "hunter2")


@pytest.mark.parametrize("name", ["id_rsa", "keys.c"])
def test_a_foreign_binary_vouches_for_nothing_outside_its_folder(tmp_path, private, name):
    text = f'#line 1 "{private / name}"\n{TEXT}'.encode()
    recording = Annotated(tmp_path / "download", text=text).record()
    assert shown(recording, cwd=tmp_path) == ("refused", None)
    assert "hunter2" not in perf2db("annotate", recording, "--asm", "--full", cwd=private).stdout


def test_local_builds_need_no_option(library, tmp_path, private_home):
    def state_with_binary_in(folder, cwd="/", **header):
        folder.mkdir(exist_ok=True)
        recording = library.record(path=shutil.copy2(library.path, folder), **header)
        return shown(recording, cwd=cwd)[0]

    assert state_with_binary_in(library.folder / "build") == "refused"
    (library.folder / "Makefile").touch()
    assert state_with_binary_in(library.folder / "build") == "unproven"
    here = {"hostname": os.uname().nodename, "osrelease": os.uname().release}
    assert state_with_binary_in(tmp_path / "bin", **here) == "refused"
    assert state_with_binary_in(tmp_path / "bin", cwd=library.folder, **here) == "unproven"

    library = Annotated(private_home / "work")
    (private_home / ".git").mkdir()
    assert state_with_binary_in(private_home, cwd=private_home, **here) == "refused"


def test_a_foreign_binary_cannot_borrow_the_build_id_of_a_local_one(tmp_path, private, target):
    flag = "-Wl,--build-id=0x" + "ab" * 20
    text = f'#line 1 "{private}/keys.c"\n{TEXT}'.encode()
    local, foreign = Annotated(private, flag), Annotated(tmp_path / "download", flag, text=text)
    assert local.build_id == foreign.build_id
    for number, library in enumerate([local, foreign, local]):
        convert(library.record(hostname=str(number)), target=target)
    rows = annotate(target, "--profile", "all")
    assert [row["source"] for row in rows] == [LINE, None]


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("outer(", "__libc_outer(")
        + 'int outer(int) __attribute__((alias("__libc_outer")));\n',
        TEXT.replace("int outer(", "int NAME("),
    ],
    ids=["alias", "macro"],
)
def test_another_name_is_not_taken_for_a_function_that_has_moved(tmp_path, text):
    library = Annotated(tmp_path / "project", "-DNAME=outer", text=text.encode())
    library.move_source(tmp_path / "moved/annotated.c")
    (row,) = annotate(library.record(), "--source-dir", tmp_path / "moved")
    assert (row["function"], row["source"]) == ("outer", LINE)
