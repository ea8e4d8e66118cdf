// Stores what the upgrade derives from an older profile. Tables that it had already are updated in
// place, so that their ids, and the columns and references that users have added, stay as they are.
#include "store/load/load_state.h"

#include "base/arena.h"
#include "store/stored_profile.h"

#include <inttypes.h>

enum {
    ROWS_PER_UPDATE = 200
};

struct update {
    struct buffer sql;
    VECTOR(struct value) parameters;
    struct arena texts;
};

static void update_deinit(struct update *update)
{
    buffer_deinit(&update->sql);
    vector_deinit(&update->parameters);
    arena_deinit(&update->texts);
}

static void append_value(struct update *update, enum column_kind kind, const struct value *value)
{
    if (value->type == VALUE_NULL) {
        buffer_append_text(&update->sql, "NULL");
    } else if (value->type == VALUE_TEXT) {
        vector_push(&update->parameters, text_value(arena_strdup(&update->texts, value->text)));
        buffer_printf(&update->sql, "$%zu", update->parameters.count);
    } else if (kind == COLUMN_BOOLEAN) {
        buffer_append_text(&update->sql, value->integer ? "TRUE" : "FALSE");
    } else {
        buffer_append_integer(&update->sql, value->integer);
    }
}

// The first row of values matches nothing. It gives PostgreSQL the type of each column.
static void append_head(struct buffer *sql, const struct table_description *table, size_t first_new)
{
    buffer_printf(sql, "UPDATE %s SET", table->name);
    for (size_t i = first_new; i < table->column_count; i++)
        buffer_printf(sql, "%s %s = v.column%zu", i > first_new ? "," : "", table->columns[i].name,
                      i - first_new + 2);
    buffer_append_text(sql, " FROM (VALUES (0");
    for (size_t i = first_new; i < table->column_count; i++)
        buffer_printf(sql, ", (SELECT %s FROM %s WHERE FALSE)", table->columns[i].name,
                      table->name);
}

static struct error *update_some_rows(struct connection *connection, struct row_decoder *rows,
                                      size_t first_new)
{
    const struct table_description *table = &table_descriptions[rows->table];
    SCOPED(update_deinit) struct update update = {0};
    append_head(&update.sql, table, first_new);
    int64_t offset = rows->ranges->offset[rows->table], first_id = offset + rows->row_count + 1;
    for (int count = 0; count < ROWS_PER_UPDATE && row_decode(rows); count++) {
        buffer_printf(&update.sql, "), (%" PRId64, rows->values[0].integer);
        for (size_t i = first_new; i < table->column_count; i++) {
            buffer_append_text(&update.sql, ", ");
            append_value(&update, table->columns[i].kind, &rows->values[i]);
        }
    }
    buffer_printf(&update.sql,
                  ")) v WHERE id = v.column1 AND v.column1 > 0 AND id BETWEEN %" PRId64
                  " AND %" PRId64,
                  first_id, offset + rows->row_count);
    return statement_run(connection, buffer_text(&update.sql), update.parameters.items,
                         update.parameters.count, NULL);
}

static struct error *update_new_columns(struct load *load, enum table table)
{
    const struct table_description *description = &table_descriptions[table];
    if (load->row_counts[table] != load->ranges.count[table])
        return error_new("%s got %" PRId64 " rows instead of %" PRId64, description->name,
                         load->row_counts[table], load->ranges.count[table]);
    size_t first_new = description->column_count;
    while (description->columns[first_new - 1].since > load->store->format_version)
        first_new--;
    load_flush_table(load, table);
    while (row_decoder_has_row(&load->decoders[table]))
        TRY(update_some_rows(load->connection, &load->decoders[table], first_new));
    return NULL;
}

// The new tables get their ids first, since a new column may refer to them.
static struct error *write_rows(struct load *load)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (table_descriptions[table].since <= load->store->format_version)
            load->kept |= TABLE_BIT(table);
        else if (table_has_ids(table))
            load->ranges.count[table] = load->row_counts[table];
    load->reserved = load->kept;
    TRY(load_reserve_ids(load, false));
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (table_is(table, TRAIT_DERIVED) && load->kept & TABLE_BIT(table))
            TRY(update_new_columns(load, table));
    return load_write_rest(load);
}

static struct error *derive_and_write(struct load *load, int64_t profile_id)
{
    struct store *store = load->store;
    TRY(profile_read_ranges(load->connection, profile_id, false, &load->ranges));
    struct error *error = store->derive(store, profile_id, load);
    if (!error)
        return error_first(load_stop_writer(load), write_rows(load));
    if (load->connection->has_failed)
        return error;
    // A profile that was edited by hand must not stop the upgrade: it could then never be deleted.
    store_note(store, true, "profile %" PRId64 " lacks what format version %d adds: %s", profile_id,
               FORMAT_VERSION, error->message);
    error_free(error);
    return NULL;
}

// The connection is shared with the code that reads the profile, so no thread may write on it.
static void write_nothing_early(struct load *load, enum load_stage stage)
{
    (void)load, (void)stage;
}

struct error *load_derived_rows(struct connection *connection, int64_t profile_id)
{
    struct load *load = load_new(connection->store);
    load->protocol = write_nothing_early;
    load->connection = connection;
    connection->has_failed = false;
    struct error *error = derive_and_write(load, profile_id);
    load->connection = NULL; // the transaction goes on
    load_abort(load);
    return error;
}
