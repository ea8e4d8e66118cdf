// A database that lasts as long as the process and has no name. SQLite keeps it in memory, and in
// an unlinked temporary file once it outgrows the cache. Only the connection that made it can reach
// it, so threads take turns with that one.
//
// All loads are savepoints in one transaction that never ends. A commit would go through every page
// in memory, so each profile would take longer than the one before.
#include "store/sqlite/sqlite.h"

#include <inttypes.h>

static struct error *open_scratch(struct store *store)
{
    sqlite_configure_library();
    store->name = xstrdup(store->target);
    struct sqlite_connection *connection = xcalloc(1, sizeof *connection);
    connection->base.store = store;
    vector_push(&store->idle, &connection->base);
    if (sqlite3_open_v2("", &connection->database, SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE,
                        NULL) != SQLITE_OK)
        return sqlite_error(connection);
    sqlite3_limit(connection->database, SQLITE_LIMIT_ATTACHED, 0);
    TRY(sqlite_add_rows_table(connection));
    TRY(sqlite_run(connection, "PRAGMA cache_size = -262144; PRAGMA journal_mode = MEMORY; BEGIN"));
    store->has_schema = true;
    return sqlite_run(connection, sqlite_schema);
}

static struct error *close_scratch(struct store *store)
{
    (void)store;
    return NULL;
}

static struct error *await_connection(struct store *store, struct connection **connection)
{
    pthread_mutex_lock(&store->mutex);
    while (!store->idle.count)
        pthread_cond_wait(&store->changed, &store->mutex);
    *connection = store->idle.items[--store->idle.count];
    pthread_mutex_unlock(&store->mutex);
    return NULL;
}

// While the store is open, a connection that is given up must still serve the next task.
static void disconnect(struct connection *connection)
{
    if (connection->store->access == STORE_READ) {
        sqlite_backend.disconnect(connection);
        return;
    }
    connection->is_spent = false;
    connection_return(connection);
}

static struct error *begin(struct store *store, const atomic_bool *is_cancelled,
                           struct connection **connection)
{
    (void)is_cancelled;
    TRY(connection_take(store, connection));
    return sqlite_run(as_sqlite(*connection), "SAVEPOINT load");
}

static struct error *commit(struct connection *connection)
{
    return sqlite_run(as_sqlite(connection), "RELEASE load");
}

static struct error *roll_back(struct connection *connection)
{
    return sqlite_run(as_sqlite(connection), "ROLLBACK TO load; RELEASE load");
}

const struct backend scratch_backend = {
    .dialect = DIALECT_SQLITE,
    .has_one_writer = true,
    .row_lock = "",
    .open = open_scratch,
    .close = close_scratch,
    .connect = await_connection,
    .disconnect = disconnect,
    .start_query = sqlite_start_query,
    .column_name = sqlite_column_name,
    .next_row = sqlite_next_row,
    .end_query = sqlite_end_query,
    .begin = begin,
    .commit = commit,
    .roll_back = roll_back,
    .reserve_ids = sqlite_reserve_ids,
    .write_rows = sqlite_write_rows,
};

struct error *store_set_next_profile_id(struct store *scratch, int64_t id)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "INSERT INTO sqlite_sequence VALUES ('profiles', %" PRId64 ")", id - 1);
    TRY(store_run(scratch, "DELETE FROM sqlite_sequence", NULL));
    return store_run(scratch, buffer_text(&sql), NULL);
}
