// The parts of the PostgreSQL backend.
#pragma once

#include "store/backend.h"
#include "store/postgres/libpq.h"

struct postgres_connection {
    struct connection base;
    PGconn *server;
    bool has_begun;
    bool has_statement_timeout;
};

static inline struct postgres_connection *as_postgres(struct connection *connection)
{
    return (struct postgres_connection *)connection;
}

static inline PGconn *server_of(const struct connection *connection)
{
    return ((const struct postgres_connection *)connection)->server;
}

// Checks a URI or connection string, and names it without its secrets. An error quotes none of it.
MUST_CHECK struct error *postgres_name_target(const char *target, char **name);

// Begins a transaction, for writing unless the store is STORE_READ. If the server was reached
// before and has gone, this waits for it for a limited time.
MUST_CHECK struct error *postgres_begin(struct connection *connection);
// Whether no transaction is open. A connection that was lost in a transaction still counts as in
// it.
bool postgres_needs_begin(struct connection *connection);

// The failure that `result` tells of, or else the connection's last. `result` may be NULL.
MUST_CHECK struct error *postgres_error(struct connection *connection, const PGresult *result);
// Runs any number of statements in one round trip, within a transaction.
MUST_CHECK struct error *postgres_run(struct connection *connection, const char *sql);
// The same, and gives the first `count` columns of the last row that a statement has returned.
MUST_CHECK struct error *postgres_read_integers(struct connection *connection, const char *sql,
                                                int64_t *integers, size_t count);
// Reads the remaining results of a statement, and gives the first failure among them.
MUST_CHECK struct error *postgres_drain(struct connection *connection);

// Outside a transaction, the query gets one of its own. With STORE_READ that one stays open.
MUST_CHECK struct error *postgres_start_query(struct connection *connection, const char *sql,
                                              const struct value *parameters,
                                              size_t parameter_count, struct query **query);
const char *postgres_column_name(const struct query *query, size_t column);
bool postgres_next_row(struct query *query);
void postgres_end_query(struct query *query);

MUST_CHECK struct error *postgres_write_rows(struct connection *connection,
                                             struct row_decoder *rows);
MUST_CHECK struct error *postgres_upgrade_schema(struct connection *connection, bool *was_old);
// Indexes and analyses what this store has written. A failure only puts that off.
void postgres_maintain(struct connection *connection);
