"""What only PostgreSQL has: schemas, comments, libpq's settings and passwords."""

import os
import re

import pytest
from support.contents import TABLES, VIEWS, contents
from support.perf_writer import Recording
from support.postgres import PostgresDatabase, Server
from support.product import ROOT, perf2db


@pytest.fixture
def data(tmp_path):
    recording = Recording()
    recording.sample()
    return recording.write(tmp_path / "perf.data")


def test_descriptions_become_comments(data, postgres):
    perf2db(data, "-o", postgres)
    comments = postgres.rows(
        "select relname, attname, col_description(attrelid, attnum) from pg_attribute"
        " join pg_class c on c.oid = attrelid where attnum > 0 and relkind in ('r', 'v')"
        " and relnamespace = 'public'::regnamespace"
    )
    expected = {(r.name, c.name): c.description for r in TABLES + VIEWS for c in r.columns}
    assert {(r, c): text.split(" References ")[0] for r, c, text in comments} == expected
    assert ("samples", "event_id", "What was counted. References events(id).") in comments


def test_a_named_schema_is_created_and_kept_apart(data, postgres):
    name = 'Perf, "x"; é'
    perf2db(data, "-o", postgres, "--schema", name)
    assert postgres.value('select count(*) from "Perf, ""x""; é".sample_details') == 1
    assert "perf.data" in perf2db("list", postgres, "--schema", name).stdout
    assert "no perf2db tables" in perf2db("list", postgres, status=1).stderr
    assert "no perf2db tables" in perf2db("list", postgres, "--schema=x", status=1).stderr


def test_the_right_to_create_tables_in_one_schema_is_enough(data, postgres_server):
    postgres_server.admin.run("create schema granted; grant all on schema granted to loader")
    uri = postgres_server.uri("postgres")
    assert "permission denied" in perf2db(data, "-o", uri, status=1).stderr
    perf2db(data, "-o", uri, "--schema", "granted")
    assert perf2db(data, "-o", f"{uri}?options=-csearch_path%3Dgranted").stdout == "1\n"


def test_a_schema_that_would_vanish_is_refused(data, postgres):
    done = perf2db(data, "-o", postgres, "--schema=pg_temp", status=1)
    assert "start with pg_" in done.stderr and not done.stdout


def test_other_roles_load_and_read_with_the_documented_grants(data, postgres, postgres_server):
    postgres_server.admin.run("create role second login; create role reader login")
    second, reader = (
        [str(postgres).replace("loader@", f"{role}@"), "--schema=perf"]
        for role in ("second", "reader")
    )
    perf2db(data, "-o", postgres, "--schema=perf")
    for command in ([data, "-o", *second], ["list", *reader]):
        assert "GRANT USAGE" in perf2db(*command, status=1).stderr
    manual = (ROOT / "docs/databases.md").read_text()
    postgres.run("\n".join(re.findall(r"^ +GRANT .*;$", manual, re.M)))
    assert perf2db(data, "--replace", "-o", *second).stdout == "2\n"
    assert "perf.data" in perf2db("list", *reader).stdout
    assert "cpu-clock" in perf2db("query", *reader, "select event from function_costs").stdout
    assert "cpu-clock" in perf2db("flamegraph", *reader, "-o", "/dev/stdout").stdout
    assert "permission denied" in perf2db("delete", *reader, "--profile=2", status=1).stderr


def test_text_is_kept_or_refused_in_other_encodings(data, postgres_server):
    def database(encoding):
        options = f"owner loader encoding '{encoding}' template template0"
        postgres_server.admin.run(f"create database {encoding} {options}")
        return PostgresDatabase(postgres_server.uri(encoding))

    any_bytes, latin = database("sql_ascii"), database("latin1")
    assert "ENCODING 'UTF8'" in perf2db(data, "--name=日本", "-o", latin, status=1).stderr
    for target, name in ((any_bytes, "日本"), (latin, "é")):
        perf2db(data, "--name", name, "-o", target)
        assert target.column("select name from profiles") == [name]


def test_the_planner_knows_a_profile_as_soon_as_it_is_imported(tmp_path, postgres):
    recording = Recording()
    for _ in range(500):
        recording.sample()
    perf2db(recording.write(tmp_path / "large.data"), "-o", postgres)
    assert postgres.value("select reltuples from pg_class where relname = 'samples'") == 500
    assert postgres.value("select count(*) from pg_stats where attname = 'table_name'") == 1


def test_foreign_tables_and_newer_versions_are_refused(data, postgres):
    postgres.run("create table events (mine text)")
    assert "a table events that is not perf2db's" in perf2db(data, "-o", postgres, status=1).stderr
    assert contents(postgres) == []
    postgres.run("alter table events rename to other")
    perf2db(data, "-o", postgres)
    postgres.run(
        "create or replace function perf2db_format_version() returns integer"
        " language sql as 'select 3'"
    )
    assert "format version 3" in perf2db(data, "-o", postgres, status=1).stderr


def test_bad_input_creates_no_tables(tmp_path, postgres):
    (tmp_path / "empty").touch()
    perf2db(tmp_path / "empty", "-o", postgres, status=1)
    assert postgres.value("select count(*) from pg_tables where schemaname = 'public'") == 0


def test_passwords_come_from_where_libpq_looks_and_go_nowhere(data, private_home):
    with Server() as server:
        database = server.new_database()
        server.admin.run("alter role loader password 'hunter2'")
        rules = "local all admin trust\nlocal all all scram-sha-256\n"
        (server.folder / "data/pg_hba.conf").write_text(rules)
        server.stop()
        server.start()

        def load(uri, status=0, **variables):
            done = perf2db(data, "-o", uri, "--replace", status=status, env=os.environ | variables)
            assert "hunter" not in done.stdout + done.stderr
            return done.stderr

        assert "authentication failed" in load(f"{database}?password=hunter3", status=1)
        assert "postgresql://loader@" in load(str(database).replace("@", ":hunter2@"))
        load(f"{database}?password=hunter2")
        where = {"PGHOST": str(server.folder), "PGUSER": "loader", "PGDATABASE": "test_1"}
        load("postgresql://", PGPASSWORD="hunter2", **where)
        (private_home / ".pg_service.conf").write_text(
            f"[perf]\nhost={server.folder}\nuser=loader\ndbname=test_1\n"
        )
        (private_home / ".pgpass").touch(0o600)
        (private_home / ".pgpass").write_text("*:*:*:loader:hunter2\n")
        load("postgres://?service=perf")
        stored = repr(contents(PostgresDatabase(server.uri("test_1", "admin"))))
        assert "perf.data" in stored and "hunter" not in stored


@pytest.mark.parametrize(
    "uri",
    [
        "postgresql://me:SECRET@{host}/db",
        "postgresql://me:SECRET%zz@{host}/db",
        "postgresql://me:SEC@RET@{host}/db",
        "postgresql://me:SEC/RET@{host}/db",
        "postgresql://me:12/SECRET@{host}/db",
        "postgresql://me:SECRET/db?host={host}",
        "postgresql://me:SECRET@[{host}/db",
        "postgresql://me:SECRET@{host}/db?nonsense=1",
        "postgresql://{host}/db?password=SEC&RET",
        "postgresql://{host}?password=SEC@RET",
        "postgresql://{host}/db&password=SECRET",
        "postgresql://{host}/db?sslpassword=SECRET",
        "postgresql:/me:SECRET@{host}/db",
        "postgresql//me:SECRET@{host}/db",
        "PostgreSQL://me:SECRET@{host}/db",
        "jdbc:postgresql://{host}/db?password=SECRET",
        " postgresql://me:SECRET@{host}/db",
        "host={host} password=SECRET",
        "host={host} password = SECRET",
    ],
)
def test_no_message_shows_a_password(data, tmp_path, uri):
    """The host is a folder in which no server listens."""
    uri = uri.format(host=str(tmp_path / "home").replace("/", "%2F"))
    for command in ([data, "-o"], ["list"]):
        message = perf2db(*command, uri, status=1, cwd=tmp_path).stderr
        assert "SEC" not in message.replace(tmp_path.name, "") and "RET" not in message
        assert message.count("\n") == 1
    assert "SEC" not in perf2db("label", "x.db", "--profile=1", uri, status=None).stderr


@pytest.mark.parametrize(
    "words",
    ["delete --profile", "delete --older-than", "list --format", "query --event", "resolve"]
    + ["--jobs", "--name", "--debug-dir", "export perf.db -o"],
)
def test_a_uri_in_the_wrong_place_is_neither_shown_nor_stored(data, tmp_path, words):
    perf2db(data, cwd=tmp_path)
    uri = "postgresql://me:SECRET@" + str(tmp_path / "home").replace("/", "%2F")
    done = perf2db(*words.split(), uri, status=None, cwd=tmp_path)
    assert done.returncode in (1, 2) and "SECRET" not in done.stdout + done.stderr
