"""All that differs between DuckDB, Trino and Spark."""

import re
from collections.abc import Callable
from dataclasses import dataclass


def standard_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def spark_literal(text: str) -> str:
    return "'" + re.sub(r"[\\']", r"\\\g<0>", text) + "'"


@dataclass
class Dialect:
    # The statements that make a table's folder into exported_{table}.
    attach: list[str]
    create_view: str
    # Where a question keeps its intermediate results, and how it stores one.
    scratch: str
    create_scratch: str
    stack_locations: str
    text_type: str = "VARCHAR"
    literal: Callable[[str], str] = standard_literal

    def translate(self, sql: str) -> str:
        """From the SQL of perf2db's named queries, which is for SQLite and PostgreSQL."""
        sql = re.sub(r"AS (DOUBLE PRECISION|NUMERIC)\)", "AS DOUBLE)", sql)
        sql = sql.replace("AS TEXT)", f"AS {self.text_type})")
        # These engines take 100.0 for a decimal, and would divide with too few digits.
        return re.sub(r"\b\d+\.\d+\b", r"\g<0>e0", sql)


DIALECTS = {
    "duckdb": Dialect(
        attach=[
            "CREATE OR REPLACE VIEW exported_{table} AS SELECT * FROM"
            " read_parquet({path} || '/*/*.parquet', hive_partitioning = true)"
        ],
        create_view="CREATE OR REPLACE VIEW",
        scratch="",
        create_scratch="CREATE TEMPORARY TABLE {name} AS",
        stack_locations="SELECT export_id, id AS stack_id,"
        " generate_subscripts(location_ids, 1) AS position, unnest(location_ids) AS location_id"
        " FROM stacks",
    ),
    "trino": Dialect(
        attach=[
            "DROP TABLE IF EXISTS exported_{table}",  # it is external, so its files stay
            "CREATE TABLE exported_{table} ({columns}, date DATE) WITH"
            " (format = 'PARQUET', external_location = {url}, partitioned_by = ARRAY['date'])",
            "CALL system.sync_partition_metadata('perf', 'exported_{table}', 'FULL')",
        ],
        create_view="CREATE OR REPLACE VIEW",
        scratch="scratch.default.",
        create_scratch="CREATE TABLE {name} AS",
        stack_locations="SELECT export_id, id AS stack_id, position, location_id FROM stacks"
        " CROSS JOIN UNNEST(location_ids) WITH ORDINALITY AS u (location_id, position)",
    ),
    "spark": Dialect(
        attach=[
            "CREATE OR REPLACE TEMPORARY VIEW exported_{table} USING parquet OPTIONS (path {url})"
        ],
        create_view="CREATE OR REPLACE TEMPORARY VIEW",
        scratch="",
        create_scratch="CREATE TABLE {name} USING parquet AS",
        stack_locations="SELECT export_id, id AS stack_id, place + 1 AS position, location_id"
        " FROM stacks LATERAL VIEW posexplode(location_ids) u AS place, location_id",
        text_type="STRING",
        literal=spark_literal,
    ),
}
