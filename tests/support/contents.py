"""Reads all that a database of either kind holds, and checks that its rows fit together."""

import json
import sys
from datetime import datetime, timezone

from support.postgres import PostgresDatabase
from support.product import ROOT
from support.released_database import format_version

sys.path.append(str(ROOT / "schema"))
from description import read_tables, read_views  # noqa: E402

TABLES = read_tables()
VIEWS = read_views("sqlite")


def plain(name, value):
    """One form for the values that the two databases give differently."""
    if value is not None and name in ("started_at", "ended_at", "wall_time"):
        return datetime.fromisoformat(value).replace(tzinfo=timezone.utc)
    if name == "fields" and isinstance(value, str):
        return json.loads(value)
    return None if name == "imported_at" else round(value, 12) if type(value) is float else value


def read(database, relations, version=None):
    """For each table or view of that format version a list of its rows, as dictionaries."""
    version = version or format_version(database)
    names = {
        relation.name: [c.name for c in relation.columns if c.since <= version]
        for relation in relations
        if relation.since <= version
    }
    selects = {name: f"select {', '.join(names[name])} from {name}" for name in names}
    if isinstance(database, PostgresDatabase):
        as_list = "(select coalesce(json_agg(t), '[]') from ({}) t)"
        lists = ", ".join(map(as_list.format, selects.values()))
        found = json.loads(database.run(f"select json_build_array({lists})"))
        found = [[row.values() for row in rows] for rows in found]
    else:
        found = [database.rows(sql) for sql in selects.values()]
    return {
        name: [{c: plain(c, value) for c, value in zip(columns, row, strict=True)} for row in rows]
        for (name, columns), rows in zip(names.items(), found)
    }


def with_local_ids(profile_id, everything):
    own = {
        name: [row for row in rows if row.get("profile_id", row.get("id")) == profile_id]
        for name, rows in everything.items()
    }
    ids = {r["table_name"]: range(r["first_id"], r["last_id"] + 1) for r in own.pop("id_ranges")}
    ids["profiles"] = [profile_id]
    profile = {}
    for table in (table for table in TABLES if table.name in own):
        rows = own[table.name]
        if table.has_ids:
            assert sorted(row["id"] for row in rows) == list(ids.get(table.name, [])), table.name
        targets = [table.name if c.name == "id" else c.references for c in table.columns]
        # `index` fails for a reference to a missing row, or to one of another profile.
        profile[table.name] = sorted(
            (
                tuple(
                    ids[target].index(value) if target and value is not None else value
                    for target, value in zip(targets, row.values())
                )
                for row in rows
            ),
            key=lambda row: row[:2],
        )
    return profile


def contents(database, version=None):
    """A list with each profile's rows by table, with ids that count from 0 within the profile."""
    if isinstance(database, PostgresDatabase):
        if not database.value("select to_regclass('profiles') is not null"):
            return []
    elif not database.path.exists():
        return []
    else:
        assert database.value("pragma integrity_check") == "ok"
    everything = read(database, TABLES, version)
    profile_ids = sorted(row["id"] for row in everything["profiles"])
    for name, rows in everything.items():
        assert {row["profile_id"] for row in rows if name != "profiles"} <= set(profile_ids), name
    return [with_local_ids(profile_id, everything) for profile_id in profile_ids]
