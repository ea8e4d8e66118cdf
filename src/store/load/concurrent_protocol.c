// Loads into a database that has many writers (PostgreSQL). Each reserves exact ranges of ids, so
// a table is written only once it is complete. The samples go in while symbols are being resolved,
// and the other rows while earlier inputs of a batch are being stored.
// All rows are kept until the commit, so that they can be sent again if the connection is lost.
#include "store/load/load_state.h"

// Waiting comes first, so that a later load never holds a connection that an earlier one needs.
static struct error *take_ids(struct load *load)
{
    if (load->plan.id_order)
        load->plan.id_order->await(load->plan.id_order->context);
    TRY(load_begin_transaction(load));
    return load_reserve_ids(load, false);
}

static struct error *write_early_tables(struct load *load)
{
    TRY(take_ids(load));
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (!table_is(table, TRAIT_LATE))
            TRY(load_write_table(load, table));
    return NULL;
}

static struct error *write_all_tables(struct load *load)
{
    TRY(take_ids(load));
    for (enum table table = 0; table < TABLE_COUNT; table++)
        TRY(load_write_table(load, table));
    return NULL;
}

// Gives the writer the tables that are complete, once it has done its earlier work.
static void hand_over(struct load *load, bool has_all_rows)
{
    load_join_writer(load);
    if (load->write_error)
        return;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (has_all_rows || !table_is(table, TRAIT_LATE)) {
            load_flush_table(load, table);
            if (table_has_ids(table) && !load->ranges.count[table])
                load->ranges.count[table] = load->row_counts[table];
        }
    load->ranges.count[TABLE_PROFILES] = 1;
    if (!has_all_rows) {
        load->ranges.count[TABLE_DSOS] = load->dso_count;
        load->ranges.count[TABLE_LOCATIONS] = load->location_count;
    }
    load_start_writer(load, has_all_rows ? write_all_tables : write_early_tables);
}

void concurrent_protocol(struct load *load, enum load_stage stage)
{
    if (stage == STAGE_BEGUN)
        load->spool.keeps_batches = true;
    // A live load could take a pooler's last connection, and then wait for a load that needs one.
    if (load->kept || (load->plan.is_live && load->store->is_pooled))
        return;
    // Beginning the transaction creates the schema, which takes as long as converting a large file.
    if (stage == STAGE_BATCH_FULL && !load->store->has_schema && !load->plan.is_live &&
        !load->has_thread)
        load_start_writer(load, load_begin_transaction);
    else if (stage == STAGE_SAMPLES_ENDED && load->has_full_batch)
        hand_over(load, false);
    else if (stage == STAGE_ROWS_ENDED)
        hand_over(load, true);
}
