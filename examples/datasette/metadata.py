#!/usr/bin/env python3
"""Prints Datasette metadata that offers each query of sql/ as a canned query with a form."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "schema"))
from queries import Parameter, Query, read_queries  # noqa: E402

FACETS = {
    "function_costs": ["profile", "event", "dso"],
    "line_costs": ["profile", "event", "dso"],
    "label_costs": ["key", "value", "event"],
    "thread_costs": ["profile", "event", "process"],
    "stack_functions": ["profile_id", "dso", "directory"],
    "off_cpu_details": ["profile", "comm", "reason"],
    "wakeup_details": ["profile", "comm", "waker_comm", "woken_by"],
    "syscall_details": ["profile", "syscall", "error"],
    "call_details": ["profile", "function", "ended_by"],
    "merged_recordings": ["profile_id", "hostname"],
}


def read_from_form(parameter: Parameter) -> str:
    """Datasette passes every field as text, and an empty one as ''."""
    kind = "TEXT" if "'" in parameter.default or "TEXT" in parameter.default else "NUMERIC"
    return f"coalesce(CAST(nullif(:{parameter.name}, '') AS {kind}), {parameter.default})"


def choose_by_form(table: str, default: str) -> str:
    """The profile that the form names, or else the query's own choice."""
    field = ":base" if table == "base" else ":profile"
    if table == "chosen_profiles":
        usual = f"CASE :profile WHEN '' THEN id IN (SELECT id FROM ({default}))"
        return f"SELECT * FROM profiles WHERE {usual} ELSE id = :profile END"
    usual = f"CASE {field} WHEN '' THEN profile_id IN (SELECT profile_id FROM ({default}))"
    event = (
        "CASE :event WHEN '' THEN is_default WHEN 'wall' THEN is_wall_time"
        " ELSE :event IN (name, quantity) END"
    )
    return f"SELECT * FROM events WHERE {usual} ELSE profile_id = {field} END AND {event}"


def canned_query(query: Query) -> dict[str, Any]:
    sql = query.sql(
        {parameter.name: read_from_form(parameter) for parameter in query.parameters},
        {table: choose_by_form(table, default) for table, default in query.choices.items()},
    )
    return {
        "title": query.summary.rstrip("."),
        "description": " ".join([*query.details, "An empty field takes its default."]),
        "sql": sql,
        "params": list(dict.fromkeys(re.findall(r":(\w+)", re.sub(r"--.*|'.*?'", "", sql)))),
        "hide_sql": True,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="the SQLite file that Datasette will serve")
    name = parser.parse_args().database.stem
    queries = {query.name: canned_query(query) for query in read_queries()}
    tables = {view: {"facets": facets} for view, facets in FACETS.items()}
    metadata = {"title": "Profiles", "databases": {name: {"queries": queries, "tables": tables}}}
    print(json.dumps(metadata, indent=2))


if __name__ == "__main__":
    main()
