"""Runs examples/trino for real: two PostgreSQL servers under Trino give what one database gives."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.contents import VIEWS
from support.postgres import Server
from support.product import ROOT, Database, perf2db
from support.trino import ask, free_port, node
from support.varied import varied, varied_library

EXAMPLE = ROOT / "examples/trino"
TOTALS = [
    "select hostname, event, dso, function, sum(self_period), sum(total_samples)"
    " from function_costs group by 1, 2, 3, 4",
    "select key, value, sum(self_period) from label_costs group by 1, 2",
    "select comm, function, count(*), sum(period) from sample_details group by 1, 2",
    "select function, max(depth) from stack_frames group by 1",
    *(f"select count(*) from {view.name}" for view in VIEWS if view.name != "default_events"),
]


@contextmanager
def trino(folder: Path, urls: list[str]) -> Iterator[int]:
    launcher = shutil.which("trino-server")
    assert launcher, "trino-server is not on the PATH"
    port = free_port()
    variables = {
        "TRINO_PORT": str(port),
        "PGUSER": "loader",
        "PGPASSWORD": "unused",
        **{f"SHARD{number}_URL": url for number, url in enumerate(urls, 1)},
    }
    with node(launcher, EXAMPLE / "etc", folder, variables):
        yield port


def test_two_shards_give_the_totals_of_one_database(tmp_path: Path) -> None:
    library = varied_library(tmp_path)
    recordings = [varied(seed, library).write(tmp_path / f"{seed}.data") for seed in range(16)]
    whole = Database(tmp_path / "whole.db")
    perf2db(*recordings, "--label", "commit=abc", "-o", whole)
    with Server(free_port()) as first, Server(free_port()) as second:
        shards = [first.new_database(), second.new_database()]
        for _ in range(2):  # the second time, each recording must meet its duplicate
            perf2db(*recordings, "--label", "commit=abc", "-o", shards[0], "-o", shards[1])
        urls = [f"jdbc:postgresql://127.0.0.1:{server.port}/test_1" for server in (first, second)]
        with trino(tmp_path, urls) as port:
            for statement in (EXAMPLE / "views.sql").read_text().split(";")[:-1]:
                ask(port, statement)
            counts = ask(port, "select shard, count(*) from profiles group by 1 order by 1")
            stored = [shard.value("select count(*) from profiles") for shard in shards]
            assert counts == list(zip(["shard1", "shard2"], stored)) and sum(stored) == 16
            newest = ask(port, "select distinct shard from default_events order by 1")
            assert newest == [("shard1",), ("shard2",)]  # each has a newest profile
            for sql in TOTALS:
                assert sorted(ask(port, sql), key=repr) == sorted(whole.rows(sql), key=repr), sql
            (example,) = re.findall(
                r"```trino\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.S
            )
            assert ask(port, example)[0][2] == 16
