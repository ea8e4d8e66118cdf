"""Loads the examples into real Superset and Datasette. Run it with `make check-bi`."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from support.browser import open_browser
from support.postgres import Server
from support.product import ROOT, perf2db
from support.programs import build, record, record_tracepoints, run
from support.toy_profiles import query


def tool(name):
    return Path(os.environ["BI_TOOLS"]) / name / "bin" / name


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)


@contextmanager
def serving(*command, **options):
    port = free_port()

    def is_up():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*command, "-h", "127.0.0.1", "-p", str(port)], **options) as server:
        try:
            wait_for(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """A SQLite file of five releases, in which parse gets slower, each run as three processes.

    The first release is two merged recordings. The last also has waits and system calls.
    """
    folder = tmp_path_factory.mktemp("releases")
    for name in ("importer", "indexer", "backup"):
        (folder / name).symlink_to("shop")
    common = "-O1", "-g", f"-ffile-prefix-map={ROOT}=."  # the screenshot shows source paths
    build(folder / "waiter", "waiter.c", *common, "-pthread")
    script = f"cd {folder}; ./importer 500000 & sleep 0.3; ./indexer 200000; ./backup 100000; wait"
    waits = (
        "-e cpu-clock/freq=999/,sched:sched_switch,sched:sched_waking,raw_syscalls:sys_enter,"
        "raw_syscalls:sys_exit --switch-events --call-graph dwarf -m 64M"
    )
    for minor, work in enumerate((1, 1, 2, 2, 3), 8):
        flags = *common, "-fno-omit-frame-pointer", f"-DPARSE_WORK={work}"
        build(folder / "shop", "report_workload.c", *flags)
        data = folder / f"1.{minor}.data"
        if minor == 12:
            inputs = [record_tracepoints(data, f"-N {waits}", "sh", "-c", f"{script}; ./waiter")]
        else:
            inputs = [record(data, "-N -g -F 999", "sh", "-c", script)]
        if minor == 8:
            inputs += [record(folder / "again.data", "-N -g -F 999", "sh", "-c", script), "--merge"]
        perf2db(*inputs, "--label", f"release=1.{minor}", "-o", folder / "perf.db")
    return folder / "perf.db"


def test_datasette(releases, tmp_path):
    metadata = run(sys.executable, ROOT / "examples/datasette/metadata.py", releases)
    (tmp_path / "metadata.json").write_text(metadata)
    with serving(tool("datasette"), releases, "-m", tmp_path / "metadata.json") as site:
        described = json.loads(metadata)["databases"]["perf"]
        for name in [*described["queries"], *described["tables"], "samples", "frames"]:
            assert b"message-error" not in urlopen(f"{site}/perf/{name}").read()
        for name in ("top-functions", "callers", "diff", "hot-paths"):
            rows = json.load(urlopen(f"{site}/perf/{name}.json?_shape=array&profile=3&row_limit=4"))
            assert rows and rows == query(releases, name, "--profile", "3", "--limit", "4")
        for name in ("off-cpu", "wakers", "syscalls"):
            rows = json.load(urlopen(f"{site}/perf/{name}.json?_shape=array&row_limit=4"))
            assert rows and rows == query(releases, name, "--limit", "4")


def set_up_superset(folder, uri, password):
    (folder / "settings.py").write_text(
        f"SECRET_KEY = {secrets.token_hex()!r}\nTALISMAN_ENABLED = False\n"
    )
    environment = {
        **os.environ,
        "FLASK_APP": "superset",
        "SUPERSET_HOME": str(folder),
        "SUPERSET_CONFIG_PATH": str(folder / "settings.py"),
    }
    run(sys.executable, ROOT / "examples/superset/bundle.py", uri, folder / "dashboard.zip")
    for command in (
        "db upgrade",
        "fab create-admin --username admin --firstname admin --lastname admin"
        f" --email admin@example.com --password {password}",
        "init",
        "import-dashboards --path dashboard.zip --username admin",
    ):
        run(tool("superset"), *command.split(), env=environment, cwd=folder, timeout=900)
    return environment


def test_superset(releases, tmp_path):
    password = secrets.token_hex()
    with Server(port=free_port()) as server:
        database = server.new_database()
        perf2db(releases, "-o", database)
        uri = f"postgresql://loader@127.0.0.1:{server.port}/{str(database).rpartition('/')[2]}"
        environment = set_up_superset(tmp_path, uri, password)
        command = tool("superset"), "run", "--with-threads"
        with serving(*command, env=environment) as site, open_browser(1600, 1570) as browser:

            def find(selector):
                return browser.find_elements("css selector", selector)

            browser.get(f"{site}/login/")
            find("#username")[0].send_keys("admin")
            find("#password")[0].send_keys(password + "\n")
            wait_for(lambda: "login" not in browser.current_url)
            browser.get(f"{site}/superset/dashboard/perf2db/")
            try:
                wait_for(lambda: len(find(".chart-container canvas")) == 2)
                wait_for(lambda: len(find("tbody tr:first-child")) >= 5 and not find(".loading"))
                time.sleep(3)  # the bars grow
            finally:
                browser.save_screenshot(os.environ["SCREENSHOT"])
            assert not find("[role=alert]")

            def top_row(title):
                chart = f"[data-test-chart-name='{title}']"
                return [cell.text for cell in find(f"{chart} tbody tr:first-child td")]

            top, cells = query(database, "top-functions")[0], top_row("Top functions")
            assert cells[:2] == [top["function"], top["dso"]]
            assert [float(cell) for cell in cells[2:]] == [top["self_pct"], top["total_pct"]]
            for title, name, columns in (
                ("Where threads waited", "off-cpu", ["comm", "reason"]),
                ("Who woke them", "wakers", ["comm"]),
                ("System calls", "syscalls", ["syscall"]),
            ):
                top = query(database, name)[0]
                assert top_row(title)[: len(columns)] == [top[column] for column in columns]
