"""The statements that create or upgrade the schema in each database.

`version` is the format version that a database has before them. It is 0 for an empty one.
"""

import re

from description import Column, Lookup, Table, View, read_indexes, read_tables, read_views

POSTGRESQL_TYPES = {"TEXT": 'TEXT COLLATE "C"', "TIMESTAMP": "TIMESTAMPTZ"}

# Without statistics SQLite takes all tables for equally large. Told that profiles are few, it finds
# the wanted ones first, and reads only their ranges of the large tables.
SQLITE_STATISTICS = """ANALYZE sqlite_master;
INSERT INTO sqlite_stat1 VALUES ('profiles', 'sqlite_autoindex_profiles_1', '10 1');"""


# Told that a block has many functions and a name few, it looks a wanted name up first. An index
# of profiles that has no statistics would make it forget that profiles are few.
SQLITE_STATISTICS_2 = """INSERT INTO sqlite_stat1 VALUES
('profiles', 'profiles_without_samples', '1 1'),
('profiles', 'profiles_by_recording', '10 1'),
('path_functions', 'path_functions_by_name', '1000000 500000 1'),
('function_bitmaps', 'function_bitmaps', '1000000 150 1');"""


def commented_list(items: list[tuple[str, str]]) -> str:
    """SQLite keeps these comments, so that `.schema` shows the descriptions."""
    commas = [","] * (len(items) - 1) + [""]
    return "".join(f"  {item}{comma} -- {about}\n" for (item, about), comma in zip(items, commas))


def own_constraints(table: Table, column: Column) -> str:
    """A key of two columns is declared after the columns."""
    if len(table.key) > 1:
        return column.constraints.replace("PRIMARY KEY", "NOT NULL")
    return column.constraints


def sqlite_column(table: Table, column: Column) -> str:
    # The referenced column is optional in SQL, but Datasette cannot show a table without it.
    reference = f"REFERENCES {column.references}"
    constraints = own_constraints(table, column).replace(reference, f"{reference}(id)")
    if table.key != [column.name]:
        return f"{column.name} {column.type}{constraints}"
    never_reused = " AUTOINCREMENT" if table.name == "profiles" else ""
    return f"{column.name} INTEGER{constraints}{never_reused}"


def sqlite_table(table: Table, version: int) -> list[str]:
    columns = [(sqlite_column(table, c), c.description) for c in table.columns if c.since > version]
    if table.since <= version:
        return [f"ALTER TABLE {table.name} ADD COLUMN {column};" for column, _ in columns]
    end = ");"
    if len(table.key) > 1:
        columns.append((f"PRIMARY KEY ({', '.join(table.key)})", "Rows are stored in this order."))
        end = ") WITHOUT ROWID;"
    return [f"CREATE TABLE {table.name} ( -- {table.description}\n{commented_list(columns)}{end}"]


def left_joins(lookups: list[Lookup], separator: str) -> str:
    return "".join(f"{separator}LEFT JOIN {x.table} {x.alias} ON {x.condition}" for x in lookups)


def as_subquery(expression: str, lookups: list[Lookup]) -> str:
    """SQLite runs every LEFT JOIN of an aggregate query, but only the subqueries that it needs."""
    needed: list[Lookup] = []
    for lookup in reversed(lookups):
        users = [expression] + [later.condition for later in needed]
        if any(re.search(rf"\b{lookup.alias}\.", user) for user in users):
            needed.insert(0, lookup)
    if not needed:
        return expression
    first, joins = needed[0], left_joins(needed[1:], " ")
    return f"(SELECT {expression} FROM {first.table} {first.alias}{joins} WHERE {first.condition})"


def sqlite_view(view: View, version: int) -> str:
    columns = [
        (f"{as_subquery(column.expression, view.lookups)} AS {column.name}", column.description)
        for column in view.columns
    ]
    head = f"CREATE VIEW {view.name} AS SELECT -- {view.description}"
    drop = f"DROP VIEW IF EXISTS {view.name};\n" if view.since <= version else ""
    return f"{drop}{head}\n{commented_list(columns)}{view.source};"


def new_indexes(dialect: str, version: int) -> list[str]:
    return [index.statement for index in read_indexes(dialect) if index.since > version]


def sqlite(version: int = 0) -> str:
    tables = [line for table in read_tables() for line in sqlite_table(table, version)]
    views = [sqlite_view(view, version) for view in read_views("sqlite")]
    statistics = [SQLITE_STATISTICS, SQLITE_STATISTICS_2][version:]
    return "\n".join(tables + new_indexes("sqlite", version) + statistics + views)


def sqlite_profile_indexes() -> str:
    """The statistics say that a profile has many rows, so that any other key is preferred."""
    lines = []
    for index in read_indexes("sqlite", by_profile=True):
        lines += [
            index.statement,
            f"INSERT INTO sqlite_stat1 SELECT '{index.table}', '{index.name}', '1000000 500000'"
            f" WHERE NOT EXISTS (SELECT 1 FROM sqlite_stat1 WHERE idx = '{index.name}');",
        ]
    return "\n".join(lines)


def comment(kind: str, name: str, text: str) -> str:
    quoted = text.replace("'", "''")
    return f"COMMENT ON {kind} {name} IS '{quoted}';"


def postgresql_table(table: Table, version: int) -> list[str]:
    """A declared reference costs a check per row, so the bulk tables only name theirs."""
    is_bulk = "PRIMARY KEY" in table.columns[0].constraints
    columns, comments = [], [comment("TABLE", table.name, table.description)]
    for column in (column for column in table.columns if column.since > version):
        constraints, about = own_constraints(table, column), column.description
        if column.references and is_bulk:
            constraints = constraints.replace(f" REFERENCES {column.references}", "")
            about += f" References {column.references}(id)."
        type_name = POSTGRESQL_TYPES.get(column.type, column.type)
        columns.append(f"{column.name} {type_name}{constraints}")
        comments.append(comment("COLUMN", f"{table.name}.{column.name}", about))
    if table.since <= version:
        return [f"ALTER TABLE {table.name} ADD COLUMN {c};" for c in columns] + comments[1:]
    if len(table.key) > 1:
        columns.append(f"PRIMARY KEY ({', '.join(table.key)})")
    sequence = [f"CREATE SEQUENCE {table.name}_ids OWNED BY {table.name}.id;"] * table.has_ids
    return [f"CREATE TABLE {table.name} ({', '.join(columns)});", *sequence, *comments]


def postgresql_view(view: View, version: int) -> list[str]:
    columns = ",\n  ".join(f"{column.expression} AS {column.name}" for column in view.columns)
    source = view.source + left_joins(view.lookups, "\n")
    create = "CREATE OR REPLACE" if view.since <= version else "CREATE"
    return [
        f"{create} VIEW {view.name} AS SELECT\n  {columns}\n{source};",
        comment("VIEW", view.name, view.description),
        *(comment("COLUMN", f"{view.name}.{c.name}", c.description) for c in view.columns),
    ]


def replica_identities() -> list[str]:
    """A published table without a primary key needs one of these, or DELETE fails on it."""
    keys = {
        x.table: f"USING INDEX {x.name}"
        for x in read_indexes("postgresql")
        if x.table == "id_ranges"
    }
    return [
        f"ALTER TABLE {table.name} REPLICA IDENTITY {keys.get(table.name, 'FULL')};"
        for table in read_tables()
        if "PRIMARY KEY" not in table.columns[0].constraints
    ]


def index_profiles_function() -> str:
    """Only a table's owner may index it, so every loader calls this function of the owner's.

    One profile needs no index, and loads faster without. The function summarizes new pages itself,
    since the queue of BRIN's autosummarize, which release 1.0 turned on, overflows in a bulk load.
    It waits only briefly for a lock, and leaves a busy table to the next command that writes.
    """
    indexes = ", ".join(
        f"('{x.name}', '{x.table}', {'(event_id)' in x.statement})"
        for x in read_indexes("postgresql", by_profile=True)
    )
    return f"""CREATE OR REPLACE FUNCTION perf2db_index_profiles(schema name) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 100 AS $$
DECLARE profile_count integer; index_name text; table_name text; is_by_event boolean;
  index_id regclass;
BEGIN
  -- The caller names the schema, so it must prove to be one of this owner's perf2db schemas.
  IF NOT EXISTS (SELECT FROM pg_proc p, pg_class c
    WHERE p.oid = to_regprocedure(format('%I.perf2db_index_profiles(name)', schema))
    AND c.oid = to_regclass(format('%I.profiles', schema))
    AND c.relowner = p.proowner AND pg_get_userbyid(p.proowner) = current_user) THEN RETURN; END IF;
  EXECUTE format('SELECT count(*) FROM (SELECT FROM %I.profiles LIMIT 100) p', schema)
    INTO profile_count;
  FOR index_name, table_name, is_by_event IN VALUES {indexes} LOOP BEGIN
    index_id := to_regclass(format('%I.%I', schema, index_name));
    IF is_by_event THEN
      IF index_id IS NULL AND profile_count = 100 THEN
        EXECUTE format('CREATE INDEX %I ON %I.%I (event_id)', index_name, schema, table_name);
      END IF;
    ELSIF index_id IS NOT NULL THEN
      IF (SELECT 'autosummarize=on' = ANY (reloptions) FROM pg_class WHERE oid = index_id) THEN
        EXECUTE format('ALTER INDEX %s RESET (autosummarize)', index_id);
      END IF;
      PERFORM brin_summarize_new_values(index_id);
    ELSIF profile_count > 1 THEN
      EXECUTE format('CREATE INDEX %I ON %I.%I USING brin (profile_id) WITH (pages_per_range = 16)',
        index_name, schema, table_name);
    END IF;
  EXCEPTION WHEN lock_not_available OR unique_violation OR duplicate_table OR wrong_object_type THEN
  END; END LOOP;
END $$;"""


def postgresql(version: int = 0) -> str:
    tables = [line for table in read_tables() for line in postgresql_table(table, version)]
    views = [line for view in read_views("postgresql") for line in postgresql_view(view, version)]
    last = [*replica_identities(), index_profiles_function()]
    return "\n".join(tables + new_indexes("postgresql", version) + views + last)
