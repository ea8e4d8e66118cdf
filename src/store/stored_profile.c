#include "store/stored_profile.h"

#include "base/text.h"
#include "store/profile_rows.h"
#include "store/read_ahead.h"

#include <inttypes.h>

struct value stored_text(struct buffer *buffer, const char *text)
{
    buffer->size = 0;
    text_append_utf8(buffer, text, strlen(text));
    return text_value(buffer_text(buffer));
}

void id_ranges_note(struct id_ranges *ranges, const struct value *row)
{
    if (row[0].type != VALUE_TEXT || row[1].type != VALUE_INTEGER || row[2].type != VALUE_INTEGER ||
        row[1].integer < 1 || row[2].integer < row[1].integer)
        return;
    for (enum table table = TABLE_PROFILES + 1; table < TABLE_COUNT; table++)
        if (strcmp(row[0].text, table_descriptions[table].name) == 0) {
            ranges->offset[table] = row[1].integer - 1;
            ranges->count[table] = row[2].integer - ranges->offset[table];
        }
}

struct error *profile_read_ranges(struct connection *connection, int64_t profile_id, bool lock,
                                  struct id_ranges *ranges)
{
    *ranges = (struct id_ranges){0};
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "SELECT id FROM profiles WHERE id = $1%s",
                  lock ? connection->store->backend->row_lock : "");
    int64_t found;
    TRY(statement_run(connection, buffer_text(&sql), PARAMETERS(integer_value(profile_id)),
                      &found));
    if (found < 1)
        return error_new("there is no profile %" PRId64 " (perf2db list shows them)", profile_id);
    return profile_read_id_ranges(connection, profile_id, ranges);
}

struct error *profile_read_id_ranges(struct connection *connection, int64_t profile_id,
                                     struct id_ranges *ranges)
{
    *ranges =
        (struct id_ranges){.offset[TABLE_PROFILES] = profile_id - 1, .count[TABLE_PROFILES] = 1};
    struct query *query;
    TRY(statement_start(connection,
                        "SELECT table_name, first_id, last_id FROM id_ranges WHERE profile_id = $1",
                        PARAMETERS(integer_value(profile_id)), &query));
    for (const struct value *row; (row = query_next(query));)
        id_ranges_note(ranges, row);
    return statement_finish(query);
}

static bool may_have_rows(const struct connection *connection, const struct id_ranges *ranges,
                          enum table table)
{
    return ranges->count[table_keyed_by(table)] &&
           table_descriptions[table].since <= connection->store->format_version;
}

void table_append_select(struct buffer *sql, enum table table, int format_version)
{
    const struct table_description *description = &table_descriptions[table];
    for (size_t i = 0; i < description->column_count; i++) {
        const struct column *column = &description->columns[i];
        bool is_no_inline =
            table == TABLE_PROFILES && column->offset == offsetof(struct profiles_row, no_inline);
        const char *stand_in = is_no_inline ? VERSION_1_NO_INLINE : "NULL";
        buffer_printf(sql, "%s %s", i ? "," : "SELECT",
                      column->since <= format_version ? column->name : stand_in);
    }
}

// The FROM and WHERE clauses that find a profile's rows by the table's key.
static void append_rows_of(struct buffer *sql, const struct connection *connection,
                           const struct id_ranges *ranges, enum table table)
{
    const struct table_description *description = &table_descriptions[table];
    enum table key = table_keyed_by(table);
    buffer_printf(sql, " FROM %s WHERE %s BETWEEN %" PRId64 " AND %" PRId64, description->name,
                  description->columns[0].name, ranges->offset[key] + 1,
                  ranges->offset[key] + ranges->count[key]);
    // If a user has deleted the newest rows by hand, SQLite has given their ids to another profile.
    // The + keeps SQLite from going through the index on profile_id, which is slower than the key.
    if (key != TABLE_PROFILES)
        buffer_printf(sql, " AND %sprofile_id = %" PRId64,
                      store_dialect(connection->store) == DIALECT_SQLITE ? "+" : "",
                      id_ranges_profile(ranges));
}

// Fails for a value that perf2db cannot have stored, such as an id outside the profile.
static bool fill_field(void *field, const struct column *column, const struct value *value,
                       const struct id_ranges *ranges)
{
    int64_t *number = field;
    if (column->kind == COLUMN_TEXT) {
        *(const char **)field = value->type == VALUE_TEXT ? value->text : NULL;
        return value->type == VALUE_TEXT || value->type == VALUE_NULL;
    }
    if (value->type == VALUE_NULL) {
        *number = column->kind == COLUMN_REFERENCE ? 0 : SQL_NULL;
        return true;
    }
    if (column->kind == COLUMN_TIMESTAMP)
        return value->type == VALUE_TEXT && timestamp_parse(value->text, number) &&
               !__builtin_mul_overflow(*number, 1000, number);
    if (value->type != VALUE_INTEGER)
        return false;
    *number = value->integer;
    if (column->kind != COLUMN_ID && column->kind != COLUMN_REFERENCE)
        return true;
    return !__builtin_sub_overflow(*number, ranges->offset[column->target], number) &&
           *number >= 1 && *number <= ranges->count[column->target];
}

bool row_fill(void *row, enum table table, const struct value *values,
              const struct id_ranges *ranges)
{
    const struct table_description *description = &table_descriptions[table];
    for (size_t i = 0; i < description->column_count; i++) {
        const struct column *column = &description->columns[i];
        if (!fill_field((char *)row + column->offset, column, &values[i], ranges))
            return false;
    }
    return true;
}

struct error *profile_read_table(struct connection *connection, const struct id_ranges *ranges,
                                 enum table table, const char *condition, row_visitor *visit,
                                 void *context)
{
    if (!may_have_rows(connection, ranges, table))
        return NULL;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    table_append_select(&sql, table, connection->store->format_version);
    append_rows_of(&sql, connection, ranges, table);
    buffer_printf(&sql, "%s ORDER BY 1", condition);
    struct query *query;
    TRY(statement_start(connection, buffer_text(&sql), NULL, 0, &query));

    void *row = xcalloc(MAX_COLUMNS, sizeof(int64_t));
    const int64_t *local_id = row;
    int64_t count = 0;
    bool is_intact = true;
    for (const struct value *values; is_intact && (values = query_next(query));) {
        is_intact = row_fill(row, table, values, ranges) &&
                    (!table_has_ids(table) || *condition || *local_id == ++count);
        if (is_intact)
            visit(context, row);
    }
    free(row);
    TRY(statement_finish(query));
    if (!is_intact || (!*condition && count != ranges->count[table]))
        return error_new("another program has changed the rows of profile %" PRId64
                         " in %s: import its recording again, with --replace",
                         id_ranges_profile(ranges), table_descriptions[table].name);
    return NULL;
}

struct error *profile_delete_rows(struct connection *connection, const struct id_ranges *ranges,
                                  enum table table)
{
    if (!may_have_rows(connection, ranges, table))
        return NULL;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "DELETE");
    append_rows_of(&sql, connection, ranges, table);
    return statement_run(connection, buffer_text(&sql), NULL, 0, NULL);
}

struct error *profile_clear_table(struct connection *connection, const struct id_ranges *ranges,
                                  enum table table)
{
    TRY(profile_delete_rows(connection, ranges, table));
    return statement_run(connection,
                         "DELETE FROM id_ranges WHERE profile_id = $1 AND table_name = $2",
                         PARAMETERS(integer_value(id_ranges_profile(ranges)),
                                    text_value(table_descriptions[table].name)),
                         NULL);
}

struct error *profile_delete(struct connection *connection, int64_t profile_id)
{
    struct id_ranges ranges;
    TRY(profile_read_ranges(connection, profile_id, true, &ranges));
    for (enum table table = TABLE_COUNT; table-- > 0;)
        TRY(profile_delete_rows(connection, &ranges, table));
    return NULL;
}

struct error *stored_profile_find(struct stored_profile *stored, struct store *store,
                                  int64_t profile_id)
{
    stored->store = store;
    struct connection *connection;
    TRY(error_wrap(connection_take(store, &connection), "%s", store->name));
    const struct id_ranges *known = NULL;
    struct error *error = read_ahead_ranges(connection, profile_id, &known);
    if (known)
        stored->ranges = *known;
    else if (!error)
        error = profile_read_ranges(connection, profile_id, false, &stored->ranges);
    connection_return(connection);
    return error_wrap(error, "%s", store->name);
}

struct error *stored_profile_read_where(const struct stored_profile *stored, enum table table,
                                        const char *condition, row_visitor *visit, void *context)
{
    struct connection *connection;
    TRY(error_wrap(connection_take(stored->store, &connection), "%s", stored->store->name));
    bool is_done = false;
    struct error *error = *condition
                              ? NULL
                              : read_ahead_table(connection, id_ranges_profile(&stored->ranges),
                                                 table, visit, context, &is_done);
    if (!error && !is_done)
        error = profile_read_table(connection, &stored->ranges, table, condition, visit, context);
    connection_return(connection);
    return error_wrap(error, "%s", stored->store->name);
}
