"""Starts Trino nodes on loopback, and asks them over HTTP."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def ask(
    port: int, sql: str, catalog: str = "fleet", schema: str = "default"
) -> list[tuple[Any, ...]]:
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    headers = {"X-Trino-User": "check", "X-Trino-Catalog": catalog, "X-Trino-Schema": schema}
    headers["X-Trino-Time-Zone"] = "UTC"
    url, body = f"http://127.0.0.1:{port}/v1/statement", sql.encode() or None
    rows: list[tuple[Any, ...]] = []
    while url:
        with fetch(urllib.request.Request(url, body, headers), timeout=120) as response:
            page = json.load(response)
        assert "error" not in page, page["error"]["message"]
        rows += map(tuple, page.get("data", []))
        url, body = page.get("nextUri"), None
    return rows


@contextmanager
def node(launcher, etc, folder, variables):
    folder.mkdir(exist_ok=True)
    log = folder / "trino.log"
    path = f"{Path(launcher).parent}:{os.environ['PATH']}"  # for its own Java
    command = ["sh", launcher, "run", "--etc-dir", etc, "--data-dir", folder]
    options = {"env": {**os.environ, "PATH": path, **variables}, "stderr": subprocess.STDOUT}
    with open(log, "w") as output, subprocess.Popen(command, stdout=output, **options) as server:
        try:
            deadline = time.monotonic() + 600
            while "SERVER STARTED" not in (text := log.read_text()):
                assert server.poll() is None and time.monotonic() < deadline, text[-4000:]
                time.sleep(0.5)
            yield
        finally:
            server.kill()
