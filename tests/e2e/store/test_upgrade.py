"""Databases that release 1.0 wrote are read as they are, and upgraded by whatever writes."""

import re
import subprocess

import pytest
from support.contents import TABLES, VIEWS, contents, read
from support.faults import finish, spread, start, trace
from support.perf_writer import Recording
from support.postgres import PostgresDatabase, program
from support.product import PERF2DB, ROOT, Database, convert, perf2db
from support.programs import build
from support.released_database import format_version, restore_release, run_sql

QUERIES = "branches diff hot-paths inlined memory off-cpu quality timeline".split()
QUERIES += "top-dsos top-functions top-lines top-threads callers callees trend".split()
# Release 1.0 made these with the second profile, and now they come with the tenth.
LATE_INDEXES = re.findall(r"INDEX IF NOT EXISTS (\w+)", (ROOT / "schema/tables.sql").read_text())
NEW_TABLE, NEW_COLUMN = next(
    (table.name, column.name)
    for table in TABLES
    for column in table.columns
    if table.since < column.since
)


@pytest.fixture
def old(target):
    return restore_release(target)


@pytest.fixture
def recording(tmp_path):
    recording = Recording()
    recording.sample()
    return recording.write(tmp_path / "perf.data")


def layout(database):
    """The columns of each table and view, in order, and the indexes that every database has."""
    if isinstance(database, PostgresDatabase):
        columns = database.rows(
            "select table_name, column_name, data_type, is_nullable, collation_name"
            " from information_schema.columns where table_schema = 'public'"
            " order by 1, ordinal_position"
        )
        others = database.rows(
            "select relname, relkind, relreplident, pg_get_viewdef(oid)"
            " from pg_class where relnamespace = 'public'::regnamespace"
            " and relam not in (select oid from pg_am where amname = 'brin') order by 1"
        )
        return columns, others
    # Some builds of SQLite add sqlite_stat4 when they analyze.
    columns = database.rows(
        "select m.name, c.* from sqlite_master m, pragma_table_info(m.name) c"
        " where m.name != 'sqlite_stat4' order by 1, 2"
    )
    others = database.rows("select name, sql from sqlite_master where type != 'table' order by 1")
    statistics = database.rows("select * from sqlite_stat1 order by 1, 2")
    return (
        columns,
        [row for row in others if row[0] not in LATE_INDEXES],
        [row for row in statistics if row[1] not in LATE_INDEXES],
    )


def released_rows(database):
    """All that version 1 has, ids included."""
    found = read(database, TABLES, version=1)
    found["id_ranges"] = [row for row in found["id_ranges"] if row["table_name"] in found]
    return {name: sorted(rows, key=str) for name, rows in found.items()}


def test_an_upgraded_database_is_like_a_new_one(old, tmp_path, request):
    is_file = not isinstance(old, PostgresDatabase)
    if is_file:
        fresh = Database(tmp_path / "fresh.db")
    else:
        fresh = request.getfixturevalue("postgres_server").new_database()
    convert(restore_release(Database(tmp_path / "input.db")), target=fresh)
    before = released_rows(old)
    assert all(before.values())

    assert "upgraded to format version 2" in perf2db("upgrade", old).stderr
    assert format_version(old) == 2
    for upgraded, new in zip(layout(old), layout(fresh)):
        assert [row for row in upgraded + new if (row in upgraded) != (row in new)] == []
    assert released_rows(old) == before
    added = [table.name for table in TABLES if "DERIVED" in table.traits]
    for upgraded, copied in zip(contents(old), contents(fresh), strict=True):
        assert [upgraded[name] for name in added] == [copied[name] for name in added]
    assert old.value("select count(*) from events where is_default") == 4
    assert all(read(old, VIEWS)[view.name] for view in VIEWS if view.since == 1)
    assert "already" in perf2db("upgrade", old).stderr


def answers(database, **options):
    """What each reading command of release 1.0 prints."""
    commands = [["list"], ["query", "select count(*) from sample_details"]]
    commands += [["export", "--format=folded", "-p4"], ["flamegraph", "-p4", "-o-"]]
    special = {
        "diff": ["-p1", "--base=2", "--event=cpu-clock"],
        "callers": ["-p1", "--function=alpha"],
        "callees": ["-p1", "--function=alpha"],
        "trend": ["--function=alpha", "--event=cpu-clock"],
        "inlined": ["-p4"],
        "branches": ["-p1", "--event=branches"],
        "memory": ["-p1", "--event=loads"],
    }
    commands += [["query", name, *special.get(name, ["-p1"])] for name in QUERIES]
    return [perf2db(command, database, *rest, **options).stdout for command, *rest in commands]


def test_reading_changes_nothing_and_gives_what_the_upgraded_database_gives(old, request):
    reader = old
    if isinstance(old, PostgresDatabase):
        reader = new_role(request, old, "select on all tables")
    else:
        image = old.path.read_bytes()
    before = answers(reader)
    assert all(before) and format_version(old) == 1
    if reader is old:
        assert old.path.read_bytes() == image and list(old.path.parent.iterdir()) == [old.path]
    perf2db("upgrade", old)
    assert answers(reader) == before


def test_a_file_on_a_read_only_mount_is_read(tmp_path):
    old = restore_release(Database(tmp_path / "old.db"))
    script = 'mount --bind -r "$1" "$1" && "$0" query "$2" top-functions -p1 && ! "$0" upgrade "$2"'
    command = ["unshare", "-Urm", "sh", "-c", script, PERF2DB, tmp_path, old.path]
    if subprocess.run(["unshare", "-Urm", "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "alpha" in done.stdout and "Read-only file system" in done.stderr


@pytest.mark.parametrize("command", ["import", "label", "delete", "symbolize"])
def test_a_command_that_writes_upgrades_first(old, recording, command):
    arguments = {"import": [recording, "-o", old], "label": [old, "-p1", "a=b"]}
    perf2db(command, *arguments.get(command, [old, "-p2"]))
    assert format_version(old) == 2
    assert len(contents(old)) == {"import": 5, "delete": 3}.get(command, 4)


def test_sql_that_needs_version_2_says_to_upgrade(old):
    new_views = [f"select * from {view.name}" for view in VIEWS if view.since > 1]
    for sql in [f"select {NEW_COLUMN} from {NEW_TABLE}", *new_views]:
        assert "`perf2db upgrade`" in perf2db("query", old, sql, status=1).stderr
    assert "upgrade`" not in perf2db("query", old, "select * from nowhere", status=1).stderr


def test_what_users_have_added_survives(old, recording):
    run_sql(
        old,
        """create table notes (event_id bigint references events (id), note text);
        insert into notes values (1, 'mine');
        alter table events add column owner text; update events set owner = 'me';
        alter table stack_rollups add column seen integer; update stack_rollups set seen = 1;
        create index my_index on samples (period);
        create view hot as select * from function_costs where self_samples > 0;
        create view hotter as select function, note from hot join notes using (event_id);""",
    )
    if isinstance(old, PostgresDatabase):
        run_sql(old, "alter view function_costs set (security_barrier = true)")
        kept = "select reloptions from pg_class where relname in ('my_index', 'function_costs')"
    else:
        run_sql(old, "create trigger my_trigger instead of delete on dso_costs begin select 1; end")
        kept = "select sql from sqlite_master where name like 'my%'"
    queries = ["select * from hotter", "select id, owner from events", kept]
    queries += ["select id, seen from stack_rollups"]
    before = [sorted(old.rows(sql), key=str) for sql in queries]
    perf2db("upgrade", old)
    assert [sorted(old.rows(sql), key=str) for sql in queries] == before and all(before)
    convert(recording, target=old)


@pytest.mark.parametrize(
    "name, sql",
    [
        (NEW_COLUMN, f"alter table {NEW_TABLE} add column {NEW_COLUMN} text"),
        *[(t.name, f"create table {t.name} (x text)") for t in TABLES if t.since > 1][:1],
        *[(v.name, f"create view {v.name} as select 1 as x") for v in VIEWS if v.since > 1][:1],
    ],
)
def test_a_name_that_a_user_has_taken_stops_the_upgrade(old, recording, name, sql):
    run_sql(old, sql)
    before = layout(old), released_rows(old)
    message = perf2db(recording, "-o", old, status=1).stderr
    assert name in message and "rename your own" in message
    assert format_version(old) == 1 and (layout(old), released_rows(old)) == before


def test_a_profile_that_was_edited_by_hand_can_still_be_deleted(old):
    run_sql(old, "delete from stacks where id = 2")
    assert "profile 1 lacks" in perf2db("delete", old, "-qp1").stderr
    assert format_version(old) == 2 and len(contents(old)) == 3


def new_role(request, database, *grants):
    server, name = request.getfixturevalue("postgres_server"), database.uri.rsplit("/")[-1]
    role = f"role_{next(server.numbers)}"
    server.admin.run(f"create role {role} login")
    for grant in grants:
        database.run(f"grant {grant} in schema public to {role}")
    return PostgresDatabase(server.uri(name, role))


@pytest.mark.parametrize("upgrader", ["loader", "admin"])
def test_other_roles_keep_their_rights(postgres, postgres_server, recording, request, upgrader):
    restore_release(postgres)
    rights = ["select, insert, update, delete on all tables", "usage, update on all sequences"]
    second, stranger = new_role(request, postgres, *rights), new_role(request, postgres)
    message = perf2db(recording, "-o", second, status=1).stderr
    assert "`perf2db upgrade`" in message and "role loader" in message

    perf2db("upgrade", postgres_server.uri(postgres.uri.rsplit("/")[-1], upgrader))
    ours = "from pg_class where relnamespace = 'public'::regnamespace"
    assert postgres.column(f"select distinct relowner::regrole {ours}") == ["loader"]
    readable = (
        f"select distinct has_table_privilege(oid, 'select') {ours} and relkind in ('r', 'v')"
    )
    assert (second.column(readable), stranger.column(readable)) == ([True], [False])
    perf2db(recording, "-o", second)
    perf2db("delete", second, "-p1")


def test_upgrades_wait_for_a_reader_and_for_each_other(postgres):
    restore_release(postgres)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([program("psql"), "-XqAt", postgres.uri], text=True, **pipes) as reader:
        print("begin; select count(*) from stack_rollups;", file=reader.stdin, flush=True)
        reader.stdout.readline()
        rivals = [subprocess.Popen([PERF2DB, "upgrade", postgres.uri], **pipes) for _ in range(2)]
        assert all(b"waiting" in rival.stderr.readline() for rival in rivals)
        assert reader.communicate("select count(*) from profiles; commit;") == ("4\n", "")
    messages = b"".join(rival.communicate()[1] for rival in rivals)
    assert [rival.returncode for rival in rivals] == [0, 0] and messages.count(b"upgraded") == 1


def test_a_killed_upgrade_leaves_one_version_or_the_other(target, tmp_path):
    build(tmp_path / "inject.so", "inject_fault.c", "-shared", "-fPIC")

    def reset():
        if isinstance(target, PostgresDatabase):
            target.run("drop schema public cascade; create schema public")
        else:
            for path in target.path.parent.iterdir():
                path.unlink()
        restore_release(target)

    reset()
    states = {1: layout(target)}
    _, count = trace(tmp_path, ["upgrade", target], "kill")
    states[2], expected, seen = layout(target), contents(target), set()
    for point in spread(count):
        reset()
        finish(start(tmp_path, ["upgrade", target], "kill", point))
        version = format_version(target)
        seen.add(version)
        assert version == 2 or layout(target) == states[1]
        perf2db("upgrade", target)
        assert layout(target) == states[2] and contents(target) == expected
    assert 1 in seen
