// Loads into a database that has one writer at a time (SQLite). Under the write lock, ids simply
// follow the highest ones, so rows of every table can be written as soon as they are added.
#include "store/load/load_state.h"

static struct error *stream_all_tables(struct load *load)
{
    TRY(load_begin_transaction(load));
    TRY(load_reserve_ids(load, true));
    struct error *error = NULL;
    spool_set_drained(&load->spool, true);
    for (enum table table;
         !error && (table = spool_wait(&load->spool)) != TABLE_COUNT && !load->is_cancelled;)
        error = load_write_table(load, table);
    spool_set_drained(&load->spool, false);
    return error;
}

void exclusive_protocol(struct load *load, enum load_stage stage)
{
    bool has_work = stage == STAGE_BATCH_FULL || (stage == STAGE_BEGUN && !load->store->has_schema);
    if (has_work && !load->has_thread && !load->plan.is_live)
        load_start_writer(load, stream_all_tables);
}
