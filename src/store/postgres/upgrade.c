// Adds to a PostgreSQL schema of format version 1 what version 2 has.
#include "store/postgres/postgres.h"

#include <unistd.h>

enum {
    MICROSECONDS_BETWEEN_ATTEMPTS = 300 * 1000
};

#define IN_OUR_SCHEMA                                                                              \
    " relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
#define NAMED_IN_PARAMETER " relname = ANY (string_to_array($1, ' ')) AND" IN_OUR_SCHEMA

// Each of these queries gives statements to run. Their parameter is a list of names.
// Waiting long for a lock would keep all new readers out, or end a reader in a deadlock.
static const char lock_all[] =
    "SELECT 'SAVEPOINT locking; SET LOCAL lock_timeout = 200; LOCK TABLE '"
    " || string_agg(oid::regclass::text, ', ' ORDER BY oid) || '; SET LOCAL lock_timeout TO "
    "DEFAULT'"
    " FROM pg_class WHERE relkind <> 'S' AND" NAMED_IN_PARAMETER;

// Replacing a view resets options such as security_invoker.
static const char restore_view_options[] =
    "SELECT format('ALTER VIEW %s SET (%s);', oid::regclass, array_to_string(reloptions, ', '))"
    " FROM pg_class WHERE relkind = 'v' AND reloptions IS NOT NULL AND" NAMED_IN_PARAMETER;

// A new table, view or sequence gets the owner and the grants of the one that holds the samples.
// Row security cannot be copied, so where it is on, the owner decides who gets the new tables.
static const char copy_privileges[] =
    "WITH added AS (SELECT oid::regclass AS name, relkind FROM pg_class WHERE" NAMED_IN_PARAMETER
    "), pairs AS (SELECT name, model.* FROM added JOIN pg_class model USING (relkind)"
    " WHERE relname IN ('samples', 'sample_details', 'samples_ids') AND" IN_OUR_SCHEMA ")"
    " SELECT format('ALTER TABLE %s OWNER TO %s;', name, relowner::regrole), 1"
    " FROM pairs WHERE relkind <> 'S' UNION ALL"
    " SELECT format('ALTER VIEW %s SET (%s);', name, array_to_string(reloptions, ', ')), 2"
    " FROM pairs WHERE relkind = 'v' AND reloptions IS NOT NULL UNION ALL"
    " SELECT format('GRANT %s ON %s TO %s%s;', privilege_type, name,"
    " CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,"
    " CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), 2"
    " FROM pairs, aclexplode(relacl) WHERE grantee <> relowner AND NOT relrowsecurity ORDER BY 2";

// Like postgres_run. `is_in_states` tells whether it failed with one of the listed SQLSTATE codes.
static struct error *run_expecting(struct connection *connection, const char *sql,
                                   const char *states, bool *is_in_states)
{
    PGresult *result = libpq.exec(server_of(connection), sql);
    const char *state = libpq.resultErrorField(result, PG_DIAG_SQLSTATE);
    *is_in_states = state && strstr(states, state);
    struct error *error =
        libpq.resultStatus(result) == PGRES_COMMAND_OK ? NULL : postgres_error(connection, result);
    libpq.clear(result);
    return error;
}

static struct error *refuse_other_role(struct connection *connection)
{
    SCOPED(buffer_deinit) struct buffer owner = {0};
    TRY(statement_append_results(connection,
                                 "SELECT relowner::regrole::text FROM pg_class WHERE NOT"
                                 " pg_has_role(relowner, 'USAGE') AND" NAMED_IN_PARAMETER
                                 " LIMIT 1",
                                 version_1_relations, &owner));
    if (owner.size)
        return error_new("only the owner of its tables may: run `perf2db upgrade` on it once as "
                         "the role %s",
                         buffer_text(&owner));
    return NULL;
}

static struct error *lock_relations(struct connection *connection)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    TRY(statement_append_results(connection, lock_all, version_1_relations, &sql));
    for (int attempt = 1;; attempt++) {
        bool is_busy; // by a timeout or a deadlock
        struct error *error = run_expecting(connection, buffer_text(&sql), "55P03 40P01", &is_busy);
        if (!is_busy)
            return error;
        error_free(error);
        TRY(postgres_run(connection, "ROLLBACK TO locking; RELEASE locking"));
        if (attempt == 4 && connection->store->on_wait)
            connection->store->on_wait(connection->store->name, "is in use by another program");
        usleep(MICROSECONDS_BETWEEN_ATTEMPTS);
    }
}

struct error *postgres_upgrade_schema(struct connection *connection, bool *was_old)
{
    TRY(refuse_other_role(connection));
    TRY(lock_relations(connection));
    int64_t version;
    TRY(statement_run(connection, "SELECT perf2db_format_version()", NULL, 0, &version));
    TRY(store_accept_version(connection->store, version));
    *was_old = version < FORMAT_VERSION;
    if (!*was_old)
        return NULL;

    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql,
                  "%s CREATE OR REPLACE FUNCTION perf2db_format_version() RETURNS integer"
                  " LANGUAGE sql AS 'SELECT %d';",
                  postgresql_upgrade, FORMAT_VERSION);
    TRY(statement_append_results(connection, restore_view_options, version_1_relations, &sql));
    bool is_taken; // by a relation, a column or a type
    struct error *error =
        run_expecting(connection, buffer_text(&sql), "42P07 42701 42710", &is_taken);
    if (error)
        return is_taken ? error_wrap(error, NAME_IS_TAKEN) : error;

    SCOPED(buffer_deinit) struct buffer grants = {0};
    TRY(statement_append_results(connection, copy_privileges, version_2_relations, &grants));
    return grants.size ? postgres_run(connection, buffer_text(&grants)) : NULL;
}
