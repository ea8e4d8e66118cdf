#include "profile/profile.h"

#include "profile/event_match.h"

const char *unnamed_code_name(const char *dso_name, struct buffer *scratch)
{
    if (dso_name && dso_name[0] == '[')
        return dso_name;
    scratch->size = 0;
    buffer_printf(scratch, "[%s]", dso_name ? dso_name : "unknown");
    return buffer_text(scratch);
}

const char *profile_frame_name(const struct profile *profile, uint32_t location_id,
                               const struct frame *frame, struct buffer *scratch)
{
    if (frame->function_id)
        return frames_describe(&profile->frames, frame).name;
    const struct dsos_row *dso = profile_location_dso(profile, location_id);
    return unnamed_code_name(dso ? dso->name : NULL, scratch);
}

bool profile_cost_is_sampled(const struct profile *profile, const struct cost_entry *entry)
{
    return !event_is_derived(&profile->events.items[entry->key.event_id - 1]);
}

int64_t weighted_period_of(double period_squares, uint64_t total_period)
{
    double mean = period_squares / (double)MAX_OF(total_period, 1);
    return (int64_t)MIN_OF(MAX_OF(mean + 0.5, 0), 0x1p62);
}

void profile_total_costs(struct profile *profile)
{
    cost_table_group(&profile->stack_costs);
    cost_table_group(&profile->thread_costs);
    profile->header.sample_count = 0;
    vector_each (event, &profile->events)
        event->sample_count = event->total_period = 0;
    vector_each (entry, &profile->thread_costs.entries) {
        struct events_row *event = &profile->events.items[entry->key.event_id - 1];
        event->sample_count += (int64_t)entry->cost.samples;
        event->total_period = (int64_t)((uint64_t)event->total_period + entry->cost.period);
        if (profile_cost_is_sampled(profile, entry))
            profile->header.sample_count += (int64_t)entry->cost.samples;
    }
}

static void deinit_costs(struct profile *profile)
{
    cost_table_deinit(&profile->stack_costs);
    cost_table_deinit(&profile->thread_costs);
    cost_table_deinit(&profile->thread_stack_costs);
}

void profile_replace_costs(struct profile *profile, struct cost_table *costs)
{
    struct cost_table taken = *costs;
    *costs = (struct cost_table){0};
    deinit_costs(profile);
    cost_table_group(&taken);
    vector_each (entry, &taken.entries) {
        struct cost_owner key = entry->key;
        cost_table_add(&profile->stack_costs, (struct cost_owner){key.event_id, key.stack_id, 0},
                       entry->cost);
        cost_table_add(&profile->thread_costs, (struct cost_owner){key.event_id, 0, key.thread_id},
                       entry->cost);
    }
    profile->thread_stack_costs = taken;
    profile_total_costs(profile);
}

void profile_count_endings(const struct profile *profile, uint64_t samples[ENDING_COUNT])
{
    memset(samples, 0, ENDING_COUNT * sizeof *samples);
    vector_each (entry, &profile->stack_costs.entries)
        if (entry->key.stack_id && profile_cost_is_sampled(profile, entry))
            samples[profile->tree.endings.items[entry->key.stack_id - 1]] += entry->cost.samples;
}

void profile_deinit(struct profile *profile)
{
    vector_deinit(&profile->recordings);
    vector_deinit(&profile->events);
    vector_deinit(&profile->processes);
    vector_deinit(&profile->threads);
    vector_deinit(&profile->dsos);
    vector_deinit(&profile->locations);
    vector_deinit(&profile->addresses);
    frames_deinit(&profile->frames);
    call_tree_deinit(&profile->tree);
    deinit_costs(profile);
    vector_deinit(&profile->wait_stack_ids);
    diagnostics_deinit(&profile->diagnostics);
    arena_deinit(&profile->text);
}
