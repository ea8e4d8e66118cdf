#!/usr/bin/env python3
"""Writes a Superset dashboard for a perf2db database in PostgreSQL, as a ZIP file to import.

The URI goes into the file as given. For a password write XXXXXXXXXX: Superset then asks for it.
"""

import argparse
import json
import sys
import uuid
import zipfile
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "schema"))
from queries import read_queries  # noqa: E402

Config = dict[str, Any]

SHARED_COLUMNS = {"profile_id": "BIGINT", "profile": "TEXT", "hostname": "TEXT", "quantity": "TEXT"}
COST_COLUMNS = {
    **SHARED_COLUMNS,
    **dict.fromkeys(["unit", "dso", "function"], "TEXT"),
    **dict.fromkeys(["self_samples", "self_period", "total_samples", "total_period"], "BIGINT"),
    **dict.fromkeys(["self_share", "total_share"], "DOUBLE PRECISION"),
    "started_at": "TIMESTAMPTZ",
}
SAMPLE_COLUMNS = {
    **SHARED_COLUMNS,
    **dict.fromkeys(["comm", "process", "cgroup", "dso", "function", "file"], "TEXT"),
    **dict.fromkeys(["pid", "tid", "cpu", "line", "period"], "BIGINT"),
    "seconds": "DOUBLE PRECISION",
    "wall_time": "TIMESTAMPTZ",
    "wall_time_is_exact": "BOOLEAN",
}

# The dashboard chooses a quantity, so that cycles and cycles:P are the same. A hybrid processor has
# an event for each kind of core, whose weight is its part of the whole. Of cpu-clock and
# task-clock, which count the same time twice, only the default is kept.
EVENTS_SQL = """SELECT profile_id, id AS event_id, is_default, recording_count,
    total_period / nullif(sum(total_period) OVER (PARTITION BY profile_id, quantity), 0) AS weight
FROM events e WHERE is_default OR NOT EXISTS (
    SELECT 1 FROM events
    WHERE profile_id = e.profile_id AND quantity = e.quantity AND is_default)"""


def weighted(view: str) -> str:
    return f"SELECT * FROM {view} JOIN ({EVENTS_SQL}) kept USING (profile_id, event_id)"


# Superset sorts an axis by its text, so each label value gets its place in time before it.
# A guessed time orders nothing: such a profile follows those that were imported before it.
TREND_SQL = f"""SELECT c.*, recordings, point FROM ({weighted("label_costs")}) c JOIN (
    SELECT key, value,
        to_char(row_number() OVER (PARTITION BY key
            ORDER BY coalesce(min(exact_at), min(latest_at)) NULLS FIRST, min(position)), 'FM000')
            || ': ' || value AS point
    FROM labels JOIN (
        SELECT id, coalesce(last_replaced_id, id) AS position,
            CASE WHEN started_at_is_exact THEN started_at END AS exact_at,
            max(started_at) FILTER (WHERE started_at_is_exact)
                OVER (ORDER BY coalesce(last_replaced_id, id)) AS latest_at
        FROM profiles
    ) dated ON dated.id = profile_id GROUP BY key, value
) points USING (key, value) JOIN (
    SELECT key, value, quantity, sum(coalesce(recording_count, 1)) AS recordings
    FROM (SELECT DISTINCT key, value, quantity, profile_id, recording_count
        FROM ({weighted("label_costs")}) c) counted
    GROUP BY key, value, quantity
) sizes USING (key, value, quantity)"""
TREND_COLUMNS = {**COST_COLUMNS, "key": "TEXT", "point": "TEXT", "recordings": "BIGINT"}

# DISTINCT counts a stack once, however many of its functions lie in the directory.
DIRECTORY_SQL = f"""SELECT profile_id, quantity, directory, share, weight
FROM (SELECT DISTINCT profile_id, stack_id, directory FROM stack_functions) d
JOIN ({weighted("stack_costs")}) c USING (profile_id, stack_id) WHERE directory IS NOT NULL"""
DIRECTORY_COLUMNS = {
    "profile_id": "BIGINT",
    **dict.fromkeys(["quantity", "directory"], "TEXT"),
    "share": "DOUBLE PRECISION",
}

# Sorts the filter of events so that it starts with the newest profile's default.
NEWEST_DEFAULT = {"metric_name": "newest", "expression": "max(2 * profile_id + is_default::int)"}

# Built-in queries that are shown as tables: the title, the columns of text, and those of numbers.
# The first number ranks the rows.
QUERY_TABLES = {
    "off-cpu": ("Where threads waited", "comm reason function called_from", "total_ms waits"),
    "wakers": ("Who woke them", "comm waits_in waker wakes_in", "total_ms wakeups"),
    "syscalls": ("System calls", "syscall top_error", "total_ms calls errors p99_ms"),
    "calls": ("Traced calls (Intel PT)", "function dso", "total_ns calls mean_ns"),
}


def for_each_profile(name: str) -> str:
    """A built-in query's rows with their profile_id. A filter on that runs it for one profile."""
    (query,) = (query for query in read_queries() if query.name == name)
    sql = query.sql(
        {parameter.name: parameter.default for parameter in query.parameters},
        {"chosen_profiles": "SELECT * FROM profiles WHERE id = shown.id"},
    )
    return f"SELECT shown.id AS profile_id, q.* FROM profiles shown, LATERAL ({sql.strip()[:-1]}) q"


def identity(name: str) -> Config:
    """The same in every run, so that a second import replaces the first."""
    return {"uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"perf2db {name}")), "version": "1.0.0"}


def dataset(name: str, schema: str, columns: dict[str, str], sql: str, *metrics: Config) -> Config:
    return {
        **identity(name),
        "table_name": name,
        "schema": schema,
        "sql": sql,
        "database_uuid": identity("database")["uuid"],
        "metrics": metrics,
        "columns": [
            {"column_name": column, "type": kind, "is_dttm": kind == "TIMESTAMPTZ"}
            for column, kind in columns.items()
        ],
    }


def expression(label: str, sql: str) -> Config:
    return {"expressionType": "SQL", "label": label, "sqlExpression": sql}


def chart(name: str, source: str, kind: str, **params: Any) -> Config:
    return {
        **identity(name),
        "slice_name": name,
        "viz_type": kind,
        "dataset_uuid": identity(source)["uuid"],
        "params": {"viz_type": kind, "time_range": "No filter", **params},
    }


def table(name: str, source: str, **params: Any) -> Config:
    # C++ names look like tags.
    return chart(
        name, source, "table", row_limit=100, show_cell_bars=True, allow_render_html=False, **params
    )


def ranking(name: str, source: str, groups: list[str], shares: dict[str, str]) -> Config:
    """A table of shares in percent, in the order of the first."""
    metrics = [
        expression(label, f"round(100 * sum({column} * weight)::numeric, 2)")
        for label, column in shares.items()
    ]
    order = {"timeseries_limit_metric": metrics[0], "order_desc": True}
    return table(name, source, query_mode="aggregate", groupby=groups, metrics=metrics, **order)


def query_table(name: str) -> Config:
    title, texts, numbers = QUERY_TABLES[name]
    return table(
        title,
        name,
        query_mode="raw",
        all_columns=[*texts.split(), *numbers.split()],
        column_config={column: {"d3NumberFormat": ",.3f"} for column in ("total_ms", "p99_ms")},
        order_by_cols=[json.dumps([numbers.split()[0], False])],
    )


def query_dataset(name: str, schema: str) -> Config:
    _, texts, numbers = QUERY_TABLES[name]
    columns = {
        "profile_id": "BIGINT",
        **dict.fromkeys(texts.split(), "TEXT"),
        **dict.fromkeys(numbers.split(), "NUMERIC"),
    }
    return dataset(name, schema, columns, for_each_profile(name))


def charts() -> dict[str, Config]:
    """In the order in which they are shown, two in a row."""
    bars = {"stack": "Stack", "limit": 8, "show_legend": True, "rich_tooltip": True}
    return {
        "functions": ranking(
            "Top functions",
            "function_costs",
            ["function", "dso"],
            {"Self %": "self_share", "Total %": "total_share"},
        ),
        "trend": chart(
            "Trend by label: mean self cost of a recording",
            "label_trend",
            "echarts_timeseries_bar",
            x_axis="point",
            groupby=[expression("function", "coalesce(function, dso)")],
            metrics=[expression("Period", "sum(self_period::float8 / recordings)")],
            **bars,
        ),
        "directories": ranking(
            "Total cost by source directory", "directory_costs", ["directory"], {"Total %": "share"}
        ),
        "threads": chart(
            "Threads over time: samples in each tenth of a second",
            "sample_details",
            "echarts_timeseries_bar",
            x_axis=expression("Seconds", "floor(seconds * 10) / 10"),
            xAxisForceCategorical=True,
            groupby=["comm"],
            metrics=[expression("Samples", "count(*)")],
            row_limit=50000,
            **bars,
        ),
        **{name: query_table(name) for name in QUERY_TABLES},
    }


def choice(title: str, source: str, column: str, excluded: list[int]) -> Config:
    """A filter that always holds one value, so that different events are never added."""
    return {
        "id": f"NATIVE_FILTER-{column}",
        "type": "NATIVE_FILTER",
        "name": title,
        "filterType": "filter_select",
        "targets": [{"datasetUuid": identity(source)["uuid"], "column": {"name": column}}],
        "controlValues": {
            "multiSelect": False,
            "enableEmptyFilter": True,
            "defaultToFirstItem": True,
            "sortAscending": column == "key",
        },
        "requiredFirst": True,
        "defaultDataMask": {"extraFormData": {}, "filterState": {}, "ownState": {}},
        "cascadeParentIds": ["NATIVE_FILTER-profile_id"] if column == "quantity" else [],
        "sortMetric": NEWEST_DEFAULT["metric_name"] if column == "quantity" else None,
        "scope": {"rootPath": ["ROOT_ID"], "excluded": excluded},
    }


def layout(shown: list[Config]) -> Config:
    rows = {f"ROW-{n}": [f"CHART-{n}", f"CHART-{n + 1}"] for n in range(1, len(shown), 2)}
    tree = {"ROOT_ID": ["GRID_ID"], "GRID_ID": list(rows), **rows}
    position: Config = {"DASHBOARD_VERSION_KEY": "v2"}
    for name, children in tree.items():
        kind = name.replace("_", "-").split("-")[0]
        meta = {"background": "BACKGROUND_TRANSPARENT"}
        position[name] = {"id": name, "type": kind, "children": children, "meta": meta}
    for number, item in enumerate(shown, 1):
        name = f"CHART-{number}"
        (row,) = (row for row, members in rows.items() if name in members)
        position[name] = {
            "id": name,
            "type": "CHART",
            "children": [],
            "parents": ["ROOT_ID", "GRID_ID", row],
            "meta": {"chartId": number, "uuid": item["uuid"], "width": 6, "height": 38},
        }
    return position


def files(uri: str, schema: str) -> dict[str, Config]:
    shown = charts()
    numbers = {name: number for number, name in enumerate(shown, 1)}
    filters = [
        choice("Profile", "function_costs", "profile_id", excluded=[numbers["trend"]]),
        choice("Event", "function_costs", "quantity", excluded=[numbers[n] for n in QUERY_TABLES]),
        choice("Label", "label_trend", "key", [numbers[n] for n in shown if n != "trend"]),
    ]
    return {
        "metadata": {"version": "1.0.0", "type": "Dashboard"},
        "databases/perf2db": {
            **identity("database"),
            "database_name": "perf2db",
            "sqlalchemy_uri": uri,
            "allow_csv_upload": False,
            "extra": {},
        },
        "datasets/perf2db/functions": dataset(
            "function_costs", schema, COST_COLUMNS, weighted("function_costs"), NEWEST_DEFAULT
        ),
        "datasets/perf2db/samples": dataset(
            "sample_details", schema, SAMPLE_COLUMNS, weighted("sample_details")
        ),
        "datasets/perf2db/trend": dataset("label_trend", schema, TREND_COLUMNS, TREND_SQL),
        "datasets/perf2db/directories": dataset(
            "directory_costs", schema, DIRECTORY_COLUMNS, DIRECTORY_SQL
        ),
        **{f"datasets/perf2db/{name}": query_dataset(name, schema) for name in QUERY_TABLES},
        **{f"charts/{name}": item for name, item in shown.items()},
        "dashboards/perf2db": {
            **identity("dashboard"),
            "dashboard_title": "perf2db",
            "slug": "perf2db",
            "published": True,
            "position": layout(list(shown.values())),
            "metadata": {"native_filter_configuration": filters},
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("uri", help="such as postgresql://reader@localhost/perf")
    parser.add_argument("output", help="the ZIP file to write")
    parser.add_argument("--schema", default="public", help="where the tables are")
    arguments = parser.parse_args()
    with zipfile.ZipFile(arguments.output, "w") as bundle:
        for name, config in files(arguments.uri, arguments.schema).items():
            bundle.writestr(f"perf2db/{name}.yaml", json.dumps(config))  # JSON is YAML


if __name__ == "__main__":
    main()
