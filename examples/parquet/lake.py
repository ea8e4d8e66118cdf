#!/usr/bin/env python3
"""Prints the SQL with which an engine reads a folder from `perf2db export --format parquet`.

The questions are perf2db's own, from sql/, so they give the same columns and the same verdicts.
"""

import argparse
import datetime
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from dialects import DIALECTS, Dialect

HERE = Path(__file__).resolve().parent
QUERIES = HERE.parents[1] / "sql"
QUESTIONS = ("top-functions", "diff", "trend")
STEP = re.compile(r"^(\w+) AS (MATERIALIZED )?\((.*?)\),?\n(?=\w+ AS |SELECT)", re.M | re.S)


@dataclass
class Step:
    """One table of a WITH clause. It hides any earlier step of its name."""

    name: str
    select: str
    is_stored: bool = False


def read_sql(path: Path) -> str:
    return re.sub(r"^ *--.*\n| +-- .*", "", path.read_text(encoding="utf-8"), flags=re.M)


def split_query(sql: str) -> tuple[list[Step], str]:
    """The steps of a query in the form that sql/ has, and its last SELECT."""
    found = list(STEP.finditer(sql))
    steps = [Step(step[1], step[3].strip(), bool(step[2])) for step in found]
    return steps, sql[found[-1].end() :].rstrip(";\n")


def table_view(table: str, days: str = "TRUE") -> Step:
    """An export's file of profiles appears last, so these views show only whole exports."""
    is_whole = "TRUE" if table == "profiles" else "export_id IN (SELECT export_id FROM profiles)"
    return Step(table, f"SELECT * FROM exported_{table} WHERE {days} AND {is_whole}")


def shipped_views(dialect: Dialect) -> list[Step]:
    sql = read_sql(HERE / "views.sql").format(stack_locations=dialect.stack_locations)
    return [Step(*view) for view in re.findall(r"CREATE VIEW (\w+) AS\n(.*?);", sql, re.S)]


def view_statements(dialect: Dialect, folder: Path, url: str | None) -> list[str]:
    """The folder itself lists its tables and their columns."""
    lines = (folder / "_perf2db/tables").read_text(encoding="utf-8").splitlines()
    tables = dict(line.split(": ") for line in lines)
    statements = ["CREATE SCHEMA IF NOT EXISTS perf"] * (dialect is DIALECTS["trino"])
    for table, columns in tables.items():
        path = dialect.literal(f"{url or folder.resolve()}/{table}")
        place = dialect.literal(f"{url or f'file://{folder.resolve()}'}/{table}")
        statements += [
            statement.format(table=table, columns=columns, path=path, url=place)
            for statement in dialect.attach
        ]
    views = [*map(table_view, tables), *shipped_views(dialect)]
    return statements + [f"{dialect.create_view} {view.name} AS\n{view.select}" for view in views]


def side_condition(dialect: Dialect, labels: list[str], condition: str | None) -> str:
    conditions = [f"(\n{condition}\n)" if condition else "TRUE"]
    for label in labels:
        key, _, value = map(dialect.literal, label.partition("="))
        conditions.append(
            f"id IN (SELECT profile_id FROM exported_labels WHERE key = {key} AND value = {value})"
        )
    return f"({' AND '.join(conditions)})"


def selection_steps(dialect: Dialect, arguments: argparse.Namespace) -> list[Step]:
    days = f"date >= DATE '{arguments.since}' AND date < DATE '{arguments.until}'"
    is_chosen = side_condition(dialect, arguments.label, arguments.profiles)
    is_base = "FALSE"
    if arguments.base_label or arguments.base_profiles:
        is_base = side_condition(dialect, arguments.base_label, arguments.base_profiles)
        if not arguments.label and not arguments.profiles:
            is_chosen = f"NOT coalesce({is_base}, FALSE)"
    event = dialect.literal(arguments.event or "")
    below = [
        "stack_id IN (SELECT stack_id FROM stack_frames"
        f" WHERE function = {dialect.literal(function)})"
        for function in arguments.below
    ]
    values = {
        "days": days,
        "is_chosen": is_chosen,
        "is_base": is_base,
        "is_wanted": f"{event} IN (name, quantity)" if arguments.event else "is_default",
        "is_wall": "TRUE" if arguments.event == "wall" else "FALSE",
        "is_below": " AND ".join(below) or "TRUE",
    }
    *views, function_costs = shipped_views(dialect)
    tables = ("labels", "samples", "thread_stack_rollups", "stacks", "frames")
    inserted = {
        "views": [table_view(table, days) for table in tables]
        + [view for view in views if view.name.startswith("stack_")],
        "function_costs": [Step(function_costs.name, function_costs.select, True)],
    }
    sql = re.sub(r"^\{(\w+)\}", r"\1 AS ()", read_sql(HERE / "selection.sql"), flags=re.M)
    steps: list[Step] = []
    for step in split_query(sql)[0]:
        own = Step(step.name, step.select.format(**values), step.is_stored)
        steps += [own] if step.select else inserted[step.name]
    return steps


def set_parameters(dialect: Dialect, select: str, settings: list[str]) -> str:
    values = {name: value for value, name in re.findall(r"^    (.+) AS (\w+),?$", select, re.M)}
    for setting in settings:
        name, _, value = setting.partition("=")
        if name not in values:
            raise SystemExit(f"no parameter '{name}'; there are: {', '.join(values)}")
        is_number = values[name][0].isdigit()
        if is_number and not re.fullmatch(r"\d+(\.\d+)?", value):
            raise SystemExit(f"{name} takes a number, and not '{value}'")
        values[name] = value if is_number else dialect.literal(value)
    return "SELECT " + ", ".join(f"{value} AS {name}" for name, value in values.items())


def question_statements(dialect: Dialect, arguments: argparse.Namespace) -> list[str]:
    """Trino and Spark would work a step out again at each use, so some are stored as tables."""
    own, last = split_query(dialect.translate(read_sql(QUERIES / f"{arguments.command}.sql")))
    own[0].select = set_parameters(dialect, own[0].select, arguments.param)
    if limit := re.search(r"(\d+) AS row_limit", own[0].select):
        last = last.replace("(SELECT row_limit FROM params)", limit[1])
    own = [step for step in own if step.name not in ("chosen", "base")]
    prefix = f"{dialect.scratch}perf2db_{secrets.token_hex(4)}"
    visible: dict[str, str] = {}
    statements, stored = [], []

    def with_steps(select: str) -> str:
        """A step that is hidden later must only be used by stored ones."""
        needed, text = [], select
        for name, step in reversed(visible.items()):
            if re.search(rf"(FROM|JOIN|,)\s+{name}\b", text):
                needed.append(f"{name} AS ({step})")
                text += f"\n{step}"
        return "WITH " + ",\n".join(reversed(needed)) + f"\n{select}" if needed else select

    for number, step in enumerate(selection_steps(dialect, arguments) + own):
        select = step.select
        if step.is_stored:
            stored.append(f"{prefix}_{number}")
            create = dialect.create_scratch.format(name=stored[-1])
            statements.append(f"{create}\n{with_steps(select)}")
            select = f"SELECT * FROM {stored[-1]}"
        visible.pop(step.name, None)
        visible[step.name] = select
    return [*statements, with_steps(last), *(f"DROP TABLE {name}" for name in stored)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=DIALECTS)
    commands = parser.add_subparsers(dest="command", required=True)
    views = commands.add_parser("views", help="the tables and views, which the questions need")
    views.add_argument("folder", type=Path)
    views.add_argument("--url", help="where the engine finds it, such as s3://bucket/perf")
    day = datetime.date.fromisoformat
    for question in QUESTIONS:
        add = commands.add_parser(
            question, help=f"as `perf2db query SOURCE {question}`"
        ).add_argument
        add("--since", type=day, default="1900-01-01", metavar="DAY", help="from this day on")
        add("--until", type=day, default="9999-01-01", metavar="DAY", help="before this day")
        add("--label", action="append", default=[], metavar="KEY=VALUE")
        add("--profiles", metavar="SQL", help="a condition on profiles (default: all)")
        add("--base-label", action="append", default=[], metavar="KEY=VALUE")
        add("--base-profiles", metavar="SQL", help="the profiles that diff compares with")
        add("--event", help="a name, a quantity or wall (default: that of most profiles)")
        add("--below", action="append", default=[], metavar="FUNCTION", help="only stacks with it")
        add("--param", action="append", default=[], metavar="NAME=VALUE", help="as in sql/")
    arguments = parser.parse_args()
    if arguments.command != "views":
        if bool(arguments.base_label or arguments.base_profiles) != (arguments.command == "diff"):
            parser.error("diff, and only diff, needs --base-label or --base-profiles")
        if not all("=" in label for label in arguments.label + arguments.base_label):
            parser.error("a label is KEY=VALUE")
    elif not (arguments.folder / "_perf2db/tables").is_file():
        parser.error(f"{arguments.folder}: nothing has been exported there")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    dialect = DIALECTS[arguments.engine]
    if arguments.command == "views":
        statements = view_statements(dialect, arguments.folder, arguments.url)
    else:
        statements = question_statements(dialect, arguments)
    print(*(f"{statement};" for statement in statements), sep="\n")


if __name__ == "__main__":
    main()
