#include "store/read_ahead.h"

#include "store/profile_rows.h"
#include "store/stored_profile.h"

#include <inttypes.h>

// Together these bound the memory to a few megabytes a table.
enum {
    WINDOW_SIZE = 128, // profiles
    MOST_ROWS = 512,   // of one profile in one table
};

struct fetched_profile {
    int64_t id;
    struct id_ranges ranges;
    VECTOR(const void *) rows[TABLE_COUNT];
    table_set fetched;
};

struct read_ahead {
    id_list ids;
    VECTOR(struct fetched_profile) window; // in id order
    table_set asked;
    struct arena rows;
};

static void clear_window(struct read_ahead *ahead)
{
    vector_each (profile, &ahead->window)
        for (enum table table = 0; table < TABLE_COUNT; table++)
            vector_deinit(&profile->rows[table]);
    vector_deinit(&ahead->window);
    arena_deinit(&ahead->rows);
    ahead->rows = (struct arena){0};
    ahead->asked = 0;
}

void read_ahead_free(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    clear_window(ahead);
    vector_deinit(&ahead->ids);
    free(ahead);
}

// Only a snapshot is sure to stay as it was fetched, and SQLite's statements cost little.
void stored_profiles_announce(struct store *store, id_list *ids)
{
    read_ahead_free(store->read_ahead);
    store->read_ahead = NULL;
    if (ids->count > 1 && store->access == STORE_READ &&
        store_dialect(store) == DIALECT_POSTGRESQL) {
        store->read_ahead = xcalloc(1, sizeof *store->read_ahead);
        store->read_ahead->ids = *ids;
        *ids = (id_list){0};
    }
    vector_deinit(ids);
}

static struct fetched_profile *find_in_window(struct read_ahead *ahead, int64_t id)
{
    size_t count = ahead ? vector_count_up_to(&ahead->window, id, id) : 0;
    return count && ahead->window.items[count - 1].id == id ? &ahead->window.items[count - 1]
                                                            : NULL;
}

static struct error *move_window(struct read_ahead *ahead, struct connection *connection,
                                 size_t first)
{
    clear_window(ahead);
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(
        &sql,
        "SELECT table_name, first_id, last_id, profile_id FROM id_ranges WHERE profile_id IN (0");
    for (size_t i = first; i < MIN_OF(first + WINDOW_SIZE, ahead->ids.count); i++) {
        int64_t id = ahead->ids.items[i];
        *vector_add(&ahead->window) = (struct fetched_profile){
            id, .ranges = {.offset[TABLE_PROFILES] = id - 1, .count[TABLE_PROFILES] = 1}};
        buffer_printf(&sql, ", %" PRId64, id);
    }
    buffer_append_char(&sql, ')');
    struct query *query;
    TRY(statement_start(connection, buffer_text(&sql), NULL, 0, &query));
    for (const struct value *row; (row = query_next(query));)
        id_ranges_note(&find_in_window(ahead, row[3].integer)->ranges, row);
    return statement_finish(query);
}

struct error *read_ahead_ranges(struct connection *connection, int64_t profile_id,
                                const struct id_ranges **ranges)
{
    struct read_ahead *ahead = connection->store->read_ahead;
    if (ahead && !find_in_window(ahead, profile_id))
        TRY(move_window(ahead, connection,
                        partition_point(i, 0, ahead->ids.count, ahead->ids.items[i] < profile_id)));
    const struct fetched_profile *profile = find_in_window(ahead, profile_id);
    *ranges = profile ? &profile->ranges : NULL;
    return NULL;
}

// Profiles that were stored one after another make one range of the table's key.
static void append_ranges(struct buffer *sql, struct read_ahead *ahead, enum table table)
{
    enum table key = table_keyed_by(table);
    int64_t end = -1;
    size_t size_before_end = 0;
    vector_each (profile, &ahead->window) {
        int64_t offset = profile->ranges.offset[key], count = profile->ranges.count[key];
        if (!count || count > MOST_ROWS)
            continue;
        profile->fetched |= TABLE_BIT(table);
        if (offset != end) {
            buffer_printf(sql, " OR %s BETWEEN %" PRId64 " AND ",
                          table_descriptions[table].columns[0].name, offset + 1);
            size_before_end = sql->size;
        }
        sql->size = size_before_end;
        buffer_append_integer(sql, end = offset + count);
    }
}

static struct error *fetch_table(struct read_ahead *ahead, struct connection *connection,
                                 enum table table)
{
    const struct table_description *description = &table_descriptions[table];
    const struct column *owner = table_column(table, table == TABLE_PROFILES ? "id" : "profile_id");
    SCOPED(buffer_deinit) struct buffer sql = {0};
    table_append_select(&sql, table, connection->store->format_version);
    buffer_printf(&sql, " FROM %s WHERE FALSE", description->name);
    append_ranges(&sql, ahead, table);
    buffer_append_text(&sql, " ORDER BY 1");
    struct query *query;
    TRY(statement_start(connection, buffer_text(&sql), NULL, 0, &query));
    int64_t row[MAX_COLUMNS] = {0};
    for (const struct value *values; (values = query_next(query));) {
        struct fetched_profile *profile =
            find_in_window(ahead, values[owner - description->columns].integer);
        if (!profile)
            continue;
        if (!row_fill(row, table, values, &profile->ranges)) {
            profile->fetched &= ~TABLE_BIT(table);
            continue;
        }
        void *copy = arena_allocate(&ahead->rows, description->column_count * sizeof *row);
        row_copy(copy, table, row, &ahead->rows);
        vector_push(&profile->rows[table], copy);
    }
    return statement_finish(query);
}

struct error *read_ahead_table(struct connection *connection, int64_t profile_id, enum table table,
                               row_visitor *visit, void *context, bool *is_done)
{
    *is_done = false;
    struct read_ahead *ahead = connection->store->read_ahead;
    const struct fetched_profile *profile = find_in_window(ahead, profile_id);
    if (!profile || !table_has_ids(table) || !profile->ranges.count[table] ||
        table_descriptions[table].since > connection->store->format_version)
        return NULL;
    if (!(ahead->asked & TABLE_BIT(table))) {
        ahead->asked |= TABLE_BIT(table);
        TRY(fetch_table(ahead, connection, table));
    }
    *is_done = profile->fetched & TABLE_BIT(table) &&
               (int64_t)profile->rows[table].count == profile->ranges.count[table];
    for (size_t i = 0; *is_done && i < profile->rows[table].count; i++)
        visit(context, profile->rows[table].items[i]);
    return NULL;
}
