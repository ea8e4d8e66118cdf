"""Which TARGET is a file, which a server, and which neither."""

import pytest
from support.perf_writer import Recording
from support.product import Database, perf2db


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with a perf.data. libpq's default host is a folder without a server."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("PGHOST", str(tmp_path / "home"))
    recording = Recording()
    recording.sample()
    return recording.write(tmp_path / "work/perf.data").parent


def files(folder):
    return sorted(path.name for path in folder.iterdir())


def test_every_command_takes_libpqs_pairs(folder, postgres, postgres_server, private_home):
    name = postgres.uri.rsplit("/")[-1]
    pairs = f"host={postgres_server.folder} user=loader dbname={name}"
    (private_home / ".pg_service.conf").write_text("[perf]\n" + pairs.replace(" ", "\n"))
    done = perf2db("-o", f"{pairs} password='SEC RET'", "-l", "host=web")
    assert "postgresql://loader@" in done.stderr and "SEC" not in done.stderr
    perf2db("label", "service=perf", "--profile=1", "service=shop")
    assert sorted(postgres.rows("select key, value from labels")) == [
        ("host", "web"),
        ("service", "shop"),
    ]
    assert "perf.data" in perf2db("list", f" sslmode = disable {pairs}").stdout
    assert "100" in perf2db("query", "service=perf", "top-functions", "--label=host=web").stdout
    assert perf2db("delete", pairs, "--label", "host=web").stdout == "1\n"
    assert files(folder) == ["perf.data"]


@pytest.mark.parametrize(
    "target, advice",
    [
        ("dbname=perf", "postgresql:///perf: "),
        ("dbname=perf.db", "postgresql:///perf.db: "),
        ("service=perf", 'service "perf" not found'),
        ("database=perf", "put ./ before it"),
        ("Server=db.invalid;Pwd=SECRET", "connection string is not valid"),
        ("dbname=perf;pwd=SECRET", "connection string is not valid"),
        ("dbname=perf password=SEC RET", "connection string is not valid"),
        ("dbname=perf password='SECRET", "connection string is not valid"),
        ("dbname=postgresql://me:SECRET@/perf", "connection string is not valid"),
        ("mysql://me:SECRET@db.invalid/perf", "write postgresql://"),
        ("s3://bucket/perf.db", "a file on this machine"),
        ("sqlite:///perf.db", "only the file's path"),
        ("sqlite:perf.db", "only the file's path"),
        ("jdbc:sqlite:perf.db", "only the file's path"),
        ("jdbc:postgresql:perf", "leave out jdbc:"),
        ("postgresql+psycopg2://me:SECRET@db.invalid/perf", "the driver's name"),
    ],
)
def test_what_is_no_file_name_creates_no_file(folder, target, advice):
    for command in (["-o", target], ["list", target]):
        message = perf2db(*command, status=1).stderr
        assert advice in message and "SEC" not in message and "RET" not in message
    assert files(folder) == ["perf.data"]


@pytest.mark.parametrize("name", ["./dbname=perf", "commit=4f2a.db", "{folder}/host=web"])
def test_a_file_may_have_an_equals_sign_in_its_name(folder, name):
    name = name.format(folder=folder)
    (folder / "perf.data").rename(folder / "host=web.data")
    perf2db("host=web.data", "-o", name)
    assert Database(folder / name).column("select name from profiles") == ["host=web.data"]
    assert "host=web.data" in perf2db("list", name).stdout


@pytest.mark.parametrize("words", ["--name", "--label", "delete --profile", "perf.data"])
def test_misplaced_pairs_with_a_password_are_neither_shown_nor_stored(folder, words):
    done = perf2db(*words.split(), "dbname=perf password=SECRET", status=2)
    assert "SECRET" not in done.stderr and files(folder) == ["perf.data"]
