#include "import/merged_import.h"

#include "base/text.h"
#include "profile/event_match.h"
#include "profile/rollups/wait_rollups.h"
#include "secrets/secrets.h"
#include "store/timestamp.h"

#include <inttypes.h>

static void add_cost(struct cost_table *costs, int64_t event_id, int64_t stack_id,
                     int64_t thread_id, int64_t period)
{
    cost_table_add(costs,
                   (struct cost_owner){(uint32_t)event_id, (uint32_t)stack_id, (uint32_t)thread_id},
                   (struct cost){1, (uint64_t)period});
}

static void take_row(void *context, enum table table, const void *row)
{
    struct merge_input *input = context;
    const struct samples_row *sample = row;
    const struct off_cpu_intervals_row *wait = row;
    const struct on_cpu_slices_row *slice = row;
    if (table == TABLE_SAMPLES)
        add_cost(&input->costs, sample->event_id, sample->stack_id, sample->thread_id,
                 sample->period);
    else if (table == TABLE_ON_CPU_SLICES)
        add_cost(&input->slices, 1, slice->stack_id, slice->thread_id, slice->period);
    else if (table != TABLE_OFF_CPU_INTERVALS)
        extra_rows_add(&input->extra, table, row);
    else if (wait_is_counted(wait))
        add_cost(&input->waits, 1, wait->stack_id, wait->thread_id,
                 (int64_t)((uint64_t)wait->end_ns - (uint64_t)wait->start_ns));
}

struct load *merge_input_begin(struct merge_input *input)
{
    return load_begin_diverted(extra_tables() | TABLE_BIT(TABLE_SAMPLES) |
                                   TABLE_BIT(TABLE_OFF_CPU_INTERVALS) |
                                   TABLE_BIT(TABLE_ON_CPU_SLICES),
                               take_row, input);
}

static bool has_other_filters(const struct merge *merge, const struct profile *profile)
{
    const struct profile *merged = &merge->profile;
    return merged->recordings.count && !text_equal(merged->header.filters, profile->header.filters);
}

struct error *merge_input_finish(struct merge_input *input, struct profile *profile,
                                 struct merge *merge, enum load_outcome *outcome)
{
    *outcome = LOAD_DUPLICATE;
    if (merge_count_known(merge, profile))
        return NULL;
    if (has_other_filters(merge, profile))
        return error_new("it cannot be merged with the inputs before it, which have other filters");
    cost_table_group(&input->waits);
    cost_table_group(&input->slices);
    for (uint32_t id = 1; id <= profile->events.count; id++) {
        const struct events_row *event = &profile->events.items[id - 1];
        if (!event_is_derived(event))
            continue;
        const struct cost_table *costs =
            text_equal(event->name, off_cpu_event) ? &input->waits : &input->slices;
        vector_each (entry, &costs->entries)
            cost_table_add(&input->costs,
                           (struct cost_owner){id, entry->key.stack_id, entry->key.thread_id},
                           entry->cost);
    }
    profile_replace_costs(profile, &input->costs);
    merge_add(merge, profile, &input->extra);
    *outcome = LOAD_ADDED;
    return NULL;
}

void merge_input_deinit(struct merge_input *input)
{
    cost_table_deinit(&input->costs);
    cost_table_deinit(&input->waits);
    cost_table_deinit(&input->slices);
    extra_rows_deinit(&input->extra);
}

static struct load_plan plan_for(const struct import_options *options,
                                 const struct profile *profile)
{
    struct load_plan plan = options->plan;
    plan.recordings = profile->recordings.items;
    plan.recording_count = profile->recordings.count;
    plan.has_chosen_name = options->name != NULL;
    return plan;
}

static struct error *choose_shard(const struct import_options *options,
                                  const struct profile *profile, struct import_result *result)
{
    return load_choose_shard(options->stores, options->store_count,
                             profile->recordings.count ? profile->recordings.items->fingerprint
                                                       : profile->header.fingerprint,
                             &result->store_index);
}

struct error *merged_import_copy(const struct import_options *options, struct store *source,
                                 int64_t profile_id, struct import_result *result)
{
    SCOPED(profile_deinit) struct profile profile;
    SCOPED(extra_rows_deinit) struct extra_rows extra;
    TRY(merge_read(&profile, &extra, source, profile_id));
    TRY(choose_shard(options, &profile, result));
    struct load_plan plan = plan_for(options, &profile);
    if (!plan.replace)
        TRY(load_claim_duplicate(options->stores[result->store_index], &plan, &profile.header,
                                 &result->stored));
    size_t known = merge_count_known(options->merge, &profile);
    result->stored.outcome = LOAD_DUPLICATE;
    if (result->stored.profile_id || known >= MAX_OF(profile.recordings.count, 1))
        return NULL;
    if (known || has_other_filters(options->merge, &profile))
        return error_new(
            "profile %" PRId64 " cannot be merged with the inputs before it: %s", profile_id,
            known ? "they share some recordings" : "it was imported with other filters");
    char *masked = plan.keeps_secrets ? NULL : secrets_mask(profile.header.command_line);
    if (masked)
        profile.header.command_line = arena_strdup(&profile.text, masked);
    free(masked);
    merge_add(options->merge, &profile, &extra);
    result->stored.outcome = LOAD_ADDED;
    return NULL;
}

struct error *merged_import_store(const struct import_options *options,
                                  struct import_result *result)
{
    struct merge *merge = options->merge;
    struct profiles_row *header = &merge->profile.header;
    TRY(choose_shard(options, &merge->profile, result));
    struct load_plan plan = plan_for(options, &merge->profile);
    for (size_t i = 0; i < plan.label_count; i++)
        vector_push(&merge->labels, plan.labels[i]);
    plan.labels = merge->labels.items;
    plan.label_count = merge->labels.count;
    struct load *load = load_begin(options->stores[result->store_index], &plan);
    merge_write(merge, load);
    header->name = options->name ? options->name : header->name;
    header->imported_at = timestamp_now() * 1000;
    result->is_complete = header->is_complete;
    return load_commit(load, header, &result->stored);
}
