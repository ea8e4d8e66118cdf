// Rows enter by INSERT ... SELECT from a virtual table that shows the decoder's current row, so
// one step of one statement inserts all that are waiting.
#include "store/sqlite/sqlite.h"

enum {
    MANY_ROWS = 4096, // enough to be worth another statement
};

struct rows_table {
    sqlite3_vtab base;
    struct sqlite_connection *connection;
};

struct rows_cursor {
    sqlite3_vtab_cursor base;
    struct sqlite_connection *connection;
    column_set constants; // the statement's
    bool has_row;
};

// SQLite reads a parameter in a fraction of the time that it needs for a column of a virtual table.
// So the columns that have never changed, such as a fixed period, become parameters.
static column_set constants_of(const struct row_decoder *rows)
{
    return rows->row_count < MANY_ROWS ? 0 : ~rows->varying;
}

static int connect_table(sqlite3 *database, void *connection, int argument_count,
                         const char *const *arguments, sqlite3_vtab **connected, char **message)
{
    (void)argument_count, (void)arguments, (void)message;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    for (int i = 0; i < MAX_COLUMNS; i++)
        buffer_printf(&sql, "%s c%d", i ? "," : "CREATE TABLE x(", i);
    buffer_append_char(&sql, ')');
    int status = sqlite3_declare_vtab(database, buffer_text(&sql));
    if (status == SQLITE_OK) {
        struct rows_table *table = xcalloc(1, sizeof *table);
        table->connection = connection;
        *connected = &table->base;
    }
    return status;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table, (void)plan;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **opened)
{
    struct rows_cursor *cursor = xcalloc(1, sizeof *cursor);
    cursor->connection = ((struct rows_table *)table)->connection;
    *opened = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

// The scan also ends at a row that needs another statement, which then starts with that row.
static int next_row(sqlite3_vtab_cursor *base)
{
    struct rows_cursor *cursor = (struct rows_cursor *)base;
    struct row_decoder *rows = cursor->connection->rows;
    if (!row_decode(rows))
        cursor->connection->rows = NULL;
    cursor->has_row = cursor->connection->rows && constants_of(rows) == cursor->constants;
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *plan_text,
                      int argument_count, sqlite3_value **arguments)
{
    (void)plan, (void)plan_text, (void)argument_count, (void)arguments;
    struct rows_cursor *cursor = (struct rows_cursor *)base;
    cursor->has_row = cursor->connection->rows;
    cursor->constants = cursor->has_row ? constants_of(cursor->connection->rows) : 0;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    return !((struct rows_cursor *)cursor)->has_row;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int column)
{
    struct sqlite_connection *connection = ((struct rows_cursor *)cursor)->connection;
    const struct value *value = &connection->rows->values[column];
    if (!column && connection->highest_key) {
        // The next key is left NULL too, for the reason given at append_column_value.
        bool is_next = value->integer - 1 == connection->highest_key;
        connection->highest_key = MAX_OF(connection->highest_key, value->integer);
        if (is_next)
            return SQLITE_OK;
    }
    if (value->type == VALUE_INTEGER)
        sqlite3_result_int64(result, value->integer);
    else if (value->type == VALUE_TEXT)
        sqlite3_result_text(result, value->text, -1, SQLITE_STATIC);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    *rowid = ((struct rows_cursor *)cursor)->connection->rows->row_count;
    return SQLITE_OK;
}

struct error *sqlite_add_rows_table(struct sqlite_connection *connection)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_scan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_scan,
        .xNext = next_row,
        .xEof = is_at_end,
        .xColumn = give_column,
        .xRowid = give_rowid,
    };
    int status = sqlite3_create_module(connection->database, "waiting_rows", &module, connection);
    return status == SQLITE_OK ? NULL : sqlite_error(connection);
}

// Given a NULL id, SQLite appends the row without a search, which saves a quarter of the time. The
// row then gets the id that was reserved for it, unless a rewrite must give it its old id.
static void append_column_value(struct buffer *sql, enum table table, size_t column,
                                column_set constants)
{
    enum column_kind kind = table_descriptions[table].columns[column].kind;
    if (kind == COLUMN_ID && !table_is(table, TRAIT_KEEPS_IDS))
        buffer_append_text(sql, "NULL");
    else if (kind == COLUMN_PROFILE || constants >> column & 1)
        buffer_printf(sql, "?%zu", column + 1);
    else
        buffer_printf(sql, "c%zu", column);
}

static int prepare_insert(struct sqlite_connection *connection, enum table table,
                          column_set constants)
{
    struct insert_statement *insert = &connection->inserts[table];
    if (insert->statement && insert->constants == constants)
        return SQLITE_OK;
    const struct table_description *description = &table_descriptions[table];
    SCOPED(buffer_deinit) struct buffer sql = {0};
    // OR FAIL spares the journal that could undo one statement: a failure ends the transaction.
    buffer_printf(&sql, "INSERT OR FAIL INTO %s (%s) SELECT", description->name,
                  description->column_names);
    for (size_t i = 0; i < description->column_count; i++) {
        buffer_append_text(&sql, i ? ", " : " ");
        append_column_value(&sql, table, i, constants);
    }
    buffer_append_text(&sql, " FROM waiting_rows");
    sqlite3_finalize(insert->statement);
    insert->constants = constants;
    return sqlite3_prepare_v2(connection->database, buffer_text(&sql), -1, &insert->statement,
                              NULL);
}

static struct error *read_highest_key(struct sqlite_connection *connection, enum table table,
                                      int64_t *key)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "SELECT max(rowid) FROM %s", table_descriptions[table].name);
    return statement_run(&connection->base, buffer_text(&sql), NULL, 0, key);
}

// Inserts the current row, and those after it that fit the same statement.
static struct error *insert_run(struct sqlite_connection *connection,
                                const struct row_decoder *rows)
{
    connection->highest_key = 0;
    if (rows->row_count >= MANY_ROWS) {
        sqlite_start_writeback(connection);
        if (!table_has_ids(rows->table) && table_keyed_by(rows->table) == TABLE_SAMPLES)
            TRY(read_highest_key(connection, rows->table, &connection->highest_key));
    }
    if (prepare_insert(connection, rows->table, constants_of(rows)) != SQLITE_OK)
        return sqlite_error(connection);
    sqlite3_stmt *insert = connection->inserts[rows->table].statement;
    sqlite3_clear_bindings(insert);
    for (int i = 0; i < sqlite3_bind_parameter_count(insert); i++)
        if (rows->values[i].type == VALUE_INTEGER)
            sqlite3_bind_int64(insert, i + 1, rows->values[i].integer);
    struct error *error = sqlite3_step(insert) == SQLITE_DONE ? NULL : sqlite_error(connection);
    sqlite3_reset(insert);
    return error;
}

struct error *sqlite_write_rows(struct connection *base, struct row_decoder *rows)
{
    struct sqlite_connection *connection = as_sqlite(base);
    struct error *error = NULL;
    for (connection->rows = row_decode(rows) ? rows : NULL; connection->rows && !error;)
        error = insert_run(connection, rows);
    connection->rows = NULL;
    return error;
}

struct error *sqlite_reserve_ids(struct connection *connection, table_set wanted,
                                 struct id_ranges *ranges)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        if (!(wanted & TABLE_BIT(table)))
            continue;
        int64_t *offset = &ranges->offset[table];
        if (table == TABLE_PROFILES) // the sequence remembers deleted profiles too
            TRY(statement_run(connection, "SELECT seq FROM sqlite_sequence WHERE name = 'profiles'",
                              NULL, 0, offset));
        else
            TRY(read_highest_key(as_sqlite(connection), table, offset));
    }
    bool needs_indexes =
        wanted & TABLE_BIT(TABLE_PROFILES) && id_ranges_profile(ranges) == FIRST_INDEXED_PROFILE;
    return needs_indexes ? sqlite_run(as_sqlite(connection), sqlite_profile_indexes) : NULL;
}
