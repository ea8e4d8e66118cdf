"""Reads tables.sql, views.sql and fragments.sql."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

TABLE = re.compile(r"^-- ([^\n]+)\nCREATE TABLE (\w+) \(\n(.*?)\n\);", re.M | re.S)
TABLE_COLUMN = re.compile(r"    (\w+) ([A-Z]+)((?: \w+)*),? -- (.+)")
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

    @property
    def references(self) -> str | None:
        found = re.search(r"REFERENCES (\w+)", self.constraints)
        return found[1] if found else None


@dataclass
class Table:
    name: str
    description: str
    columns: list[Column]

    @property
    def has_ids(self) -> bool:
        return self.columns[0].name == "id"


@dataclass
class ViewColumn:
    expression: str
    name: str
    description: str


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


def read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def described_lines(pattern: re.Pattern[str], owner: str, body: str) -> list[tuple[str, ...]]:
    lines = []
    for line in body.splitlines():
        found = pattern.fullmatch(line)
        if not found:
            sys.exit(f"schema: {owner}: not a described column: {line}")
        lines.append(found.groups())
    return lines


def read_tables() -> list[Table]:
    return [
        Table(name, about, [Column(*line) for line in described_lines(TABLE_COLUMN, name, body)])
        for about, name, body in TABLE.findall(read("tables.sql"))
    ]


def read_indexes(by_profile: bool = False) -> list[str]:
    indexes = re.findall(r"^CREATE (?:UNIQUE )?INDEX .+;$", read("tables.sql"), re.M)
    return [index for index in indexes if ("IF NOT EXISTS" in index) == by_profile]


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


def read_views(dialect: str) -> list[View]:
    fragments = {
        name: (parameters.split(", "), body.rstrip("\n"))
        for name, parameters, only, body in FRAGMENT.findall(read("fragments.sql"))
        if only in ("", dialect)
    }
    return [
        View(
            name,
            about,
            [ViewColumn(*line) for line in described_lines(VIEW_COLUMN, name, columns)],
            LOOKUP.sub("", source),
            [Lookup(*found) for found in LOOKUP.findall(source)],
        )
        for about, name, columns, source in VIEW.findall(expand(read("views.sql"), fragments))
    ]
