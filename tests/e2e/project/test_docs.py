"""Runs what the documentation shows. docs/contributing.md says how blocks are marked."""

import functools
import os
import re
import shlex
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from support.product import PERF2DB, ROOT, convert, perf2db
from support.programs import build, need_perf, run

DEMO = ROOT / "examples/demo"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])
BLOCK = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.M | re.S)


def blocks(*marks):
    found = []
    for page in PAGES:
        text = page.read_text()
        for block in BLOCK.finditer(text):
            if block[2] in marks:
                place = f"{page.relative_to(ROOT)}:{text.count(chr(10), 0, block.start()) + 1}"
                found.append(pytest.param(textwrap.dedent(block[3]), id=place))
    assert found, f"no block is marked {marks}"
    return found


def import_demo(target):
    perf2db(DEMO / "puzzles.data", "--debug-dir", DEMO, "--label", "commit=abc", "-o", target)


@pytest.mark.parametrize("sql", blocks("sql"))
def test_sqlite_block_runs(sql, tmp_path):
    import_demo(tmp_path / "perf.db")
    run("sqlite3", "-bail", "perf.db", input=sql, cwd=tmp_path)


@pytest.mark.parametrize("sql", blocks("postgresql"))
def test_postgresql_block_runs(sql, postgres):
    import_demo(postgres)
    postgres.run(sql)


@pytest.mark.parametrize("script", blocks("sh run"))
def test_shell_block_runs(script, tmp_path, private_home):
    build_id = convert(DEMO / "puzzles.data").value("select build_id from dsos where kind = 'file'")
    cached = private_home / ".debug/.build-id" / build_id[:2] / build_id[2:]
    cached.mkdir(parents=True)
    shutil.copy(DEMO / "puzzles", cached / "elf")
    shutil.copy(DEMO / "puzzles.data", tmp_path / "perf.data")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/perf2db").symlink_to(PERF2DB)
    for folder in ("sql", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    if "perf record" in script:
        need_perf(as_root="context-switches" in script)
        build(tmp_path / "program", "split_work.c", "-O1", "-g", "-pthread")
    else:
        # With other options, the one recording makes several profiles.
        for number, commit in enumerate(["4f2a"] * 3 + ["9c1d"] * 4):
            perf2db("--max-stack", 100 + number, "--label", f"commit={commit}", cwd=tmp_path)
    environment = {**os.environ, "PATH": f"{tmp_path}/build:{os.environ['PATH']}"}
    # Into a pipe, perf record would write its recording.
    script = f"exec </dev/null >output\n{script}"
    run("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path, env=environment)


@functools.cache
def options_of(command):
    listing = perf2db(command, "--help").stdout.rpartition("\nOptions:\n")[2]
    pairs = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", listing, re.M)
    return {spelling for pair in pairs for spelling in pair} | {"--", "--version"}


def perf2db_calls(script):
    """The words after each `perf2db` that starts a command."""
    for line in script.replace("\\\n", " ").splitlines():
        for call in re.findall(r"(?:^|[|&;$(]|sudo) *(?:[^\s=]*/)?perf2db (.*)", line):
            unquoted = re.sub(r"""'[^']*('|$)|"[^"]*("|$)""", "QUOTED", call)
            yield shlex.split(re.split(r"[|&;#)]", unquoted)[0])


@pytest.mark.parametrize("script", blocks("sh"))
def test_commands_that_cannot_run_here_use_real_options(script):
    for words in perf2db_calls(script):
        command = words[0] if words and words[0].isalpha() else "import"
        used = {word.split("=")[0] for word in words if re.match(r"-[a-zA-Z-]", word)}
        assert used <= options_of(command), words


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    prose = BLOCK.sub("", page.read_text())
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose):
        target = Path(page.parent, path) if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text().partition("## Manual")[2]
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", manual))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_command_reference_is_current():
    current = run(sys.executable, ROOT / "packaging/reference.py", "markdown", PERF2DB)
    assert (ROOT / "docs/commands.md").read_text() == current, "run `make docs`"
