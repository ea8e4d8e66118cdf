// A load in progress. load.c takes the rows, and load_writer.c brings them into the database.
#pragma once

#include "store/backend.h"
#include "store/load/load.h"

enum load_stage {
    STAGE_BEGUN,
    STAGE_BATCH_FULL,
    STAGE_SAMPLES_ENDED,
    STAGE_ROWS_ENDED,
};

// A protocol decides when the writer thread starts and what it writes. The commit writes the rest.
typedef void load_protocol(struct load *load, enum load_stage stage);
load_protocol exclusive_protocol, concurrent_protocol;

struct load {
    struct store *store;
    load_protocol *protocol;
    struct load_plan plan;
    struct spool spool;
    atomic_bool is_cancelled; // by a failure on either thread, or by load_abort

    // These belong to the thread that adds rows.
    struct row_encoder encoders[TABLE_COUNT];
    int64_t row_counts[TABLE_COUNT], dso_count, location_count;
    int64_t latest_sample_ns, disorder_ns; // see profiles.disorder_ns
    bool has_full_batch, has_thread, has_spool_failed;
    pthread_t thread;
    struct error *spool_error;

    // These belong to the writer thread while it runs.
    struct error *(*write)(struct load *load);
    struct connection *connection; // set once the transaction has begun
    struct id_ranges ranges;
    table_set reserved; // the tables that have their ids
    struct row_decoder decoders[TABLE_COUNT];
    struct error *write_error;

    row_taker *take; // set if the load is diverted
    void *take_context;

    table_set kept;  // in a rewrite or an upgrade, the tables whose stored rows stay; else none
    bool must_clear; // the other tables still have their old rows
};

struct load *load_new(struct store *store);
// Spools the table's rows that are not in a full batch yet.
void load_flush_table(struct load *load, enum table table);

void load_start_writer(struct load *load, struct error *(*write)(struct load *load));
// Waits for the thread. Its failure stays with the load.
void load_join_writer(struct load *load);
// Waits for the thread, and gives the load's failure if it had one.
MUST_CHECK struct error *load_stop_writer(struct load *load);
// Begins the transaction unless it has begun, and deletes the rows that a rewrite replaces.
MUST_CHECK struct error *load_begin_transaction(struct load *load);
// Reserves ids for the tables that have a count in `ranges`, or for all if `without_counts`.
MUST_CHECK struct error *load_reserve_ids(struct load *load, bool without_counts);
MUST_CHECK struct error *load_write_table(struct load *load, enum table table);
// Reserves the remaining ids and writes the remaining rows, those of id_ranges too.
MUST_CHECK struct error *load_write_rest(struct load *load);
// Undoes all writing after a lost connection, so that the commit can be tried again.
void load_rewind(struct load *load);

// Within the upgrade's transaction, stores what store_options.derive gives for one profile.
MUST_CHECK struct error *load_derived_rows(struct connection *connection, int64_t profile_id);

// Stores the profile that `input` shows, as load_copy_profile does.
MUST_CHECK struct error *load_copy_from(struct store *store, const struct load_plan *plan,
                                        struct connection *input, int64_t profile_id,
                                        const char *name, struct load_result *result);
