"""Behind pgbouncer in transaction mode, clients take turns on the server's connections."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.contents import contents
from support.product import convert, perf2db
from support.varied import varied, varied_library

# All that a client could find of an earlier one, and the process, which must not have been changed.
SESSION = """select pg_backend_pid(), current_user;
select name, setting from pg_settings where name not like 'plpgsql.%' order by name;
select count(*) from pg_locks where locktype = 'advisory';
select count(*) from pg_prepared_statements;
select count(*) from pg_class where relnamespace = pg_my_temp_schema()"""


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Their library is found only with --debug-dir. The large ones are written early."""
    folder = tmp_path_factory.mktemp("pooler")
    library = varied_library(folder)
    paths = [
        varied(n, library, 6000 if n % 2 else 40).write(folder / f"{n}.data") for n in range(6)
    ]
    (folder / "debug").mkdir()
    library.path.rename(folder / "debug/library")
    return paths


@pytest.fixture
def pooled(postgres_server, postgres, request):
    with postgres_server.pooler(postgres, getattr(request, "param", 1)) as database:
        yield database


def test_no_command_leaves_anything_for_the_next_client(recordings, pooled, tmp_path):
    session = pooled.run(SESSION)
    for command, status in [
        ([*recordings[:3], "-o", pooled], 0),
        ([recordings[1], "--replace", "-o", pooled], 0),
        ([recordings[0], "--label=a=b", "-o", pooled], 0),
        (["list", pooled], 0),
        (["query", pooled, "top-functions", "--profile=1"], 0),
        (["query", pooled, "select nonsense"], 1),
        (["flamegraph", pooled, "--profile=1", "-o", tmp_path / "flame.svg"], 0),
        (["label", pooled, "--profile=1", "c=d"], 0),
        (["symbolize", pooled, "--profile=1", "--debug-dir", recordings[0].parent / "debug"], 0),
        (["delete", pooled, "--profile=99"], 1),
        (["delete", pooled, "--profile=1"], 0),
    ]:
        perf2db(*command, "--schema=mine", status=status, timeout=60)
        assert pooled.run(SESSION) == session, command


def test_a_plain_delete_spares_the_schema_of_the_client_before(recordings, pooled):
    perf2db(recordings[0], "-o", pooled)
    perf2db(recordings[2], "-o", pooled, "--schema=other")
    perf2db("delete", pooled, "--profile=1")
    assert pooled.column("select name from other.profiles") == ["2.data"]
    assert pooled.column("select name from public.profiles") == []


def test_what_another_client_left_is_neither_used_nor_changed(recordings, pooled, postgres):
    perf2db(recordings[2], "-o", pooled, "--schema=other")
    perf2db(recordings[0], "-o", pooled)
    pooled.run(
        "create temporary table profiles (id int); set search_path = other;"
        "set default_transaction_read_only = on; set default_transaction_isolation = serializable;"
        "set extra_float_digits = -10; set role pg_database_owner"
    )
    session = pooled.run(SESSION)
    assert "other" in session
    perf2db(recordings[1], "-o", pooled)
    shown = perf2db("query", pooled, "--format=csv", "select name, current_user from profiles")
    assert shown.stdout.split()[1:] == ["0.data,loader", "1.data,loader"]
    assert contents(postgres) == contents(convert(*recordings[:2]))
    assert pooled.run(SESSION) == session


@pytest.mark.parametrize("pooled", [1, 3], indirect=True)
def test_batches_in_two_schemas_share_a_small_pool(recordings, pooled, postgres):
    def load(number):
        inputs = recordings[number:] + recordings[:number]
        schema = ["--schema=other"] * (number % 2)
        return perf2db(*inputs, "--jobs=4", "-o", pooled, *schema, timeout=100).stdout

    with ThreadPoolExecutor() as loaders:
        assert [len(ids.split()) for ids in loaders.map(load, range(4))] == [len(recordings)] * 4
    expected = sorted(contents(convert(*recordings)), key=lambda profile: profile["profiles"])
    assert sorted(contents(postgres), key=lambda profile: profile["profiles"]) == expected
    postgres.run("drop schema public cascade; alter schema other rename to public")
    assert sorted(contents(postgres), key=lambda profile: profile["profiles"]) == expected
