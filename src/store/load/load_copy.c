// Copies a profile from one database into another.
#include "store/load/load_state.h"

#include "base/arena.h"
#include "secrets/secrets.h"
#include "store/load/succession.h"
#include "store/stored_profile.h"

struct copy {
    struct arena text;
    struct profiles_row profile;
    label_list labels;
    VECTOR(struct merged_recordings_row) recordings;
    struct load *load;
    enum table table;
    bool is_derived; // the DERIVED tables are worked out, and not copied
};

static void copy_deinit(struct copy *copy)
{
    load_abort(copy->load);
    vector_deinit(&copy->labels);
    vector_deinit(&copy->recordings);
    arena_deinit(&copy->text);
}

static void keep_profile(void *context, const void *row)
{
    struct copy *copy = context;
    row_copy(&copy->profile, TABLE_PROFILES, row, &copy->text);
    copy->profile.last_replaced_id = SQL_NULL; // it is an id of the other database
}

static void keep_recording(void *context, const void *row)
{
    struct copy *copy = context;
    row_copy(vector_add(&copy->recordings), TABLE_MERGED_RECORDINGS, row, &copy->text);
}

static void keep_label(void *context, const void *row)
{
    struct copy *copy = context;
    const struct labels_row *label = row;
    if (label->key && label->value)
        vector_push(&copy->labels, (struct label){arena_strdup(&copy->text, label->key),
                                                  arena_strdup(&copy->text, label->value)});
}

static void add_row(void *context, const void *row)
{
    struct copy *copy = context;
    load_add_row(copy->load, copy->table, row);
}

static struct error *read_head(struct copy *copy, struct connection *input, int64_t profile_id,
                               struct id_ranges *ranges)
{
    TRY(profile_read_ranges(input, profile_id, false, ranges));
    TRY(profile_read_table(input, ranges, TABLE_PROFILES, "", keep_profile, copy));
    TRY(profile_read_table(input, ranges, TABLE_MERGED_RECORDINGS, "", keep_recording, copy));
    return profile_read_table(input, ranges, TABLE_LABELS, "", keep_label, copy);
}

static struct error *add_tables(struct copy *copy, struct connection *input,
                                const struct id_ranges *ranges, bool late)
{
    for (enum table table = 0; table < TABLE_COUNT && !load_has_failed(copy->load); table++) {
        copy->table = table;
        if (copy->is_derived && table_is(table, TRAIT_DERIVED))
            continue;
        if (table_keyed_by(table) != TABLE_PROFILES && table_is(table, TRAIT_LATE) == late)
            TRY(profile_read_table(input, ranges, table, "", add_row, copy));
    }
    return NULL;
}

struct error *load_copy_from(struct store *store, const struct load_plan *plan,
                             struct connection *input, int64_t profile_id, const char *name,
                             struct load_result *result)
{
    SCOPED(copy_deinit) struct copy copy = {0};
    struct id_ranges ranges;
    TRY(read_head(&copy, input, profile_id, &ranges));
    for (size_t i = 0; i < plan->label_count; i++)
        vector_push(&copy.labels, plan->labels[i]);
    struct load_plan labelled = {.labels = copy.labels.items,
                                 .label_count = copy.labels.count,
                                 .replace = plan->replace,
                                 .recordings = copy.recordings.items,
                                 .recording_count = copy.recordings.count};
    labelled.has_chosen_name =
        name || profile_name_was_chosen(copy.profile.name, copy.profile.input_path);
    copy.profile.name = name ? name : copy.profile.name;
    char *masked = plan->keeps_secrets ? NULL : secrets_mask(copy.profile.command_line);
    if (masked)
        copy.profile.command_line = arena_strdup(&copy.text, masked);
    free(masked);
    copy.profile.imported_at = timestamp_now() * 1000;

    TRY(load_claim_duplicate(store, &labelled, &copy.profile, result));
    if (result->profile_id)
        return NULL;
    copy.load = load_begin(store, &labelled);
    copy.is_derived = store->derive && input->store->format_version < FORMAT_VERSION;
    if (copy.is_derived)
        TRY(store->derive(input->store, profile_id, copy.load));
    TRY(add_tables(&copy, input, &ranges, false));
    load_end_samples(copy.load, ranges.count[TABLE_DSOS], ranges.count[TABLE_LOCATIONS]);
    TRY(add_tables(&copy, input, &ranges, true));
    struct load *load = copy.load;
    copy.load = NULL;
    return load_commit(load, &copy.profile, result);
}

struct error *load_prepare_copying(struct store *store)
{
    if (!store->has_schema)
        return NULL;
    struct connection *connection;
    TRY(error_wrap(transaction_begin(store, NULL, &connection), "%s", store->name));
    transaction_abandon(connection);
    return NULL;
}

struct error *load_copy_profile(struct store *store, const struct load_plan *plan,
                                struct store *input, int64_t profile_id, const char *name,
                                struct load_result *result)
{
    struct connection *connection;
    TRY(connection_take(input, &connection));
    struct error *error = load_copy_from(store, plan, connection, profile_id, name, result);
    connection_return(connection);
    return error;
}
