#!/usr/bin/env python3
"""Turns tables.sql into the C description that feeds both databases.

Usage: generate.py header|source
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

TABLE = re.compile(r"^-- ([^\n]+)\nCREATE TABLE (\w+) \(\n(.*?)\n\);", re.M | re.S)
COLUMN = re.compile(r"    (\w+) ([A-Z]+)((?: \w+)*),? -- (.+)")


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


def read_tables() -> list[Table]:
    tables = []
    text = Path(__file__).with_name("tables.sql").read_text(encoding="utf-8")
    for description, name, body in TABLE.findall(text):
        columns = []
        for line in body.splitlines():
            found = COLUMN.fullmatch(line)
            if not found:
                sys.exit(f"tables.sql: {name}: not a described column: {line}")
            columns.append(Column(*found.groups()))
        tables.append(Table(name, description, columns))
    return tables


def header(tables: list[Table]) -> str:
    lines = ["#pragma once", "#include <stdint.h>", "enum table {"]
    lines += [f"    TABLE_{table.name.upper()}," for table in tables]
    lines += ["    TABLE_COUNT,", "};"]
    for table in tables:
        lines.append(f"struct {table.name}_row {{")
        for column in table.columns:
            is_text = column.type in ("TEXT", "JSON")
            lines.append(f"    {'const char *' if is_text else 'int64_t '}{column.name};")
        lines.append("};")
    cases = (f"struct {t.name}_row *: TABLE_{t.name.upper()}" for t in tables)
    lines.append(f"#define TABLE_OF_ROW(row) _Generic((row), {', '.join(cases)})")
    return "\n".join(lines)


def main() -> None:
    print({"header": header}[sys.argv[1]](read_tables()))


if __name__ == "__main__":
    main()
