// Loads into a database that has many writers (PostgreSQL). Each reserves exact ranges of ids, so
// a table is written only once it is complete. The samples go in while symbols are being resolved.
// All rows are kept until the commit, so that they can be sent again if the connection is lost.
#include "store/load/load_state.h"

static struct error *write_early_tables(struct load *load)
{
    TRY(load_begin_transaction(load));
    TRY(load_reserve_ids(load, false));
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (!table_is(table, TRAIT_LATE))
            TRY(load_write_table(load, table));
    return NULL;
}

void concurrent_protocol(struct load *load, enum load_stage stage)
{
    if (stage == STAGE_BEGUN)
        load->spool.keeps_batches = true;
    if (stage != STAGE_SAMPLES_ENDED || !load->has_full_batch || load->kept)
        return;
    // It could take the pooler's last connection, and then wait for a load that needs one.
    if (load->plan.is_live && load->store->is_pooled)
        return;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (!table_is(table, TRAIT_LATE)) {
            load_flush_table(load, table);
            load->ranges.count[table] = table_has_ids(table) ? load->row_counts[table] : 0;
        }
    load->ranges.count[TABLE_PROFILES] = 1;
    load->ranges.count[TABLE_DSOS] = load->dso_count;
    load->ranges.count[TABLE_LOCATIONS] = load->location_count;
    load_start_writer(load, write_early_tables);
}
