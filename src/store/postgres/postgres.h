// The parts of the PostgreSQL backend.
#pragma once

#include "store/backend.h"
#include "store/postgres/libpq.h"

struct postgres_connection {
    struct connection base;
    PGconn *server;
};

static inline PGconn *server_of(const struct connection *connection)
{
    return ((const struct postgres_connection *)connection)->server;
}

// Checks a URI and gives it without its secrets. An error quotes no part of it.
MUST_CHECK struct error *postgres_name_uri(const char *uri, char **name);

// The failure that `result` tells of, or else the connection's last. `result` may be NULL.
MUST_CHECK struct error *postgres_error(struct connection *connection, const PGresult *result);
// Runs any number of statements in one round trip.
MUST_CHECK struct error *postgres_run(struct connection *connection, const char *sql);
// Reads the remaining results of a statement, and gives the first failure among them.
MUST_CHECK struct error *postgres_drain(struct connection *connection);

MUST_CHECK struct error *postgres_start_query(struct connection *connection, const char *sql,
                                              const struct value *parameters,
                                              size_t parameter_count, struct query **query);
const char *postgres_column_name(const struct query *query, size_t column);
bool postgres_next_row(struct query *query);
void postgres_end_query(struct query *query);

MUST_CHECK struct error *postgres_write_rows(struct connection *connection,
                                             struct row_decoder *rows);
MUST_CHECK struct error *postgres_upgrade_schema(struct connection *connection, bool *was_old);
// Analyses the tables that this store has made much larger, if its role owns them.
MUST_CHECK struct error *postgres_update_statistics(struct connection *connection);
