// A hidden profile has no rows in profiles, labels and events. It is marked by a row of id_ranges
// that has its id negated.
#include "store/staged_delete.h"

#include "store/stored_profile.h"

enum {
    FIRST_STEP = 4096 // rows
};

struct error *profile_hide(struct connection *connection, int64_t profile_id)
{
    struct id_ranges ranges;
    TRY(profile_read_ranges(connection, profile_id, true, &ranges));
    TRY(profile_delete_rows(connection, &ranges, TABLE_EVENTS));
    TRY(profile_delete_rows(connection, &ranges, TABLE_LABELS));
    TRY(statement_run(connection,
                      "INSERT INTO id_ranges (profile_id, table_name, first_id, last_id)"
                      " VALUES (-$1, 'hidden', 0, 0)",
                      PARAMETERS(integer_value(profile_id)), NULL));
    return profile_delete_rows(connection, &ranges, TABLE_PROFILES);
}

struct error *store_reclaim_log(struct store *store)
{
    store->is_disk_full = false;
    return store_run(store, "PRAGMA wal_checkpoint(TRUNCATE)", NULL);
}

static struct error *delete_step(struct store *store, const struct id_ranges *ranges,
                                 enum table table)
{
    TRY(store_reclaim_log(store));
    struct connection *connection;
    TRY(transaction_begin(store, NULL, &connection));
    return transaction_end(connection, profile_delete_rows(connection, ranges, table));
}

static struct error *purge_table(struct store *store, struct id_ranges ranges, enum table table)
{
    enum table key = table_keyed_by(table);
    for (int64_t left = ranges.count[key], step = FIRST_STEP; left;) {
        ranges.count[key] = step = MIN_OF(step, left);
        struct error *error = delete_step(store, &ranges, table);
        if (error && (!store->is_disk_full || step == 1))
            return error;
        if (!error) {
            ranges.offset[key] += step;
            left -= step;
        }
        step = error ? step / 2 : step + step / 8 + 1;
        error_free(error);
    }
    return NULL;
}

// Tables are emptied from the last to the first, so that no row outlives one that it refers to.
static struct error *purge(struct store *store, int64_t profile_id)
{
    struct id_ranges ranges,
        mark = {.offset[TABLE_PROFILES] = -profile_id - 1, .count[TABLE_PROFILES] = 1};
    struct connection *connection;
    TRY(connection_take(store, &connection));
    struct error *error = profile_read_id_ranges(connection, profile_id, &ranges);
    connection_return(connection);
    TRY(error);
    for (enum table table = TABLE_COUNT; table-- > 0;)
        if (table_keyed_by(table) != TABLE_PROFILES)
            TRY(purge_table(store, ranges, table));
    TRY(delete_step(store, &ranges, TABLE_ID_RANGES));
    return delete_step(store, &mark, TABLE_ID_RANGES);
}

struct error *store_purge_hidden(struct store *store)
{
    while (store->backend->has_one_writer && store->has_schema) {
        int64_t lowest;
        TRY(store_run(store, "SELECT min(profile_id) FROM id_ranges", &lowest));
        if (lowest >= 0 || lowest == INT64_MIN)
            break;
        TRY(error_wrap(purge(store, -lowest), "cannot free the rows of a deleted profile"));
    }
    return NULL;
}
