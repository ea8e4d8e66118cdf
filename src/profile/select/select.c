#include "profile/select/select.h"

#include "profile/event_match.h"
#include "profile/select/derived_samples.h"
#include "profile/select/sample_window.h"
#include "profile/select/stack_filter.h"

#include <inttypes.h>

static struct error *append_window(struct buffer *sql, const struct selected_profile *selected,
                                   const char *id)
{
    struct sample_window window;
    TRY(sample_window_find(&window, selected));
    buffer_printf(sql, "%s BETWEEN %" PRId64 " AND %" PRId64, id, window.first_id, window.last_id);
    return NULL;
}

static struct error *read_recorded_costs(struct selected_profile *selected)
{
    const struct narrowing *narrowing = selected->narrowing;
    const struct timed_table *samples = timed_table_of(TABLE_SAMPLES);
    bool uses_view = narrowing->conditions.count;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    TRY(append_window(&sql, selected, uses_view ? samples->view_id : "id"));
    if (uses_view)
        buffer_printf(&sql, " AND profile_id = %" PRId64,
                      id_ranges_profile(&selected->stored.ranges));
    row_condition_append(&sql, selected, samples);
    row_condition_append_where(&sql, narrowing);
    struct error *error =
        profile_read_samples(&selected->profile, &selected->stored,
                             uses_view ? samples->view : "samples", buffer_text(&sql));
    return uses_view ? error_wrap(error, "--where") : error;
}

static void add_derived_cost(void *costs, const void *row)
{
    const struct samples_row *sample = row;
    cost_table_add(costs,
                   (struct cost_owner){(uint32_t)sample->event_id, (uint32_t)sample->stack_id,
                                       (uint32_t)sample->thread_id},
                   (struct cost){1, (uint64_t)sample->period});
}

static struct error *read_sample_costs(struct selected_profile *selected)
{
    struct profile *profile = &selected->profile;
    if (!takes_only_derived_events(selected))
        TRY(read_recorded_costs(selected));
    SCOPED(cost_table_deinit) struct cost_table costs = {0};
    TRY(derived_samples_read(selected, add_derived_cost, &costs));
    if (!costs.first_by_id.count)
        return NULL;
    vector_each (entry, &profile->thread_stack_costs.entries)
        cost_table_add(&costs, entry->key, entry->cost);
    profile_replace_costs(profile, &costs);
    return NULL;
}

// The sums that `perf record --off-cpu` appends have neither a time nor a processor.
static void find_lack_of_off_cpu_samples(struct selected_profile *selected)
{
    const struct narrowing *narrowing = selected->narrowing;
    if (!narrowing->filters.of[FILTER_TIME].is_set && !narrowing->seconds.count &&
        !narrowing->filters.of[FILTER_CPU].is_set)
        return;
    for (size_t i = 0; i < selected->profile.events.count; i++)
        if (selected->is_event_taken[i] && event_sums_waits(&selected->profile.events.items[i]))
            selected->lack = "a time and a cpu where perf has summed up waits: record with "
                             "--switch-events in place of --off-cpu";
}

// No sample was kept. Finds out whether that is because the samples lack a time or a cpu.
static struct error *find_lack(struct selected_profile *selected)
{
    const struct narrowing *narrowing = selected->narrowing;
    if (!selected->stored.ranges.count[TABLE_SAMPLES])
        return NULL;
    bool asks_time = narrowing->filters.of[FILTER_TIME].is_set || narrowing->seconds.count;
    if (asks_time && selected->profile.header.start_ns == SQL_NULL)
        selected->lack = "a time: record with -T";
    if (!narrowing->filters.of[FILTER_CPU].is_set)
        return NULL;
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT 1 FROM samples WHERE cpu IS NOT NULL AND ");
    TRY(append_window(&sql, selected, "id"));
    buffer_append_text(&sql, " LIMIT 1");
    struct query *query;
    TRY(query_start(selected->stored.store, buffer_text(&sql), NULL, 0, &query));
    if (!query_next(query))
        selected->lack = "a cpu: record with --sample-cpu";
    return query_finish(query);
}

// Whether the narrowing asks for something that a merged profile no longer has. A merged thread
// keeps its pid or tid only if all the threads in it had the same.
static bool merging_lost_answer(const struct selected_profile *selected)
{
    const struct narrowing *narrowing = selected->narrowing;
    const struct filter *filters = narrowing->filters.of;
    vector_each (thread, &selected->profile.threads)
        if ((filters[FILTER_PID].is_set && thread->pid == SQL_NULL) ||
            (filters[FILTER_TID].is_set && thread->tid == SQL_NULL))
            return true;
    return filters[FILTER_CPU].is_set || filters[FILTER_TIME].is_set || narrowing->seconds.count ||
           narrowing->conditions.count;
}

static void read_merged_cost(void *context, const void *any_row)
{
    struct selected_profile *selected = context;
    struct profile *profile = &selected->profile;
    const struct thread_stack_rollups_row *row = any_row;
    if (narrowing_needs_threads(selected->narrowing) &&
        !(row->thread_id &&
          narrowing_keeps_thread(selected->narrowing, &profile->threads.items[row->thread_id - 1])))
        return;
    cost_table_add(&profile->thread_stack_costs,
                   (struct cost_owner){(uint32_t)row->event_id, (uint32_t)row->stack_id,
                                       (uint32_t)row->thread_id},
                   (struct cost){(uint64_t)row->samples, (uint64_t)row->period});
}

static void read_stack_of_one_thread(void *selected, const void *any_row)
{
    const struct stack_rollups_row *row = any_row;
    if (row->thread_id)
        read_merged_cost(selected, &(struct thread_stack_rollups_row){.event_id = row->event_id,
                                                                      .thread_id = row->thread_id,
                                                                      .stack_id = row->stack_id,
                                                                      .samples = row->samples,
                                                                      .period = row->period});
}

static struct error *read_merged_costs(struct selected_profile *selected)
{
    if (merging_lost_answer(selected)) {
        selected->lack = "what was given up in merging: a time, a cpu, thread ids and details";
        return NULL;
    }
    const struct stored_profile *stored = &selected->stored;
    TRY(stored_profile_read(stored, TABLE_STACK_ROLLUPS, read_stack_of_one_thread, selected));
    TRY(stored_profile_read(stored, TABLE_THREAD_STACK_ROLLUPS, read_merged_cost, selected));
    cost_table_group(&selected->profile.thread_stack_costs);
    return NULL;
}

static void keep_costs(struct selected_profile *selected, const struct cost_table *costs)
{
    struct cost_table kept = {0};
    vector_each (entry, &costs->entries) {
        struct cost_owner key = entry->key;
        key.stack_id = selected->stack_ids[key.stack_id];
        if (key.stack_id != STACK_DROPPED && selected->is_event_taken[key.event_id - 1])
            cost_table_add(&kept, key, entry->cost);
    }
    profile_replace_costs(&selected->profile, &kept);
}

struct error *profile_select(struct selected_profile *selected, struct store *store,
                             int64_t profile_id, const struct narrowing *narrowing,
                             const bool *is_event_taken, enum profile_parts parts)
{
    *selected = (struct selected_profile){.narrowing = narrowing, .is_event_taken = is_event_taken};
    struct profile *profile = &selected->profile;
    bool reads_samples = narrowing_needs_samples(narrowing) || parts & PART_THREAD_COSTS;
    if (narrowing_needs_threads(narrowing) || parts & PART_THREAD_COSTS)
        parts |= PART_THREADS;
    TRY(stored_profile_find(&selected->stored, store, profile_id));
    TRY(profile_read(profile, &selected->stored, parts | (reads_samples ? PART_NO_COSTS : 0)));
    events_describe(profile->events.items, profile->events.count, &profile->text);
    if (!is_event_taken)
        selected->is_event_taken = memset(arena_allocate(&profile->text, profile->events.count + 1),
                                          true, profile->events.count);
    if (reads_samples)
        TRY(profile_is_merged(profile) ? read_merged_costs(selected) : read_sample_costs(selected));
    find_lack_of_off_cpu_samples(selected);
    if (reads_samples && !profile->thread_costs.entries.count)
        TRY(find_lack(selected));
    selected->stack_ids = stack_filter_apply(profile, narrowing);
    keep_costs(selected, reads_samples ? &profile->thread_stack_costs : &profile->stack_costs);
    return NULL;
}

void selected_profile_deinit(struct selected_profile *selected)
{
    profile_deinit(&selected->profile);
    free(selected->stack_ids);
}
