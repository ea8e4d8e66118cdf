#!/usr/bin/env python3
"""Writes a Superset dashboard for a perf2db database in PostgreSQL, as a ZIP file to import.

The URI goes into the file as given. For a password write XXXXXXXXXX: Superset then asks for it.
"""

import argparse
import json
import uuid
import zipfile
from typing import Any

Config = dict[str, Any]

SHARED_COLUMNS = {"profile_id": "BIGINT", "profile": "TEXT", "hostname": "TEXT", "event": "TEXT"}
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

# Superset sorts an axis by its text, so each label value gets its place in time before it.
# A guessed time orders nothing: such a profile follows those that were imported before it.
TREND_SQL = """SELECT c.*, v.profiles, v.point FROM label_costs c JOIN (
    SELECT key, value, count(*) AS profiles,
        to_char(row_number() OVER (PARTITION BY key
            ORDER BY coalesce(min(exact_at), min(latest_at)) NULLS FIRST, min(id)), 'FM000')
            || ': ' || value AS point
    FROM labels JOIN (
        SELECT id, CASE WHEN started_at_is_exact THEN started_at END AS exact_at,
            max(started_at) FILTER (WHERE started_at_is_exact) OVER (ORDER BY id) AS latest_at
        FROM profiles
    ) dated ON dated.id = profile_id GROUP BY key, value
) v USING (key, value)"""
TREND_COLUMNS = {**COST_COLUMNS, "key": "TEXT", "point": "TEXT", "profiles": "BIGINT"}


def identity(name: str) -> Config:
    """The same in every run, so that a second import replaces the first."""
    return {"uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"perf2db {name}")), "version": "1.0.0"}


def dataset(name: str, schema: str, columns: dict[str, str], sql: str | None = None) -> Config:
    return {
        **identity(name),
        "table_name": name,
        "schema": schema,
        "sql": sql,
        "database_uuid": identity("database")["uuid"],
        "metrics": [],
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


def charts() -> list[Config]:
    self_cost = expression("Self %", "round(100 * sum(self_share)::numeric, 2)")
    bars = {"stack": "Stack", "limit": 8, "show_legend": True, "rich_tooltip": True}
    return [
        chart(
            "Top functions",
            "function_costs",
            "table",
            query_mode="aggregate",
            groupby=["function", "dso"],
            metrics=[self_cost, expression("Total %", "round(100 * sum(total_share)::numeric, 2)")],
            timeseries_limit_metric=self_cost,
            order_desc=True,
            row_limit=100,
            show_cell_bars=True,
            allow_render_html=False,  # C++ names look like tags
        ),
        chart(
            "Trend by label: mean self cost",
            "label_trend",
            "echarts_timeseries_bar",
            x_axis="point",
            groupby=[expression("function", "coalesce(function, dso)")],
            metrics=[expression("Period", "sum(self_period::float8 / profiles)")],
            **bars,
        ),
        chart(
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
    ]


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
            "sortAscending": column != "profile_id",
        },
        "requiredFirst": True,
        "defaultDataMask": {"extraFormData": {}, "filterState": {}, "ownState": {}},
        "cascadeParentIds": ["NATIVE_FILTER-profile_id"] if column == "event" else [],
        "scope": {"rootPath": ["ROOT_ID"], "excluded": excluded},
    }


def layout(shown: list[Config]) -> Config:
    rows = {"ROW-costs": ["CHART-1", "CHART-2"], "ROW-time": ["CHART-3"]}
    tree = {"ROOT_ID": ["GRID_ID"], "GRID_ID": list(rows), **rows}
    position: Config = {"DASHBOARD_VERSION_KEY": "v2"}
    for name, children in tree.items():
        kind = name.replace("_", "-").split("-")[0]
        meta = {"background": "BACKGROUND_TRANSPARENT"}
        position[name] = {"id": name, "type": kind, "children": children, "meta": meta}
    for number, (item, width) in enumerate(zip(shown, (6, 6, 12)), 1):
        name = f"CHART-{number}"
        (row,) = (row for row, members in rows.items() if name in members)
        position[name] = {
            "id": name,
            "type": "CHART",
            "children": [],
            "parents": ["ROOT_ID", "GRID_ID", row],
            "meta": {"chartId": number, "uuid": item["uuid"], "width": width, "height": 46},
        }
    return position


def files(uri: str, schema: str) -> dict[str, Config]:
    shown = charts()
    filters = [
        choice("Profile", "function_costs", "profile_id", excluded=[2]),
        choice("Event", "function_costs", "event", excluded=[]),
        choice("Label", "label_trend", "key", excluded=[1, 3]),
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
        "datasets/perf2db/functions": dataset("function_costs", schema, COST_COLUMNS),
        "datasets/perf2db/samples": dataset("sample_details", schema, SAMPLE_COLUMNS),
        "datasets/perf2db/trend": dataset("label_trend", schema, TREND_COLUMNS, TREND_SQL),
        **{f"charts/{number}": item for number, item in enumerate(shown, 1)},
        "dashboards/perf2db": {
            **identity("dashboard"),
            "dashboard_title": "perf2db",
            "slug": "perf2db",
            "published": True,
            "position": layout(shown),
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
