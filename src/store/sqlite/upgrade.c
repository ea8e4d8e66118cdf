// Adds to a SQLite file of format version 1 what version 2 has.
#include "store/sqlite/sqlite.h"

// Dropping a view drops the triggers that users have put on it.
static const char restore_view_triggers[] =
    "SELECT printf('DROP TRIGGER IF EXISTS \"%w\"; %s;', name, sql) FROM sqlite_master"
    " WHERE type = 'trigger' AND lower(tbl_name) IN"
    " (SELECT name FROM sqlite_master WHERE type = 'view')";

struct error *sqlite_upgrade_schema(struct connection *connection, bool *was_old)
{
    int64_t version, last_profile;
    TRY(statement_run(connection, "PRAGMA user_version", NULL, 0, &version));
    TRY(store_accept_version(connection->store, version));
    *was_old = version < FORMAT_VERSION;
    if (!*was_old)
        return NULL;
    TRY(statement_run(connection, "SELECT seq FROM sqlite_sequence WHERE name = 'profiles'", NULL,
                      0, &last_profile));
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_printf(&sql, "%s %s PRAGMA user_version = %d;", sqlite_upgrade,
                  last_profile >= FIRST_INDEXED_PROFILE ? sqlite_profile_indexes : "",
                  FORMAT_VERSION);
    TRY(statement_append_results(connection, restore_view_triggers, NULL, &sql));
    struct error *error = sqlite_run(as_sqlite(connection), buffer_text(&sql));
    bool is_taken = error && (strstr(error->message, "already") ||
                              strstr(error->message, "duplicate column name"));
    return is_taken ? error_wrap(error, NAME_IS_TAKEN) : error;
}
