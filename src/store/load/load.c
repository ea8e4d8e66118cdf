#include "store/load/load_state.h"

#include "store/labels.h"
#include "store/load/duplicates.h"
#include "store/load/succession.h"
#include "store/stored_profile.h"

enum {
    BATCH_SIZE = 60 << 10
};

struct load *load_new(struct store *store)
{
    struct load *load = xcalloc(1, sizeof *load);
    load->store = store;
    load->protocol = store->backend->has_one_writer ? exclusive_protocol : concurrent_protocol;
    spool_init(&load->spool);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        load->decoders[table] = (struct row_decoder){table, &load->spool, &load->ranges,
                                                     .is_cancelled = &load->is_cancelled};
    return load;
}

struct load *load_begin(struct store *store, const struct load_plan *plan)
{
    struct load *load = load_new(store);
    load->plan = *plan;
    load->protocol(load, STAGE_BEGUN);
    return load;
}

// The old rows stay until the first new one is written, so that the caller can read them.
static struct error *lock_for_rewrite(struct load *load, int64_t profile_id)
{
    TRY(load_begin_transaction(load));
    TRY(profile_read_ranges(load->connection, profile_id, true, &load->ranges));
    connection_share(load->connection);
    load->must_clear = true;
    return NULL;
}

struct error *load_begin_rewrite(struct store *store, int64_t profile_id, table_set tables,
                                 struct load **begun)
{
    struct load *load = load_new(store);
    load->kept = ~tables;
    struct error *error = lock_for_rewrite(load, profile_id);
    if (error)
        load_abort(load);
    *begun = error ? NULL : load;
    return error_wrap(error, "%s", store->name);
}

static struct error *lock_profiles(struct load *load, const id_list *ids, bool *are_there)
{
    TRY(load_begin_transaction(load));
    connection_share(load->connection);
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT count(*) FROM (SELECT id FROM profiles WHERE");
    sql_append_ids(&sql, ids);
    buffer_printf(&sql, " ORDER BY id%s) locked", load->store->backend->row_lock);
    int64_t count;
    TRY(statement_run(load->connection, buffer_text(&sql), NULL, 0, &count));
    *are_there = count == (int64_t)ids->count;
    return NULL;
}

struct error *load_begin_replacing(struct store *store, const id_list *ids, struct load **begun)
{
    struct load *load = load_new(store);
    load->plan.is_new = true;
    bool are_there = false;
    struct error *error = lock_profiles(load, ids, &are_there);
    if (!are_there)
        load_abort(load);
    *begun = are_there ? load : NULL;
    return error_wrap(error, "%s", store->name);
}

struct error *load_delete_replaced(struct load *load, const id_list *ids, const label_list *labels)
{
    load->plan.labels = labels->items;
    load->plan.label_count = labels->count;
    vector_each (id, ids)
        TRY(error_wrap(profile_delete(load->connection, *id), "%s", load->store->name));
    return NULL;
}

struct load *load_begin_diverted(table_set tables, row_taker *take, void *context)
{
    struct load *load = xmalloc(sizeof *load);
    *load = (struct load){.plan.unwanted = ~tables, .take = take, .take_context = context};
    return load;
}

void load_flush_table(struct load *load, enum table table)
{
    struct buffer *batch = &load->encoders[table].batch;
    if (load->is_cancelled)
        batch->size = 0;
    if (batch->size && (load->spool_error = spool_put(&load->spool, table, batch))) {
        load->has_spool_failed = true;
        transaction_cancel(load->store, &load->is_cancelled);
    }
}

static void measure_disorder(struct load *load, int64_t time_ns)
{
    if (UNLIKELY(time_ns < 0)) // SQL_NULL too
        load->disorder_ns = SQL_NULL;
    else if (LIKELY(time_ns >= load->latest_sample_ns))
        load->latest_sample_ns = time_ns;
    else if (load->disorder_ns != SQL_NULL)
        load->disorder_ns = MAX_OF(load->disorder_ns, load->latest_sample_ns - time_ns);
}

bool load_wants(const struct load *load, enum table table)
{
    return !(load->plan.unwanted & TABLE_BIT(table));
}

int64_t load_add_row(struct load *load, enum table table, const void *row)
{
    if (UNLIKELY(!load_wants(load, table)))
        return 0;
    if (UNLIKELY(load->take)) {
        load->take(load->take_context, table, row);
        return ++load->row_counts[table];
    }
    if (table == TABLE_SAMPLES)
        measure_disorder(load, ((const struct samples_row *)row)->time_ns);
    struct row_encoder *encoder = &load->encoders[table];
    row_encode(encoder, table, row);
    // A small load never fills a batch, and so holds no lock until it commits.
    if (UNLIKELY(encoder->batch.size >= BATCH_SIZE)) {
        load_flush_table(load, table);
        buffer_room(&encoder->batch, BATCH_SIZE + BATCH_SIZE / 16);
        load->has_full_batch = true;
        load->protocol(load, STAGE_BATCH_FULL);
    }
    return ++load->row_counts[table];
}

void load_end_samples(struct load *load, int64_t dso_count, int64_t location_count)
{
    load->dso_count = dso_count;
    load->location_count = location_count;
    if (!load->take)
        load->protocol(load, STAGE_SAMPLES_ENDED);
}

void load_end_rows(struct load *load)
{
    if (!load->take)
        load->protocol(load, STAGE_ROWS_ENDED);
}

bool load_has_failed(const struct load *load)
{
    return load->is_cancelled;
}

void load_abort(struct load *load)
{
    if (!load || load->take) {
        free(load);
        return;
    }
    transaction_cancel(load->store, &load->is_cancelled);
    error_free(load_stop_writer(load));
    if (load->connection)
        transaction_abandon(load->connection);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        buffer_deinit(&load->encoders[table].batch);
        row_decoder_deinit(&load->decoders[table]);
    }
    spool_deinit(&load->spool);
    free(load);
}

// The rows that were written early are rolled back, so the labels get their own transaction.
static struct error *yield_to_duplicate(struct load *load, const struct profiles_row *profile,
                                        struct load_result *result)
{
    transaction_abandon(load->connection);
    load->connection = NULL;
    load->store->has_schema = true;
    TRY(load_claim_duplicate(load->store, &load->plan, profile, result));
    if (!result->profile_id)
        return error_new("%s: the stored copy of this recording was deleted just now: import again",
                         load->store->name);
    return NULL;
}

static struct error *write_profile(struct load *load, struct profiles_row profile,
                                   const struct verdict *verdict)
{
    // The fingerprint is unique, and the replaced profiles must stay until their labels are copied.
    vector_each (id, &verdict->replaced)
        TRY(statement_run(load->connection,
                          "UPDATE profiles SET fingerprint = 'replaced ' || id WHERE id = $1",
                          PARAMETERS(integer_value(*id)), NULL));
    profile.fingerprint = verdict->fingerprint;
    profile.disorder_ns = load->disorder_ns;
    load_add(load, &profile);
    TRY(load_write_rest(load));
    int64_t profile_id = id_ranges_profile(&load->ranges);
    TRY(profile_set_labels(load->connection, profile_id, load->plan.labels,
                           load->plan.label_count));
    vector_each (id, &verdict->replaced)
        TRY(load_succeed(load, *id, !verdict->is_other_set));
    return NULL;
}

// A spool file that has no room is no fault of the database.
static struct error *name_database(const struct load *load, struct error *error)
{
    return load->has_spool_failed ? error : error_wrap(error, "%s", load->store->name);
}

static struct error *commit(struct load *load, const struct profiles_row *profile,
                            struct load_result *result)
{
    SCOPED(verdict_deinit) struct verdict verdict = {0};
    struct error *error = load_stop_writer(load);
    if (!error)
        error = load_begin_transaction(load);
    if (!error && profile && load->plan.is_new)
        verdict.fingerprint = xstrdup(profile->fingerprint);
    else if (!error && profile)
        error = verdict_reach(&verdict, load->connection, profile, &load->plan);
    if (error)
        return name_database(load, error);
    if (verdict.duplicate_of)
        return yield_to_duplicate(load, profile, result);

    error = profile ? write_profile(load, *profile, &verdict) : load_write_rest(load);
    struct connection *connection = load->connection;
    load->connection = NULL;
    error = name_database(load, transaction_settle(connection, error));
    *result = (struct load_result){verdict.replaced.count || !profile ? LOAD_REPLACED : LOAD_ADDED,
                                   .profile_id = id_ranges_profile(&load->ranges)};
    if (!error && connection->lost_race)
        error =
            load_copy_from(load->store, &load->plan, connection, result->profile_id, NULL, result);
    connection_return(connection);
    return error;
}

struct error *load_commit(struct load *load, const struct profiles_row *profile,
                          struct load_result *result)
{
    struct load_result outcome = {0};
    struct error *error = commit(load, profile, &outcome);
    for (int retries = 0; load->spool.keeps_batches && error_should_retry(error, &retries);) {
        struct load_result earlier = outcome;
        load_rewind(load);
        error = commit(load, profile, &outcome);
        // The earlier commit did succeed, and only its answer was lost.
        if (outcome.outcome == LOAD_DUPLICATE && outcome.profile_id == earlier.profile_id)
            outcome = earlier;
    }
    if (result)
        *result = outcome;
    load_abort(load);
    return error;
}
