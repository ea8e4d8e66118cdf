"""Passwords and tokens in the recorded command do not reach the database."""

import random
import re

import pytest
from support.perf_writer import Recording
from support.product import Database, convert, perf2db
from support.programs import need_perf, run
from support.released_database import restore_release, run_sql

# Each is a command's arguments, between bars, with its secrets in angle brackets.
COMMANDS = r"""
env|DB_PASSWORD=<hunter2>|PGPASSWORD=<a;b&c,d>|MYSQL_PWD=<x9>|./app|--jobs=4
env|AWS_SECRET_ACCESS_KEY=<k/e+y>|STRIPE_KEY=<abc>|SECRET_KEY_BASE=<abc>|GITHUB_TOKEN_2=<abc>|app
app|--token=<abc>|--password|<abc>|--api-key|<abc>|--clientSecret=<abc>|-pass|<abc>|input.txt
java|-Dx.password=<abc>|-Djavax.net.ssl.keyStorePassword=<abc>|-Dpassword=<abc>|-jar|app.jar
/usr/bin/mysql|-u|root|-p<abc>|-P3306|shop
redis-cli|-p|6379|-a|<abc>|ping
sshpass|-p|<abc>|ssh|-p|22|host
curl|-u|me:<abc>|--user|you:<abc>|-H|Authorization: Bearer <abc.def>|https://example.org/a
curl|-H|X-Api-Key:<abc>|-H|authorization: Basic <YTpi==>|-H|Accept: text/html
psql|postgresql://app:<p@s/s#1>@db:5432/shop?sslmode=require
app|redis://:<abc>@cache:6379/0|amqp://a:<b>@one,amqp://c:<d>@two|app:<abc>@tcp(db:3306)/shop
git|clone|https://<0123456789abcdef0123456789>@example.org/a.git
curl|https://example.org/a?user=me&access_token=<abc>&page=2&sig=<a%2Fb>
app|jdbc:sqlserver://db;user=me;password=<abc>;encrypt=true|host=db password=<abc> dbname=shop
sh|-c|TOKEN=<abc> ./app --fast; export PASSWORD='<two words>'; mysql -p"<a b>" shop
bash|-lc|curl -H 'Authorization: Bearer <abc>' -H "Cookie: <a=1; b=2>" --password "<a\"b>" url
sh|-c|PASSWORD=<'it'\''s'> app --token <a\ b> next
app|--config|{"user": "me", "password": "<a \" b>", "api_key":<123>, "db": {"secret":"<c>"}}
sh|-c|app --config "{\"token\":\"<abc>\",\"n\":1}"
psql|-c|ALTER ROLE me PASSWORD '<abc>'|-c|CREATE USER me IDENTIFIED BY '<abc>'
app|<ghp_0123456789abcdefghijklmnopqrstuvwxyz>|<eyJhbGciOiJIUzI1NiJ9.e30.abc-def_g>
-p|123|-e|probe:check_password:u,sched:sched_switch|-k|mono|-o|token.data|--|./tokenizer|a
llama|--max-tokens|100|--tokenizer=bpe|--password-file|/run/pw|--token-ttl=5|--no-password|db
env|PWD=/home/me|sort|--key=2|--bypass=1|--author=me|ffmpeg|-pass|2|mysql|-p|shop
curl|http://me@host:8080/a?mail=me@example.org|http://[::1]:80/@me|auth:8080|Token::parse
sh|-c|TOKEN=$(cat file) app --password --verbose
""".strip().splitlines()
# Only the boundaries of the arguments show where these end, and a stored command has lost them.
WITH_SPACES = ["env|PASSWORD=<two words>|app|--token|<a b c>|-H|Cookie: <a=1; b=2>|last"]


def arguments_of(command):
    return ["perf", "record", *re.sub("[<>]", "", command).split("|")]


def masked(command):
    return "perf record " + re.sub("<.*?>", "***", command).replace("|", " ")


def write_all(folder, commands):
    paths = []
    for number, arguments in enumerate(commands):
        recording = Recording(command_line=arguments)
        recording.sample(pid=number + 1)
        paths.append(recording.write(folder / f"{number}.data"))
    return paths


def commands_in(db):
    return db.column("select command_line from profiles order by id")


def test_secrets_are_masked_and_the_rest_stays(tmp_path):
    commands = COMMANDS + WITH_SPACES
    db = convert(*write_all(tmp_path, map(arguments_of, commands)))
    assert commands_in(db) == [masked(command) for command in commands]
    assert commands_in(convert(db)) == commands_in(db)


def test_an_option_keeps_them_until_the_profile_is_copied(tmp_path, target):
    paths = write_all(tmp_path, map(arguments_of, COMMANDS))
    kept = convert(*paths, "--keep-secrets")
    assert commands_in(kept) == [" ".join(arguments_of(command)) for command in COMMANDS]
    assert commands_in(convert(kept, "--keep-secrets")) == commands_in(kept)
    perf2db(kept, "-o", target)
    assert commands_in(target) == [masked(command) for command in COMMANDS]
    assert perf2db(*paths, "-o", target).stderr.count("is already") == len(paths)


@pytest.mark.parametrize("keeps", [False, True])
def test_a_database_of_release_1_0_is_masked_when_copied_or_upgraded(target, keeps):
    old = restore_release(target)
    command = "perf record app --token=hunter2 " + "x" * 9000
    run_sql(old, f"update profiles set command_line = '{command}' where id = 2")
    expected, options = commands_in(old), ["--keep-secrets"] * keeps
    expected[1] = command if keeps else command.replace("hunter2", "***")
    if type(old) is Database:
        assert commands_in(convert(old, *options)) == expected
    perf2db("upgrade", old, *options)
    assert commands_in(old) == expected
    assert type(old) is not Database or (b"hunter2" in old.path.read_bytes()) == keeps


def test_any_command_only_loses_text(tmp_path):
    choose = random.Random(1)
    pieces = [*"=:'\"\\ @/?&;,{", "password", "--token", "a://", "mysql", "-p", "curl", "-u", "x"]
    commands = [
        ["perf"] + ["".join(choose.choices(pieces, k=choose.randrange(9))) for _ in range(12)]
        for _ in range(60)
    ]
    for arguments, stored in zip(commands, commands_in(convert(*write_all(tmp_path, commands)))):
        assert re.fullmatch(".+".join(map(re.escape, stored.split("***"))), " ".join(arguments))


@pytest.mark.parametrize("output", ["-o perf.data true", "-o - true > perf.data"])
def test_a_real_recording_leaves_no_trace_of_them(tmp_path, output):
    need_perf()
    output = output.replace("true", "env DB_PASSWORD=hunter2 true --token hunter2")
    run("sh", "-c", f"perf record -qN --no-bpf-event -e cpu-clock:u {output}", cwd=tmp_path)
    assert b"hunter2" in (tmp_path / "perf.data").read_bytes()
    assert "hunter2" not in perf2db(cwd=tmp_path).stderr
    assert b"hunter2" not in (tmp_path / "perf.db").read_bytes()
    assert commands_in(Database(tmp_path / "perf.db"))[0].endswith("=*** true --token ***")
