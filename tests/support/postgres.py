"""A throwaway PostgreSQL server and connection pooler, as root or not.

conftest.py gives every test the fixtures `postgres`, a new empty database, and `target`, which runs
the test once with a SQLite file and once with such a database. Both have the methods of Database.
"""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from support.product import Database


def program(name):
    installed = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    found = newest or shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if not found:
        raise FileNotFoundError(f"PostgreSQL's {name} is not installed: run `make deps test`")
    return str(found)


def await_start(process, database, log):
    while subprocess.run([program("pg_isready"), "-qd", str(database)], check=False).returncode:
        assert process.poll() is None, log.read_text()
        time.sleep(0.02)


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


class PostgresDatabase(Database):
    """Values come back as JSON gives them; `?` stands for a parameter, as in SQLite."""

    def __init__(self, uri):
        self.uri = uri

    def __str__(self):
        return self.uri

    def run(self, sql):
        command = [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", "-f", "-", self.uri]
        environment = {**os.environ, "PGCLIENTENCODING": "UTF8", "PGTZ": "UTC"}
        done = subprocess.run(
            command, input=sql, capture_output=True, encoding="utf-8", env=environment, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, sql, *parameters):
        if parameters:
            remaining = iter(parameters)
            sql = re.sub(r"\?", lambda _: literal(next(remaining)), sql)
        text = self.run(f"select json_agg(q) from ({sql.rstrip().rstrip(';')}\n) q").strip()
        return json.loads(text or "[]", object_pairs_hook=lambda row: tuple(v for _, v in row))


class Server:
    """Listens on a socket in its own folder, and on loopback too if it is given a `port`.

    Its databases belong to the role `loader`, which is no superuser.
    """

    def __init__(self, port=None, settings=("fsync=off", "jit=off")):
        self.folder = Path(tempfile.mkdtemp(prefix="perf2db-postgres-", dir="/tmp"))
        self.port = port or 5432
        self.settings = [f"listen_addresses={'127.0.0.1' if port else ''}", *settings]
        self.numbers = itertools.count(1)
        self.process = None
        self.as_owner = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self.as_owner["user"] = "nobody"

    def __enter__(self):
        options = "--no-sync --auth=trust --username=admin --encoding=UTF8 --locale=C data"
        subprocess.run(
            [program("initdb"), *options.split()], check=True, capture_output=True, **self.as_owner
        )
        self.start()
        self.admin.run("create role loader login")
        return self

    def __exit__(self, *failure):
        self.stop()
        shutil.rmtree(self.folder)

    def uri(self, database, user="loader"):
        return f"postgresql://{user}@{quote(str(self.folder), safe='')}:{self.port}/{database}"

    @property
    def admin(self):
        return PostgresDatabase(self.uri("postgres", "admin"))

    def start(self):
        command = [program("postgres"), "-D", "data", "-k", self.folder, "-p", str(self.port)]
        command += [f"--{setting}" for setting in self.settings]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self.as_owner)
        await_start(self.process, self.admin, self.folder / "log")

    def stop(self):
        """At once, as in a crash: the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def new_database(self):
        name = f"test_{next(self.numbers)}"
        self.admin.run(f"create database {name} owner loader")
        return PostgresDatabase(self.uri(name))

    @contextmanager
    def pooler(self, database, size):
        """The database as seen through pgbouncer, which lends a connection for one transaction."""
        folder, port = self.folder, self.port + 1000
        (folder / "users").write_text('"loader" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={folder} port={self.port}\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = {port}\n"
            "auth_type = trust\nauth_file = users\nserver_login_retry = 1\n"
            f"pool_mode = transaction\ndefault_pool_size = {size}\n"
        )
        pooled = PostgresDatabase(database.uri.replace(f":{self.port}/", f":{port}/"))
        with open(folder / "pgbouncer.log", "wb") as log:
            command = [program("pgbouncer"), "pgbouncer.ini"]
            process = subprocess.Popen(command, stdout=log, stderr=log, **self.as_owner)
        try:
            await_start(process, pooled, folder / "pgbouncer.log")
            yield pooled
        finally:
            process.terminate()
            process.wait()
