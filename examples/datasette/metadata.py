#!/usr/bin/env python3
"""Prints Datasette metadata that offers each query of sql/ as a canned query with a form."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

QUERIES = Path(__file__).resolve().parents[2] / "sql"
PARAMETER = re.compile(r"^    (.+) AS (\w+)(,? -- .*)$", re.M)
FACETS = {
    "function_costs": ["profile", "event", "dso"],
    "line_costs": ["profile", "event", "dso"],
    "label_costs": ["key", "value", "event"],
    "thread_costs": ["profile", "event", "process"],
}


def read_from_form(parameter: re.Match[str]) -> str:
    """Datasette passes every field as text, and an empty one as ''."""
    default, name, rest = parameter.groups()
    kind = "TEXT" if "'" in default or "TEXT" in default else "NUMERIC"
    return f"    coalesce(CAST(nullif(:{name}, '') AS {kind}), {default}) AS {name}{rest}"


def canned_query(text: str) -> dict[str, Any]:
    head, sql = text.split("\nWITH", 1)
    title, *details = (line.removeprefix("-- ") for line in head.splitlines())
    sql = re.sub(
        r"params AS \(.*?\n\)", lambda m: PARAMETER.sub(read_from_form, m[0]), sql, flags=re.S
    )
    choice = "WHERE :profile IN ('', CAST(profile_id AS TEXT)) AND :event IN ('', name) AND"
    sql = sql.replace("FROM events WHERE sample_count", f"FROM events {choice} sample_count")
    sql = sql.replace(
        "FROM profiles ORDER BY", "FROM profiles WHERE :profile IN ('', CAST(id AS TEXT)) ORDER BY"
    )
    sql = sql.replace(
        "WHERE e.profile_id < c.profile_id",
        "WHERE CASE :base WHEN '' THEN e.profile_id < c.profile_id ELSE e.profile_id = :base END",
    )
    return {
        "title": title.rstrip("."),
        "description": " ".join([*details, "An empty field takes its default."]),
        "sql": "WITH" + sql,
        "params": list(dict.fromkeys(re.findall(r":(\w+)", sql))),
        "hide_sql": True,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="the SQLite file that Datasette will serve")
    name = parser.parse_args().database.stem
    queries = {
        path.stem: canned_query(path.read_text(encoding="utf-8"))
        for path in sorted(QUERIES.glob("*.sql"))
    }
    tables = {view: {"facets": facets} for view, facets in FACETS.items()}
    metadata = {"title": "Profiles", "databases": {name: {"queries": queries, "tables": tables}}}
    print(json.dumps(metadata, indent=2))


if __name__ == "__main__":
    main()
