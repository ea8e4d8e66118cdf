#!/usr/bin/env python3
"""Turns the schema's one description into what C, both databases and the docs need.

Usage: generate.py header|source|sqlite|postgresql|reference
"""

import json
import sys
from collections.abc import Callable

import dialects
from description import TRAITS, Column, Table, View, read_tables, read_views


def header() -> str:
    tables = read_tables()
    lines = ["#pragma once", "#include <stdint.h>", "enum table {"]
    lines += [f"    TABLE_{table.name.upper()}," for table in tables]
    lines += ["    TABLE_COUNT,", "};"]
    traits = (f"TRAIT_{trait} = {1 << bit}" for bit, trait in enumerate(TRAITS))
    lines.append(f"enum table_trait {{ {', '.join(traits)} }};")
    lines.append(f"enum {{ MAX_COLUMNS = {max(len(table.columns) for table in tables)} }};")
    for table in tables:
        lines.append(f"struct {table.name}_row {{")
        for column in table.columns:
            is_text = column.type in ("TEXT", "JSON")
            lines.append(f"    {'const char *' if is_text else 'int64_t '}{column.name};")
        lines.append("};")
    cases = (f"struct {t.name}_row *: TABLE_{t.name.upper()}" for t in tables)
    lines.append(f"#define TABLE_OF_ROW(row) _Generic((row), {', '.join(cases)})")
    return "\n".join(lines)


def c_column(table: Table, column: Column) -> str:
    kind = {"id": "ID", "profile_id": "PROFILE"}.get(column.name)
    kind = kind or ("REFERENCE" if column.references else column.type.replace("JSON", "TEXT"))
    target = (column.references or table.name).upper()
    offset = f"offsetof(struct {table.name}_row, {column.name})"
    return f'{{"{column.name}", COLUMN_{kind}, TABLE_{target}, {offset}, {column.since}}}'


def c_text(name: str, text: str) -> str:
    lines = "\n".join(json.dumps(line) for line in text.splitlines(keepends=True))
    return f"const char {name}[] =\n{lines};"


def relation_names(version: int) -> str:
    tables = [table for table in read_tables() if table.since == version]
    names = [table.name for table in tables] + [f"{t.name}_ids" for t in tables if t.has_ids]
    names += [view.name for view in read_views("postgresql") if view.since == version]
    return f'const char version_{version}_relations[] = "{" ".join(names)}";'


def added_names() -> str:
    names = set()
    relations: list[Table | View] = [*read_tables(), *read_views("sqlite")]
    for relation in relations:
        columns = [column.name for column in relation.columns if column.since > 1]
        names.update([relation.name] if relation.since > 1 else columns)
    items = "".join(f'"{name}", ' for name in sorted(names))
    return f"const char *const added_names[] = {{{items}NULL}};"


def source() -> str:
    lines = ["const struct table_description table_descriptions[TABLE_COUNT] = {"]
    for table in read_tables():
        names = ", ".join(column.name for column in table.columns)
        columns = ",\n".join(c_column(table, column) for column in table.columns)
        lines.append(f'{{"{table.name}", "{names}", {len(table.columns)},')
        traits = " | ".join(f"TRAIT_{trait}" for trait in table.traits) or "0"
        lines.append(f"(const struct column[]){{{columns}}}, {traits}, {table.since}}},")
    lines.append("};")
    lines += [relation_names(1), relation_names(2), added_names()]
    lines.append(c_text("sqlite_schema", dialects.sqlite()))
    lines.append(c_text("sqlite_upgrade", dialects.sqlite(version=1)))
    lines.append(c_text("sqlite_profile_indexes", dialects.sqlite_profile_indexes()))
    lines.append(c_text("postgresql_schema", dialects.postgresql()))
    lines.append(c_text("postgresql_upgrade", dialects.postgresql(version=1)))
    return "\n".join(lines)


def reference() -> str:
    lines = ["## Views"]
    for view in read_views("sqlite"):
        lines += ["", f"### {view.name}", "", view.description, ""]
        lines += ["| column | meaning |", "|---|---|"]
        lines += [f"| {column.name} | {column.description} |" for column in view.columns]
    lines += ["", "## Tables"]
    for table in read_tables():
        lines += ["", f"### {table.name}", "", table.description, ""]
        lines += ["| column | type | meaning |", "|---|---|---|"]
        for column in table.columns:
            kind = f"[{column.references}](#{column.references}) id" if column.references else ""
            is_required = "NOT NULL" in column.constraints or "PRIMARY" in column.constraints
            kind = (kind or column.type.lower()) + ("" if is_required else " or NULL")
            lines.append(f"| {column.name} | {kind} | {column.description} |")
    return "\n".join(lines)


if __name__ == "__main__":
    outputs: list[Callable[[], str]]
    outputs = [header, source, dialects.sqlite, dialects.postgresql, reference]
    print({output.__name__: output for output in outputs}[sys.argv[1]]())
