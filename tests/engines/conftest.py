"""Starts each engine once. An engine is a function from statements to the rows that they select."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support import trino
from support.product import ROOT
from support.programs import run

ENGINES = Path(os.environ.get("ENGINES", ROOT / "build/engines"))


def selects(statement):
    return statement.lower().startswith(("select", "with"))


def one_by_one(ask):
    def engine(statements):
        answers = [(statement, ask(statement)) for statement in statements]
        return [row for statement, rows in answers if selects(statement) for row in rows]

    return engine


@contextmanager
def duckdb(folder):
    def engine(statements):
        script = ";\n".join(["SET TimeZone = 'UTC'", *statements, ""])
        text = run(ENGINES / "duckdb/bin/duckdb", "-bail", "-json", folder / "db", input=script)
        # It prints [{] for a result without rows.
        text = text.replace("[{]", "").strip() or "[]"
        return json.loads(text, object_pairs_hook=lambda row: tuple(x for _, x in row))

    yield engine


@contextmanager
def trino_cluster(folder):
    """A coordinator that works too, and a second worker."""
    etc, ports = folder / "etc", [trino.free_port(), trino.free_port()]
    shutil.copytree(ROOT / "examples/parquet/trino", etc)
    (folder / "plugins").mkdir()
    for name in ("hive", "memory"):  # loading all the others takes minutes
        (folder / "plugins" / name).symlink_to(next(ENGINES.glob(f"trino/opt/*/plugin/{name}")))
    with open(etc / "node.properties", "a") as properties:
        properties.write(f"plugin.dir={folder}/plugins\n")

    def ask(sql):
        return trino.ask(ports[0], sql, "lake", "perf")

    with ExitStack() as nodes:
        for port in ports:
            variables = {
                "TRINO_PORT": str(port),
                "TRINO_COORDINATOR_PORT": str(ports[0]),
                "TRINO_IS_COORDINATOR": str(port == ports[0]).lower(),
                "TRINO_METASTORE": str(folder / "metastore"),
            }
            launcher = ENGINES / "trino/bin/trino-server"
            nodes.enter_context(trino.node(launcher, etc, folder / str(port), variables))
        deadline = time.monotonic() + 300
        while len(ask("select 1 from system.runtime.nodes where state = 'active'")) < len(ports):
            assert time.monotonic() < deadline
            time.sleep(0.5)
        yield one_by_one(ask)
        readers = "select distinct node_id from system.runtime.tasks where physical_input_bytes > 0"
        assert len(ask(readers)) == len(ports)


@contextmanager
def spark(folder):
    home = ENGINES / "spark"
    variables = {"JAVA_HOME": f"{home}/lib/jvm", "SPARK_LOCAL_IP": "127.0.0.1", "TZ": "UTC"}
    variables["PATH"] = f"{home}/bin:{os.environ['PATH']}"
    command = [home / "bin/python", Path(__file__).with_name("spark_session.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=os.environ | variables, **pipes) as session:

        def ask(sql):
            print(json.dumps(sql), file=session.stdin, flush=True)
            answer = json.loads(session.stdout.readline())
            assert "error" not in answer, answer["error"]
            return [tuple(row) for row in answer["rows"]]

        yield one_by_one(ask)


@pytest.fixture(scope="session", params=["duckdb", "trino", "spark"])
def engine(request, tmp_path_factory):
    start = {"duckdb": duckdb, "trino": trino_cluster, "spark": spark}[request.param]
    with start(tmp_path_factory.mktemp(request.param)) as running:
        running.name = request.param
        yield running
