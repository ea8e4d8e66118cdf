#include "store/load/load_state.h"

#include "store/stored_profile.h"

#include <inttypes.h>

static struct error *clear_for_rewrite(struct load *load)
{
    load->must_clear = false;
    load->reserved = load->kept | table_set_with(TRAIT_KEEPS_IDS);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        if (!(load->kept & TABLE_BIT(table)))
            TRY(profile_clear_table(load->connection, &load->ranges, table));
        if (!(load->reserved & TABLE_BIT(table)))
            load->ranges.count[table] = 0;
    }
    return NULL;
}

struct error *load_begin_transaction(struct load *load)
{
    if (!load->connection)
        TRY(transaction_begin(load->store, &load->is_cancelled, &load->connection));
    return load->must_clear ? clear_for_rewrite(load) : NULL;
}

struct error *load_reserve_ids(struct load *load, bool without_counts)
{
    table_set wanted = 0;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (table_has_ids(table) && (without_counts || load->ranges.count[table]))
            wanted |= TABLE_BIT(table) & ~load->reserved;
    load->reserved |= wanted;
    if (wanted)
        TRY(load->store->backend->reserve_ids(load->connection, wanted, &load->ranges));
    if (wanted & TABLE_BIT(TABLE_PROFILES) && load->plan.id_order)
        load->plan.id_order->pass(load->plan.id_order->context);
    return NULL;
}

// Loads that fill one table at the same time contend for its last pages, and leave those of its
// indexes half empty. So they take turns with small tables, and soon each is in another table.
static struct error *write_rows(struct load *load, struct row_decoder *rows)
{
    enum {
        MOST_ROWS_IN_A_TURN = 50000
    };
    struct store *store = load->store;
    bool takes_turn =
        !store->backend->has_one_writer && load->row_counts[rows->table] <= MOST_ROWS_IN_A_TURN;
    if (takes_turn)
        pthread_mutex_lock(&store->table_mutexes[rows->table]);
    struct error *error = store->backend->write_rows(load->connection, rows);
    if (takes_turn)
        pthread_mutex_unlock(&store->table_mutexes[rows->table]);
    return error;
}

struct error *load_write_table(struct load *load, enum table table)
{
    struct row_decoder *rows = &load->decoders[table];
    int64_t earlier_count = rows->row_count;
    struct error *error = row_decoder_has_row(rows) ? write_rows(load, rows) : NULL;
    load->store->rows_written[table] += rows->row_count - earlier_count;
    error = error_first(rows->error, error);
    rows->error = NULL;
    return error;
}

static void *run_writer(void *argument)
{
    struct load *load = argument;
    load->write_error = load->write(load);
    if (load->write_error && !load->write_error->is_transient) // else the commit tries again
        load->is_cancelled = true;
    return NULL;
}

void load_start_writer(struct load *load, struct error *(*write)(struct load *load))
{
    load->write = write;
    if (load->connection)
        connection_unshare(load->connection);
    // Without a thread the rows wait in the spool until the commit.
    load->has_thread = pthread_create(&load->thread, NULL, run_writer, load) == 0;
}

void load_join_writer(struct load *load)
{
    if (load->has_thread)
        pthread_join(load->thread, NULL);
    load->has_thread = false;
}

struct error *load_stop_writer(struct load *load)
{
    spool_end(&load->spool);
    load_join_writer(load);
    struct error *error = error_first(load->spool_error, load->write_error);
    load->spool_error = load->write_error = NULL;
    return error;
}

static bool is_written(const struct load *load, enum table table)
{
    return table_has_ids(table) && !(load->kept & TABLE_BIT(table));
}

// Ids may have been reserved for a count that was given earlier, so that count must be met.
static struct error *settle_counts(struct load *load)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        int64_t promised = load->ranges.count[table], added = load->row_counts[table];
        if (!is_written(load, table))
            continue;
        if (promised && promised != added)
            return error_new("%s got %" PRId64 " rows instead of %" PRId64,
                             table_descriptions[table].name, added, promised);
        load->ranges.count[table] = added;
    }
    return NULL;
}

struct error *load_write_rest(struct load *load)
{
    TRY(settle_counts(load));
    TRY(load_reserve_ids(load, false));
    const struct id_ranges *ranges = &load->ranges;
    for (enum table table = TABLE_PROFILES + 1; table < TABLE_COUNT; table++)
        if (is_written(load, table) && ranges->count[table])
            load_add(load, &(struct id_ranges_row){
                               .table_name = table_descriptions[table].name,
                               .first_id = ranges->offset[table] + 1,
                               .last_id = ranges->offset[table] + ranges->count[table],
                           });
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        load_flush_table(load, table);
        TRY(load_write_table(load, table));
    }
    return load_stop_writer(load);
}

void load_rewind(struct load *load)
{
    if (load->connection)
        transaction_abandon(load->connection);
    load->connection = NULL;
    load->reserved = 0; // a server that crashed may give the reserved ids out again
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        row_decoder_rewind(&load->decoders[table]);
        if (table == TABLE_PROFILES || table == TABLE_ID_RANGES) { // the commit adds these rows
            spool_drop(&load->spool, table);
            buffer_deinit(&load->encoders[table].batch);
            load->encoders[table] = (struct row_encoder){0};
            load->row_counts[table] = 0;
        }
    }
}
