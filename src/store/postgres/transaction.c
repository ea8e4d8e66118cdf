// Begins transactions, and waits for a server that has gone away.
//
// A pooler lends the server's connection to another client after each transaction. So every
// statement runs in a transaction, which makes the settings that it needs with SET LOCAL: it leaves
// none behind, and trusts none that it finds. TO DEFAULT gives the value of the role, the database
// or the connection's options.
#include "store/postgres/postgres.h"

#include "base/clock.h"
#include "base/text.h"

#include <unistd.h>

enum {
    DEFAULT_RECONNECT_SECONDS = 60,
    RECONNECT_PAUSE_US = 250 * 1000,
};

// A reader keeps the limits that the administrator has set for queries.
static const char begin_reading[] =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
    "SET LOCAL statement_timeout TO DEFAULT; SET LOCAL lock_timeout TO DEFAULT;"
    "SET LOCAL intervalstyle TO DEFAULT; SET LOCAL bytea_output TO DEFAULT;";

// Like pg_restore, a writer takes as long as its rows need. No commit may be less than durable.
static const char begin_writing[] =
    "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;"
    "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;"
    "SET LOCAL synchronous_commit TO DEFAULT; SET LOCAL default_transaction_read_only TO DEFAULT;"
    "SELECT set_config('transaction_read_only', current_setting('default_transaction_read_only'),"
    " true), CASE WHEN current_setting('synchronous_commit') = 'off'"
    " THEN set_config('synchronous_commit', 'on', true) END,"
    " CASE WHEN current_setting('transaction_timeout', true) <> '0'"
    " THEN set_config('transaction_timeout', '0', true) END;";

// A transaction is idle while symbols are resolved. Results must read as SQLite's do, and unlike
// 'UTC', 'UTC0' needs no zone file. Compiling a query costs more than it saves here. In a query of
// more tables than the collapse limits, a choice of events is joined last, after all rows are read.
static const char common_settings[] =
    "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL role TO DEFAULT;"
    "SET LOCAL timezone = 'UTC0'; SET LOCAL datestyle = 'ISO'; SET LOCAL extra_float_digits = 3;"
    "SET LOCAL standard_conforming_strings = on; SET LOCAL jit = off;"
    "SET LOCAL from_collapse_limit = 11; SET LOCAL join_collapse_limit = 11;";

// Otherwise a statement runs on after Ctrl-C has ended perf2db. Servers before version 14 lack the
// setting, and those on Windows refuse it.
static const char watch_connection[] =
    "SELECT set_config('client_connection_check_interval', '1s', true) WHERE version() ~ 'linux'"
    " AND current_setting('client_connection_check_interval', true) = '0';";

// Another client's temporary tables would hide ours, unless they are named last on the path.
static const char last_statement[] =
    "SELECT pg_backend_pid(), (current_setting('statement_timeout') <> '0')::int,"
    " CASE WHEN pg_my_temp_schema() <> 0 AND current_schema() IS NOT NULL"
    " THEN set_config('search_path', current_setting('search_path') || ', pg_temp', true) END";

static struct error *try_to_begin(struct connection *connection)
{
    struct store *store = connection->store;
    PGconn *server = server_of(connection);
    if (libpq.status(server) != CONNECTION_OK)
        return postgres_error(connection, NULL);
    char *schema = NULL;
    if (store->schema &&
        !(schema = libpq.escapeIdentifier(server, store->schema, strlen(store->schema))))
        return postgres_error(connection, NULL);
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "%s %s %s SET LOCAL search_path TO %s; %s",
                  store->access == STORE_READ ? begin_reading : begin_writing, common_settings,
                  watch_connection, schema ? schema : "DEFAULT", last_statement);
    libpq.freemem(schema);
    int64_t row[2] = {0};
    TRY(postgres_read_integers(connection, buffer_text(&sql), row, COUNT_OF(row)));
    // A pooler gives its clients a made-up process id, so that differs from the server's.
    store->is_pooled = row[0] != libpq.backendPID(server);
    as_postgres(connection)->has_statement_timeout = row[1];
    return NULL;
}

// All connections share one deadline, so that a batch waits once and not for each input.
static bool pause_for_server(struct store *store)
{
    const char *setting = getenv("PERF2DB_RECONNECT_SECONDS");
    int64_t seconds, since = 0, now = clock_ns(CLOCK_MONOTONIC);
    if (!setting || !text_to_integer(setting, 0, INT32_MAX, &seconds))
        seconds = DEFAULT_RECONNECT_SECONDS;
    if (atomic_compare_exchange_strong(&store->unreachable_since_ns, &since, now)) {
        since = now;
        if (store->on_wait && seconds)
            store->on_wait(store->name, "does not answer");
    }
    if ((now - since) / 1000000000 >= seconds)
        return false;
    usleep(RECONNECT_PAUSE_US);
    return true;
}

struct error *postgres_begin(struct connection *connection)
{
    struct store *store = connection->store;
    as_postgres(connection)->has_begun = true;
    struct error *error = try_to_begin(connection);
    // The first retry is at once: the server may only have closed a connection that was idle.
    for (int retries = 0; error && error->is_transient && store->was_reached &&
                          (!retries || pause_for_server(store));
         retries++) {
        error_free(error);
        libpq.reset(server_of(connection));
        connection->is_spent = false;
        error = try_to_begin(connection);
    }
    if (error) {
        connection->is_spent = true;
        error->is_transient = false;
        return error;
    }
    store->was_reached = true;
    store->unreachable_since_ns = 0;
    return NULL;
}

bool postgres_needs_begin(struct connection *connection)
{
    return !as_postgres(connection)->has_begun ||
           libpq.transactionStatus(server_of(connection)) == PQTRANS_IDLE;
}
