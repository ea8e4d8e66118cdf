"""Reads tables.sql, views.sql, fragments.sql and version_1.txt."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

TRAITS = ["LATE", "NAMED", "KEEPS_IDS", "DERIVED", "SUMMED"]

TABLE = re.compile(r"^-- ([^\n]+)\nCREATE TABLE (\w+) \(\n(.*?)\n\)([\w ]*);", re.M | re.S)
TABLE_COLUMN = re.compile(r"    (\w+) ([A-Z]+)((?: \w+)*),? -- (.+)")
INDEX = re.compile(r"^(CREATE (?:UNIQUE )?INDEX .*?(\w+) ON (\w+) .+);$", re.M)
VIEW = re.compile(r"^-- ([^\n]+)\nCREATE VIEW (\w+) AS SELECT\n(.*?)\n(FROM .*?);$", re.M | re.S)
VIEW_COLUMN = re.compile(r"    (.+) AS (\w+), -- (.+)")
LOOKUP = re.compile(r"\nLOOKUP (\w+) (\w+) ON (.+)")
FRAGMENT = re.compile(r"^-- @(\w+)\((.*)\) ?(\w*)\n((?:.+\n)+)", re.M)


@dataclass
class Column:
    name: str
    type: str
    constraints: str
    description: str
    since: int  # the format version that added it

    @property
    def references(self) -> str | None:
        found = re.search(r"REFERENCES (\w+)", self.constraints)
        return found[1] if found else None


@dataclass
class Table:
    name: str
    description: str
    columns: list[Column]
    traits: list[str]
    since: int

    @property
    def has_ids(self) -> bool:
        return self.columns[0].name == "id"

    @property
    def key(self) -> list[str]:
        return [column.name for column in self.columns if "PRIMARY KEY" in column.constraints]


@dataclass
class Index:
    name: str
    table: str
    statement: str
    since: int


@dataclass
class ViewColumn:
    expression: str
    name: str
    description: str
    since: int


@dataclass
class Lookup:
    table: str
    alias: str
    condition: str


@dataclass
class View:
    name: str
    description: str
    columns: list[ViewColumn]
    source: str  # the FROM clause, without the lookups
    lookups: list[Lookup]
    since: int


def read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


# The names of the released tables, views and indexes, each with those of its columns.
VERSION_1 = {x[0]: x[1:] for x in map(str.split, read("version_1.txt").splitlines()[1:])}


def split_since(text: str, default: int = 1) -> tuple[str, int]:
    """The text without its SINCE mark, and the version that the mark gives."""
    found = re.search(r" SINCE (\d+)", text)
    return (text.replace(found[0], ""), int(found[1])) if found else (text, default)


def check_released(name: str, since: int, old_columns: list[str]) -> None:
    if since == 1 and name not in VERSION_1:
        sys.exit(f"schema: {name} is new: mark it SINCE 2")
    if old_columns != VERSION_1.get(name, []):
        sys.exit(f"schema: {name}: keep the columns of version_1.txt, and mark new ones SINCE 2")


def described_lines(pattern: re.Pattern[str], owner: str, body: str) -> list[tuple[str, ...]]:
    lines = []
    for line in body.splitlines():
        found = pattern.fullmatch(line)
        if not found:
            sys.exit(f"schema: {owner}: not a described column: {line}")
        lines.append(found.groups())
    return lines


def read_table(about: str, name: str, body: str, marks: str) -> Table:
    marks, since = split_since(marks)
    if unknown := set(marks.split()) - set(TRAITS):
        sys.exit(f"schema: {name}: unknown trait {unknown.pop()}")
    columns = []
    for column, kind, words, description in described_lines(TABLE_COLUMN, name, body):
        constraints, column_since = split_since(words, since)
        if column_since > since and re.search("NOT NULL|UNIQUE|PRIMARY|DEFAULT", constraints):
            sys.exit(f"schema: {name}.{column} must be NULL in the rows of older profiles")
        columns.append(Column(column, kind, constraints, description, column_since))
    columns.sort(key=lambda column: column.since)
    check_released(name, since, [column.name for column in columns if column.since == 1])
    return Table(name, about, columns, marks.split(), since)


def read_tables() -> list[Table]:
    return [read_table(*found) for found in TABLE.findall(read("tables.sql"))]


def read_indexes(dialect: str, by_profile: bool = False) -> list[Index]:
    table_since = {table.name: table.since for table in read_tables()}
    indexes = []
    for text, name, table in INDEX.findall(read("tables.sql")):
        statement, since = split_since(text, table_since[table])
        check_released(name, since, [])
        statement, _, only = statement.partition(" ONLY ")
        if only.lower() in ("", dialect):
            indexes.append(Index(name, table, statement + ";", since))
    return [index for index in indexes if ("IF NOT EXISTS" in index.statement) == by_profile]


def closing_parenthesis(text: str, start: int) -> int:
    depth = 1
    for found in re.finditer(r"[()]", text[start:]):
        depth += 1 if found[0] == "(" else -1
        if depth == 0:
            return start + found.start()
    sys.exit(f"schema: no closing parenthesis: {text[start:start + 60]}")


def expand(text: str, fragments: dict[str, tuple[list[str], str]]) -> str:
    """Replaces each @name(...). A fragment's last parameter takes any further commas."""
    while found := re.search(r"@(\w+)\(", text):
        parameters, body = fragments[found[1]]
        start, inside = found.span()
        end = closing_parenthesis(text, inside)
        for parameter, value in zip(parameters, text[inside:end].split(", ", len(parameters) - 1)):
            body = body.replace("{" + parameter + "}", value)
        text = text[:start] + body + text[end:].removeprefix(")")
    return text


def read_view(about: str, name: str, body: str, source: str) -> View:
    released = VERSION_1.get(name, [])
    columns = [
        ViewColumn(expression, column, description, 1 if column in released else 2)
        for expression, column, description in described_lines(VIEW_COLUMN, name, body)
    ]
    columns.sort(key=lambda column: column.since)
    since = 1 if released else 2
    check_released(name, since, [column.name for column in columns if column.since == 1])
    lookups = [Lookup(*found) for found in LOOKUP.findall(source)]
    return View(name, about, columns, LOOKUP.sub("", source), lookups, since)


def read_views(dialect: str) -> list[View]:
    fragments = {
        name: (parameters.split(", "), body.rstrip("\n"))
        for name, parameters, only, body in FRAGMENT.findall(read("fragments.sql"))
        if only in ("", dialect)
    }
    return [read_view(*found) for found in VIEW.findall(expand(read("views.sql"), fragments))]
