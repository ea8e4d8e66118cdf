// Connects to PostgreSQL, checks and creates the schema, and keeps loaders out of each other's way.
#include "store/postgres/postgres.h"

#include "base/text.h"

#include <inttypes.h>

// The first keys of perf2db's advisory locks: "p2dS", "p2dI", "p2dF" and "p2dA".
#define SCHEMA_LOCK "1882350675"
#define ID_LOCK "1882350665"
#define FINGERPRINT_LOCK "1882350662"
#define ALL_FINGERPRINTS_LOCK "1882350657"

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static void disconnect(struct connection *connection)
{
    // A pooler throws away a server's connection that is left in a transaction.
    if (!connection->is_spent && !postgres_needs_begin(connection))
        error_free(postgres_run(connection, "ROLLBACK"));
    libpq.finish(server_of(connection));
    free(connection);
}

// If connecting fails, postgres_begin tries again or tells why.
static struct error *connect_to_server(struct store *store, struct connection **connected)
{
    const char *const keywords[] = {"fallback_application_name", "dbname", "client_encoding", NULL};
    const char *const values[] = {"perf2db", store->target, "UTF8", NULL};
    struct postgres_connection *connection = xmalloc(sizeof *connection);
    *connection = (struct postgres_connection){
        .base.store = store, .server = libpq.connectdbParams(keywords, values, true)};
    libpq.setNoticeProcessor(connection->server, ignore_notice, NULL);
    *connected = &connection->base;
    return NULL;
}

static struct error *refuse_taken_names(struct connection *connection)
{
    SCOPED(buffer_deinit) struct buffer names = {0};
    for (enum table table = 0; table < TABLE_COUNT; table++)
        buffer_printf(&names, "%s ", table_descriptions[table].name);
    struct query *query;
    // The last condition is for a rival that has created the schema since the caller looked.
    TRY(statement_start(
        connection,
        "SELECT relname, nspname FROM pg_class JOIN pg_namespace n"
        " ON n.oid = relnamespace WHERE nspname = current_schema()"
        " AND relname = ANY (string_to_array($1, ' ')) AND NOT EXISTS (SELECT FROM"
        " pg_proc WHERE proname = 'perf2db_format_version' AND pronamespace = n.oid)",
        PARAMETERS(text_value(buffer_text(&names))), &query));
    const struct value *row = query_next(query);
    struct error *error = NULL;
    if (row)
        error = error_new("the schema %s has a table %s that is not perf2db's: choose another "
                          "schema with --schema",
                          row[1].text, row[0].text);
    return error_first(statement_finish(query), error);
}

// The server treats a schema without the USAGE right as missing, which would mislead.
static struct error *refuse_closed_schema(struct connection *connection)
{
    const char *schema = connection->store->schema;
    int64_t is_closed = false;
    if (schema)
        TRY(statement_run(connection,
                          "SELECT NOT has_schema_privilege(oid, 'USAGE') FROM pg_namespace"
                          " WHERE nspname = $1",
                          PARAMETERS(text_value(schema)), &is_closed));
    if (is_closed)
        return error_new("this role may not use the schema %s: its owner can GRANT USAGE on it",
                         schema);
    return NULL;
}

static struct error *check_schema(struct connection *connection, bool *has_schema)
{
    int64_t found, version;
    TRY(statement_run(connection,
                      "SELECT 1 FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace"
                      " WHERE proname = 'perf2db_format_version' AND nspname = current_schema()",
                      NULL, 0, &found));
    *has_schema = found;
    if (!found) {
        TRY(refuse_closed_schema(connection));
        return refuse_taken_names(connection);
    }
    TRY(statement_run(connection, "SELECT perf2db_format_version()", NULL, 0, &version));
    return store_accept_version(connection->store, version);
}

static struct error *open_store(struct store *store)
{
    TRY(postgres_name_target(store->target, &store->name));
    if (store->schema && (!store->schema[0] || strlen(store->schema) > 63))
        return error_new("a schema's name has 1 to 63 bytes");
    // Tables in pg_temp would vanish with the connection.
    if (store->schema && text_starts_with(store->schema, "pg_"))
        return error_new("schemas whose names start with pg_ are the server's: choose another");
    return store_check_schema(store);
}

// Each commit was durable, so nothing here can fail the command.
static struct error *close_store(struct store *store)
{
    store->was_reached = false; // a server that has gone is not worth waiting for now
    if (store->has_written && store->idle.count)
        postgres_maintain(store->idle.items[store->idle.count - 1]);
    return NULL;
}

// CREATE SCHEMA IF NOT EXISTS would need the right to create one even if it exists.
static const char create_missing_schema[] =
    "DO $$ BEGIN IF current_schema() IS NULL THEN"
    " EXECUTE 'CREATE SCHEMA ' || current_setting('search_path'); END IF; END $$";

// This has a transaction of its own, so that racing loaders do not wait for a whole import.
static struct error *create_schema(struct connection *connection)
{
    TRY(postgres_begin(connection));
    TRY(postgres_run(connection, "SELECT pg_advisory_xact_lock(" SCHEMA_LOCK ", 0)"));
    bool has_schema;
    TRY(check_schema(connection, &has_schema));
    if (!has_schema) {
        if (connection->store->schema)
            TRY(postgres_run(connection, create_missing_schema));
        SCOPED(buffer_deinit) struct buffer sql = {0};
        buffer_printf(&sql,
                      "%s CREATE FUNCTION perf2db_format_version() RETURNS integer"
                      " LANGUAGE sql AS 'SELECT %d'",
                      postgresql_schema, FORMAT_VERSION);
        TRY(postgres_run(connection, buffer_text(&sql)));
    }
    return postgres_run(connection, "COMMIT");
}

static struct error *begin(struct store *store, const atomic_bool *is_cancelled,
                           struct connection **connection)
{
    (void)is_cancelled; // all waiting here is bounded
    TRY(connection_take(store, connection));
    if (!store->has_schema)
        TRY(create_schema(*connection));
    store->has_schema = true;
    return postgres_begin(*connection);
}

static struct error *commit(struct connection *connection)
{
    connection->store->has_written = true;
    return postgres_run(connection, "COMMIT");
}

// The server has room for only a few thousand locks, so a large merge locks all fingerprints at
// once. Others take theirs in order, so that no two deadlock.
static struct error *lock_fingerprints(struct connection *connection, const char *fingerprints,
                                       size_t count)
{
    enum {
        MOST_SINGLE_LOCKS = 128
    };
    if (count > MOST_SINGLE_LOCKS)
        return postgres_run(connection, "SELECT pg_advisory_xact_lock(" ALL_FINGERPRINTS_LOCK
                                        ", hashtext(current_schema()))");
    TRY(postgres_run(connection, "SELECT pg_advisory_xact_lock_shared(" ALL_FINGERPRINTS_LOCK
                                 ", hashtext(current_schema()))"));
    return statement_run(connection,
                         "SELECT pg_advisory_xact_lock(" FINGERPRINT_LOCK ", key) FROM"
                         " (SELECT hashtext(current_schema() || unnest(string_to_array($1, ' ')))"
                         " AS key ORDER BY 1) keys",
                         PARAMETERS(text_value(fingerprints)), NULL);
}

// A later load of the batch holds its locks until this one has committed. If this one asked for a
// table after somebody had begun to wait for the later one, as CREATE INDEX does, all three would
// wait for ever. So a load has all its locks before the next takes its ids.
static void append_table_locks(struct buffer *sql)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        buffer_printf(sql, "%s %s", table ? "," : "LOCK", table_descriptions[table].name);
    buffer_append_text(sql, " IN ROW EXCLUSIVE MODE;");
}

// Rolling back to the savepoint frees the lock at once, but leaves the sequences advanced.
static struct error *reserve_ids(struct connection *connection, table_set wanted,
                                 struct id_ranges *ranges)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    if (wanted & TABLE_BIT(TABLE_PROFILES))
        append_table_locks(&sql);
    buffer_append_text(&sql, "SAVEPOINT ids; SELECT pg_advisory_xact_lock(" ID_LOCK ", 0)");
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (wanted & TABLE_BIT(table))
            buffer_printf(&sql, ", setval('%s_ids', nextval('%s_ids') + %" PRId64 ")",
                          table_descriptions[table].name, table_descriptions[table].name,
                          ranges->count[table] - 1);
    buffer_append_text(&sql, "; ROLLBACK TO ids; RELEASE ids");

    int64_t row[1 + TABLE_COUNT] = {0};
    TRY(postgres_read_integers(connection, buffer_text(&sql), row, COUNT_OF(row)));
    const int64_t *last_id = row;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (wanted & TABLE_BIT(table))
            ranges->offset[table] = *++last_id - ranges->count[table];
    return NULL;
}

const struct backend postgresql_backend = {
    .dialect = DIALECT_POSTGRESQL,
    .row_lock = " FOR UPDATE",
    .open = open_store,
    .check_schema = check_schema,
    .close = close_store,
    .connect = connect_to_server,
    .disconnect = disconnect,
    .start_query = postgres_start_query,
    .column_name = postgres_column_name,
    .next_row = postgres_next_row,
    .end_query = postgres_end_query,
    .upgrade_schema = postgres_upgrade_schema,
    .begin = begin,
    .commit = commit,
    .lock_fingerprints = lock_fingerprints,
    .reserve_ids = reserve_ids,
    .write_rows = postgres_write_rows,
};
