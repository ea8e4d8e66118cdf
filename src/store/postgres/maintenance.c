// What follows a command that has written: statistics for the planner, and the profile indexes.
#include "store/postgres/postgres.h"

#include <inttypes.h>

// A table is analysed if this command added more than 1/GROWTH of its rows.
enum {
    GROWTH = 4,
    EVENTS_GROWTH = 200, // the views' plans rest on their number, and autovacuum ignores a few rows
};

// A profile is queried right after its import, a minute before autovacuum looks at it. Without
// statistics the planner takes large tables for small, and looks up names once for every sample.
static struct error *update_statistics(struct connection *connection)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    // 1,500 rows of a table tell enough, at a fraction of the default's cost.
    buffer_append_text(&sql, "DO $$ BEGIN SET LOCAL default_statistics_target = 5;");
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        const char *name = table_descriptions[table].name;
        int64_t added = connection->store->rows_written[table];
        if (added)
            buffer_printf(&sql,
                          " IF (SELECT reltuples < %" PRId64 " FROM pg_class"
                          " WHERE oid = '%s'::regclass) THEN ANALYZE (SKIP_LOCKED) %s; END IF;",
                          added * (table == TABLE_EVENTS ? EVENTS_GROWTH : GROWTH), name, name);
    }
    buffer_append_text(&sql, " END $$");
    return statement_run(connection, buffer_text(&sql), NULL, 0, NULL);
}

void postgres_maintain(struct connection *connection)
{
    error_free(statement_run(connection, "SELECT perf2db_index_profiles(current_schema())", NULL, 0,
                             NULL));
    if (!connection->is_spent)
        error_free(update_statistics(connection));
}
