"""Commands outlast a lost connection, a restart of the server, and its timeouts."""

import os
import signal
import subprocess
import time
from contextlib import nullcontext

import pytest
from support.contents import TABLES, contents
from support.faults import SMALL_COUNT, finish, first_call, make_kit, paused, start, trace
from support.postgres import Server, program
from support.product import convert, perf2db

PATIENT = {"PERF2DB_RECONNECT_SECONDS": "100"}
TIMEOUTS = ["idle_in_transaction_session", "idle_session", "statement", "lock"]


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    return make_kit(tmp_path_factory.mktemp("outages"))


@pytest.fixture(scope="module")
def own_server():
    with Server() as server:
        yield server


def reset(database, kit):
    database.run("drop schema public cascade; create schema public")
    perf2db(kit / "0.data", "--label=a=b", "-o", database)


@pytest.mark.parametrize("name", ["append", "duplicate", "replace", "symbolize"])
def test_a_lost_answer_changes_neither_the_rows_nor_the_report(kit, postgres, name):
    """The cut points take in the commit, whose outcome the client then does not know."""
    debug = ["--debug-dir", kit / "debug"]
    arguments = {
        "append": [kit / "large.data", "--label=c=d", "-o", postgres],
        "duplicate": [kit / "0.data", "--label=c=d", "-o", postgres],
        "replace": [kit / "0.data", "--replace", *debug, "-o", postgres],
        "symbolize": ["symbolize", postgres, "--profile=1", *debug],
    }[name]
    reset(postgres, kit)
    calls, count = trace(kit, arguments)
    expected = contents(postgres)
    # The last two commits are those of the maintenance at the end.
    *_, earlier, commit, _, _ = (n for n, (call, _) in enumerate(calls, 1) if call == "commit")
    points = {earlier + 3, (earlier + commit) // 2, commit - 1, commit}
    for point in range(earlier + 1, count) if os.environ.get("PERF2DB_FAULT_POINTS") else points:
        reset(postgres, kit)
        status, output, messages = finish(start(kit, arguments, "hiccup", point))
        assert status == 0, (point, messages)
        assert contents(postgres) == expected, point
        assert ("is already" in messages) == (name == "duplicate"), (point, messages)
        if name != "symbolize":
            assert int(output) == postgres.value("select max(id) from profiles"), point


@pytest.mark.parametrize("is_pooled", [False, True])
def test_a_batch_with_a_pipe_waits_for_a_server_that_restarts(kit, own_server, is_pooled):
    database = own_server.new_database()
    reset(database, kit)
    files = [kit / f"{seed}.data" for seed in range(SMALL_COUNT)]
    with own_server.pooler(database, 2) if is_pooled else nullcontext(database) as target:
        arguments = ["-", *files, "--jobs=2", "-o", target]
        feeder = subprocess.Popen(["cat", kit / "piped.data"], stdout=subprocess.PIPE)
        with feeder, paused(
            kit, arguments, 1, stdin=feeder.stdout, FAULT_CALL="copy", **PATIENT
        ) as loader:
            own_server.stop()
        if not is_pooled:  # the pooler keeps its clients waiting by itself
            assert any("does not answer: waiting" in line for line in loader.stderr)
        own_server.start()
        status, output, messages = finish(loader)
    assert (status, len(set(output.split()))) == (0, 1 + SMALL_COUNT), messages
    counts = database.column("select count(*) from samples group by profile_id order by 1")
    assert counts == [70] * SMALL_COUNT + [6030]
    assert contents(convert(kit / "1.data"))[0] in contents(database)


def test_a_server_that_stays_away_fails_each_input_by_name(kit, own_server):
    database = own_server.new_database()
    reset(database, kit)
    inputs = [kit / "large.data", kit / "0.data", kit / "1.data", convert(kit / "2.data")]
    arguments = [*inputs, "--jobs=1", "-o", database]
    with paused(kit, arguments, 1, FAULT_CALL="copy", PERF2DB_RECONNECT_SECONDS="1") as loader:
        own_server.stop()
    status, output, messages = finish(loader)
    own_server.start()
    note, *failures, total = messages.splitlines()
    assert (status, output) == (1, "") and "waiting" in note and "4 of 4" in total
    assert [line.split(": ")[1] for line in failures] == [str(path) for path in inputs]


@pytest.mark.parametrize("name", ["import", "symbolize", "flamegraph"])
def test_no_timeout_ends_a_command_that_stands_still(kit, postgres, name):
    """The pause is in a transaction, and for the import in a COPY too. Nothing connects again."""
    arguments = {
        "import": [kit / "large.data", "-o", postgres],
        "symbolize": ["symbolize", postgres, "--profile=1", "--debug-dir", kit / "debug"],
        "flamegraph": ["flamegraph", postgres, "-o", "/dev/null"],
    }[name]
    reset(postgres, kit)
    calls, count = trace(kit, arguments)
    copy = [first_call(calls, "copy") + 1] if name == "import" else []
    for point in [count * 2 // 3, *copy]:
        reset(postgres, kit)
        # A reader keeps the limit for statements, which a loaded machine could reach.
        names = TIMEOUTS[:1] if name == "flamegraph" else TIMEOUTS
        options = " ".join(f"-c{timeout}_timeout=400" for timeout in names)
        with paused(kit, arguments, point, PGOPTIONS=options) as command:
            time.sleep(0.6)
            states = postgres.column(
                "select state from pg_stat_activity where application_name = 'perf2db'"
            )
        status, _, messages = finish(command)
        assert status == 0, messages
        assert {"idle in transaction", "active"} & set(states)


def test_no_lock_timeout_ends_an_import_that_waits_for_a_rival(kit, postgres):
    reset(postgres, kit)
    psql = [program("psql"), "-XqAt", str(postgres)]
    with subprocess.Popen(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rival:
        print("begin; select id from profiles for update;", file=rival.stdin, flush=True)
        rival.stdout.readline()
        arguments = [kit / "0.data", "--replace", "-o", postgres]
        loader = start(kit, arguments, PGOPTIONS="-clock_timeout=1")
        waiting = "select count(*) from pg_locks where waitstart < now() - interval '0.1 s'"
        while loader.poll() is None and not postgres.value(waiting):
            pass
    assert finish(loader)[:2] == (0, "2\n")


def test_a_query_keeps_its_time_limit_but_a_slow_reader_does_not_count(kit, postgres):
    reset(postgres, kit)
    sql = "select n, nullif(n % 2, 0), repeat('x', n % 300) from generate_series(1, 30000) n"
    arguments = ["query", postgres, "--format=csv"]
    reader = start(kit, [*arguments, sql], PGOPTIONS="-cstatement_timeout=100s")
    running = "select count(*) from pg_stat_activity where query like 'select n,%' and state = ?"
    while not postgres.value(running, "idle in transaction"):  # with nothing read from it yet
        assert reader.poll() is None
    assert finish(reader)[:2] == (0, perf2db(*arguments, sql).stdout)
    slow = start(kit, [*arguments, "select pg_sleep(100)"], PGOPTIONS="-cstatement_timeout=200")
    assert "statement timeout" in finish(slow)[2]


@pytest.mark.parametrize("is_pooled", [False, True])
def test_the_server_stops_a_query_whose_command_was_interrupted(kit, own_server, is_pooled):
    database = own_server.new_database()
    perf2db(kit / "0.data", "-o", database)
    running = "select count(*) from pg_stat_activity where query like 'select pg_sleep%'"
    with own_server.pooler(database, 1) if is_pooled else nullcontext(database) as target:
        reader = start(kit, ["query", target, "select pg_sleep(1000)"])
        while not database.value(running):
            assert reader.poll() is None
        reader.send_signal(signal.SIGINT)
        assert finish(reader)[0] == -signal.SIGINT
        deadline = time.monotonic() + 100
        while database.value(running):
            assert time.monotonic() < deadline


def test_a_load_has_every_table_locked_before_its_first_row(kit, postgres):
    """Otherwise it could queue behind a CREATE INDEX that waits for a later load of its batch."""
    arguments = [kit / "large.data", "-o", postgres]
    reset(postgres, kit)
    locked = "select relation::regclass::text from pg_locks where mode = 'RowExclusiveLock'"
    locked += " and database = (select oid from pg_database where datname = current_database())"
    with paused(kit, arguments, 1, FAULT_CALL="copy") as loader:
        assert {table.name for table in TABLES} <= set(postgres.column(locked))
    assert finish(loader)[:2] == (0, "2\n")
