"""Reads the named queries of sql/, and prints them as C. docs/architecture.md gives their form."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import dialects
from description import VERSION_1, read_tables

FOLDER = Path(__file__).resolve().parents[1] / "sql"
COMMENT_LINES = re.compile(r"(?:-- [^\n]*\n)+")
PARAMS = re.compile(r"params AS \(SELECT\n((?:    .+\n)+)\),\n")
PARAMETER = re.compile(r"    (.+) AS (\w+),? -- (.+)")
CHOICE = re.compile(
    r"-- .+\n(chosen|base|chosen_profiles) AS \((SELECT .+(?:\n    .+)*)\)(?:,\n|\n(?=SELECT))"
)
FLAGS = {
    "Without a choice it takes all profiles.": "defaults_to_all",
    "Each profile has rows of its own.": "keeps_profiles_apart",
}
SUBJECTS = "subjects AS (SELECT function_name AS name FROM params)"
NO_ROWS = "No rows: "


@dataclass
class Parameter:
    name: str
    default: str


@dataclass
class Query:
    name: str
    summary: str
    details: list[str]
    when_empty: str | None
    flags: list[str]
    parameters: list[Parameter]
    choices: dict[str, str]  # the tables of events or profiles to report on, with their defaults
    body: str  # further tables and the SELECT, or only that

    def sql(self, values: dict[str, str], choices: dict[str, str]) -> str:
        """The query with other expressions for its parameters and its choices."""
        params = ", ".join(f"{values[p.name]} AS {p.name}" for p in self.parameters)
        head = [f"params AS (SELECT {params})"] * bool(params)
        head += [f"{name} AS ({choices[name]})" for name in self.choices]
        head += [SUBJECTS] * ("function_name" in values)
        return "WITH RECURSIVE " + ",\n".join(head) + self.body


def read_query(path: Path) -> Query:
    text = path.read_text(encoding="utf-8")
    comment = COMMENT_LINES.match(text)
    start = comment and re.compile(r"WITH( RECURSIVE)?\n").match(text, comment.end())
    if not comment or not start:
        sys.exit(f"{path}: a query starts with a comment and a line with WITH")
    summary, *lines = (line.removeprefix("-- ") for line in comment[0].splitlines())
    position, parameters, choices = start.end(), [], {}
    if found := PARAMS.match(text, position):
        for line in found[1].splitlines():
            parameter = PARAMETER.fullmatch(line)
            if not parameter:
                sys.exit(f"{path}: not a described parameter: {line}")
            parameters.append(Parameter(parameter[2], parameter[1]))
        position = found.end()
    while found := CHOICE.match(text, position):
        choices[found[1]], position = found[2], found.end()
    if not choices:
        sys.exit(f"{path}: params must be followed by chosen or chosen_profiles, with a comment")
    rest = text[position:]
    if any(parameter.name == "function_name" for parameter in parameters):
        if not rest.startswith(SUBJECTS):
            sys.exit(f"{path}: with function_name, this must follow the choices: {SUBJECTS}")
        rest = rest.removeprefix(SUBJECTS).removeprefix(",").removeprefix("\n")
    hints = [line.removeprefix(NO_ROWS).rstrip(".") for line in lines if line.startswith(NO_ROWS)]
    return Query(
        name=path.stem,
        summary=summary,
        details=[line for line in lines if not line.startswith(NO_ROWS)],
        when_empty=hints[0] if hints else None,
        flags=[flag for sentence, flag in FLAGS.items() if sentence in lines],
        parameters=parameters,
        choices=choices,
        body=("\n" if rest.startswith("SELECT") else ",\n") + rest,
    )


def read_queries() -> list[Query]:
    paths = sorted(FOLDER.glob("*.sql"), key=lambda path: (path.stem[:4] != "top-", path.stem))
    return [read_query(path) for path in paths]


def needs(query: Query) -> tuple[list[str], int]:
    """The tables that a query reads, and the oldest format version that it runs on."""
    tables = {table.name for table in read_tables()}
    read: set[str | None] = set()
    version = 1

    def note(
        action: int, name: str | None, column: str | None, _: str | None, view: str | None
    ) -> int:
        nonlocal version
        if action == sqlite3.SQLITE_READ and name in stored:
            read.add(name)
            is_new = name not in VERSION_1 or (column and column not in VERSION_1[name])
            version = 2 if is_new and view not in stored else version
        return sqlite3.SQLITE_OK

    # perf2db gives these their rows, and on an old database they have only the old columns.
    choices = {
        name: f"SELECT {', '.join(VERSION_1[table])} FROM {table}"
        for name, table in (
            ("chosen", "events"),
            ("base", "events"),
            ("chosen_profiles", "profiles"),
        )
    }
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(dialects.sqlite())
        stored = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        database.set_authorizer(note)
        try:
            database.execute(
                "EXPLAIN " + query.sql({p.name: p.default for p in query.parameters}, choices)
            )
        except sqlite3.Error as error:
            sys.exit(f"sql/{query.name}.sql: {error}")
    return sorted(tables & read), version


def c_query(query: Query) -> str:
    tables, version = needs(query)
    parameters = "".join(f'{{"{p.name}", {json.dumps(p.default)}}}, ' for p in query.parameters)
    members = {
        "name": json.dumps(query.name),
        "summary": json.dumps(query.summary),
        "when_empty": json.dumps(query.when_empty) if query.when_empty else "NULL",
        "parameters": f"(const struct query_parameter[]){{{parameters}{{0}}}}",
        "body": json.dumps(query.body),
        "tables": " | ".join(f"TABLE_BIT(TABLE_{table.upper()})" for table in tables),
        "format_version": str(version),
        "compares": str(int("base" in query.choices)),
        "ignores_events": str(int("chosen_profiles" in query.choices)),
        **{flag: "true" for flag in query.flags},
    }
    return "{" + ",\n".join(f".{name} = {value}" for name, value in members.items()) + "},"


if __name__ == "__main__":
    print("\n".join(map(c_query, read_queries())))
