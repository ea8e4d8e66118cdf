// Adds to a PostgreSQL schema of format version 1 what version 2 has.
#include "store/postgres/postgres.h"

struct error *postgres_upgrade_schema(struct connection *connection, bool *was_old)
{
    // Every reader and writer starts at profiles, so this also keeps a rival upgrade waiting.
    TRY(postgres_run(connection, "LOCK TABLE profiles"));
    int64_t version;
    TRY(statement_run(connection, "SELECT perf2db_format_version()", NULL, 0, &version));
    TRY(store_accept_version(connection->store, version));
    *was_old = version < FORMAT_VERSION;
    if (!*was_old)
        return NULL;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql,
                  "%s CREATE OR REPLACE FUNCTION perf2db_format_version() RETURNS integer"
                  " LANGUAGE sql AS 'SELECT %d'",
                  postgresql_upgrade, FORMAT_VERSION);
    return postgres_run(connection, buffer_text(&sql));
}
