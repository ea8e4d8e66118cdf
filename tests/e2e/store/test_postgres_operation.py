"""Replication and the profile indexes, as servers are really run."""

import subprocess
import time
from pathlib import Path

import pytest
from support.contents import contents
from support.postgres import PostgresDatabase, Server, program
from support.product import perf2db
from support.released_database import restore_release
from support.varied import varied, varied_library

INDEXES = "select relname from pg_class join pg_am a on a.oid = relam where amname = 'brin'"


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Their library is found only with --debug-dir."""
    folder = tmp_path_factory.mktemp("operation")
    library = varied_library(folder)
    paths = [
        varied(n, library, 6000 if n > 1 else 40).write(folder / f"{n}.data") for n in range(5)
    ]
    (folder / "debug").mkdir()
    library.path.rename(folder / "debug/library")
    return paths


def as_role(database, role):
    return PostgresDatabase(database.uri.replace("loader@", f"{role}@"))


def test_a_subscriber_follows_every_command(recordings):
    with Server(
        settings=["fsync=off", "wal_level=logical", "wal_retrieve_retry_interval=20"]
    ) as server:
        source, copy = server.new_database(), server.new_database()
        perf2db(recordings[3], "-o", source)
        dump = subprocess.check_output(
            [program("pg_dump"), "--schema-only", str(source)], text=True
        )
        copy.run(dump)
        # Within one server, the slot must be made beforehand.
        as_role(source, "admin").run(
            "create publication everything for all tables;"
            "select pg_create_logical_replication_slot('follower', 'pgoutput')"
        )
        as_role(copy, "admin").run(
            f"create subscription follower connection '{as_role(source, 'admin')}'"
            " publication everything with (create_slot = false)"
        )
        perf2db(*recordings[:3], "--label=a=b", "-o", source)
        perf2db("label", source, "--profile=2", "a=c")
        perf2db(recordings[1], "--replace", "-o", source)
        perf2db("symbolize", source, "--profile=2", "--debug-dir", recordings[0].parent / "debug")
        perf2db("delete", source, "--profile=4")
        pending = "select count(*) from pg_subscription_rel where srsubstate <> 'r'"
        while copy.value(pending) or copy.column("select id from profiles order by id") != [
            1,
            2,
            5,
        ]:
            assert "ERROR" not in (server.folder / "log").read_text()
            time.sleep(0.05)
        assert contents(copy) == contents(source)
        assert copy.value("select count(*) from id_ranges where profile_id not in (1, 2, 5)") == 0


def test_a_published_database_of_the_first_release_can_be_changed(postgres):
    restore_release(postgres)
    as_role(postgres, "admin").run("create publication everything for all tables")
    first, *others = postgres.column("select id from profiles order by id")
    perf2db("label", postgres, f"--profile={first}", "a=b")
    perf2db("delete", postgres, "--label=a=b")
    assert postgres.column("select id from profiles order by id") == others


def test_a_second_schema_on_the_search_path_gets_its_own_indexes(recordings, postgres):
    perf2db(*recordings[:2], "-o", postgres)
    postgres.run("create schema second")
    perf2db(*recordings[:2], "-o", f"{postgres}?options=-csearch_path%3Dsecond,public")
    first, second = (
        sorted(postgres.column(f"{INDEXES} and relnamespace = '{schema}'::regnamespace"))
        for schema in ("public", "second")
    )
    assert first == second and "samples_by_profile" in second


def test_any_loader_builds_and_summarizes_the_indexes(recordings, postgres, postgres_server):
    postgres_server.admin.run("create role not_owner login")
    perf2db(recordings[0], "-o", postgres, "--schema=before")
    postgres.run(
        "alter schema before rename to perf; grant usage on schema perf to not_owner;"
        "grant all on all tables in schema perf to not_owner;"
        "grant all on all sequences in schema perf to not_owner;"
        "alter table perf.samples set (autovacuum_enabled = off)"
    )
    assert not postgres.column(INDEXES)
    for path in recordings[1:]:
        perf2db(path, "-o", as_role(postgres, "not_owner"), "--schema=perf")
    assert postgres.value("select brin_summarize_new_values('perf.samples_by_profile')") == 0
    plan = postgres.run(
        "set enable_seqscan = off; explain analyze select * from perf.samples where profile_id = 1"
    )
    assert "samples_by_profile" in plan and "lossy=16" in plan


def test_the_owners_function_runs_nothing_in_a_strangers_schema(recordings, postgres):
    perf2db(recordings[0], "-o", postgres)
    as_role(postgres, "admin").run(
        "create schema other; grant usage on schema other to loader;"
        "create function other.perf2db_index_profiles(name) returns void language sql as '';"
        "create view other.profiles as select 1 / (count(*) - 1) from profiles;"
        "grant select on other.profiles to loader; select perf2db_index_profiles('other')"
    )
    assert not postgres.column(INDEXES)


def test_autosummarize_of_the_first_release_is_turned_off(recordings, postgres):
    perf2db(*recordings[:2], "-o", postgres)
    postgres.run("alter index samples_by_profile set (autosummarize = on)")
    perf2db(recordings[2], "-o", postgres)
    options = postgres.column(INDEXES.replace("relname", "distinct reloptions"))
    assert options == [["pages_per_range=16"]]


def test_times_are_in_utc_without_a_zone_file(recordings, postgres):
    perf2db(recordings[0], "-o", postgres)
    sql = "select current_setting('timezone'), timestamptz '2020-06-01 12:00+02'"
    shown = perf2db("query", f"{postgres}?options=-ctimezone%3DXXX-9", "--format=csv", sql).stdout
    zone, moment = shown.splitlines()[1].split(",")
    assert moment == "2020-06-01 10:00:00.000000"
    assert not Path("/usr/share/zoneinfo", zone).exists()
