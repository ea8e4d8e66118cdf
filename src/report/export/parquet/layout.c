#include "report/export/parquet/layout.h"

#include "profile/select/row_condition.h"

static const struct parquet_column stack_columns[] = {
    {"id", PARQUET_INTEGER},
    {"location_ids", PARQUET_LIST},
    {"ending", PARQUET_TEXT},
    {"is_cut", PARQUET_BOOLEAN},
};

static const struct parquet_column frame_columns[] = {
    {"location_id", PARQUET_INTEGER}, {"inline_depth", PARQUET_INTEGER},
    {"is_inlined", PARQUET_BOOLEAN},  {"dso", PARQUET_TEXT},
    {"dso_path", PARQUET_TEXT},       {"build_id", PARQUET_TEXT},
    {"mode", PARQUET_TEXT},           {"file_offset", PARQUET_INTEGER},
    {"address", PARQUET_INTEGER},     {"unmapped_address", PARQUET_INTEGER},
    {"function", PARQUET_TEXT},       {"linkage_name", PARQUET_TEXT},
    {"file", PARQUET_TEXT},           {"line", PARQUET_INTEGER},
};

table_set layout_timed_tables(void)
{
    table_set tables = 0;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        tables |= timed_table_of(table) ? TABLE_BIT(table) : 0;
    return tables;
}

table_set layout_tables(void)
{
    table_set tables = layout_timed_tables() | table_set_with(TRAIT_SUMMED);
    static const enum table others[] = {
        TABLE_PROFILES,
        TABLE_LABELS,
        TABLE_MERGED_RECORDINGS,
        TABLE_EVENTS,
        TABLE_PROCESSES,
        TABLE_THREADS,
        TABLE_NAMESPACES,
        TABLE_CGROUPS,
        TABLE_DSOS,
        TABLE_MAPPINGS,
        TABLE_FRAMES,
        TABLE_STACKS,
        TABLE_DIAGNOSTICS,
        TABLE_THREAD_STACK_ROLLUPS,
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        tables |= TABLE_BIT(others[i]);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        tables |= table_column(table, "sample_id") ? TABLE_BIT(table) : 0;
    return tables;
}

// These mean something only to the database that holds them.
bool layout_has_column(enum table table, const struct column *column)
{
    return (table != TABLE_PROFILES && table != TABLE_MERGED_RECORDINGS) ||
           (strcmp(column->name, "lineage") != 0 && strcmp(column->name, "last_replaced_id") != 0);
}

static enum parquet_type type_of(const struct column *column)
{
    return column->kind == COLUMN_TEXT        ? PARQUET_TEXT
           : column->kind == COLUMN_BOOLEAN   ? PARQUET_BOOLEAN
           : column->kind == COLUMN_TIMESTAMP ? PARQUET_TIMESTAMP
                                              : PARQUET_INTEGER;
}

void layout_columns(enum table table, column_list *columns)
{
    vector_push(columns, (struct parquet_column){"export_id", PARQUET_INTEGER});
    const struct table_description *description = &table_descriptions[table];
    if (table == TABLE_STACKS)
        for (size_t i = 0; i < COUNT_OF(stack_columns); i++)
            vector_push(columns, stack_columns[i]);
    else if (table == TABLE_FRAMES)
        for (size_t i = 0; i < COUNT_OF(frame_columns); i++)
            vector_push(columns, frame_columns[i]);
    else
        for (const struct column *column = description->columns;
             column < description->columns + description->column_count; column++)
            if (layout_has_column(table, column))
                vector_push(columns, (struct parquet_column){column->name, type_of(column)});
    if (timed_table_of(table))
        vector_push(columns, (struct parquet_column){"wall_second", PARQUET_TIMESTAMP});
    if (table == TABLE_PROFILES)
        vector_push(columns, (struct parquet_column){"selection", PARQUET_TEXT});
}

void layout_describe(struct buffer *out)
{
    static const char *const types[] = {
        [PARQUET_INTEGER] = "BIGINT",         [PARQUET_BOOLEAN] = "BOOLEAN",
        [PARQUET_TIMESTAMP] = "TIMESTAMP(6)", [PARQUET_TEXT] = "VARCHAR",
        [PARQUET_LIST] = "ARRAY<BIGINT>",
    };
    table_set tables = layout_tables();
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        if (!(tables & TABLE_BIT(table)))
            continue;
        column_list columns = {0};
        layout_columns(table, &columns);
        buffer_append_text(out, table_descriptions[table].name);
        vector_each (column, &columns)
            buffer_printf(out, "%s \"%s\" %s", column == columns.items ? ":" : ",", column->name,
                          types[column->type]);
        buffer_append_char(out, '\n');
        vector_deinit(&columns);
    }
}
