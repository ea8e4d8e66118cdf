// A load in progress. load.c takes the rows, and load_writer.c brings them into the database.
#pragma once

#include "store/backend.h"
#include "store/load/load.h"

struct load {
    struct store *store;
    struct load_plan plan;
    struct spool spool;
    atomic_bool is_cancelled; // by a failure on either thread, or by load_abort

    // The caller's.
    struct row_encoder encoders[TABLE_COUNT];
    int64_t row_counts[TABLE_COUNT];
    bool has_full_batch;
    bool has_thread;
    pthread_t thread;
    struct error *spool_error;

    // The writer thread's while it runs.
    struct connection *connection; // set once the transaction has begun
    struct id_ranges ranges;
    bool is_reserved[TABLE_COUNT];
    bool is_streamed[TABLE_COUNT]; // the tables that the thread writes
    struct row_decoder decoders[TABLE_COUNT];
    struct error *write_error;

    bool is_rewrite;
    bool is_rewritten[TABLE_COUNT];
};

// Spools the table's rows that are not in a full batch yet.
void load_flush_table(struct load *load, enum table table);

// Writes rows as they come. Where ids need counts, those in `ranges` must be set.
void load_start_writer(struct load *load);
// Waits for the thread, and gives the load's failure if it had one.
MUST_CHECK struct error *load_stop_writer(struct load *load);
MUST_CHECK struct error *load_begin_transaction(struct load *load);
// Reserves the remaining ids and writes the remaining rows, those of id_ranges too.
MUST_CHECK struct error *load_write_rest(struct load *load);

// Stores the profile that `source` shows, as load_copy_profile does.
MUST_CHECK struct error *load_copy_from(struct store *store, const struct load_plan *plan,
                                        struct connection *source, int64_t source_profile_id,
                                        const char *name, struct load_result *result);
