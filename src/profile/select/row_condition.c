#include "profile/select/row_condition.h"

#include "profile/event_match.h"

#include <inttypes.h>

const struct timed_table *timed_table_of(enum table table)
{
    static const struct timed_table tables[] = {
        {TABLE_SAMPLES, "time_ns", "sample_details", "sample_id", NULL},
        {TABLE_OFF_CPU_INTERVALS, "start_ns", "off_cpu_details", "interval_id",
         "coalesce(end_ns, start_ns)"},
        {TABLE_CALLS, "start_ns", "call_details", "call_id", NULL},
        {TABLE_ON_CPU_SLICES, "time_ns", "on_cpu_details", "slice_id", NULL},
        {TABLE_WAKEUPS, "time_ns", "wakeup_details", "wakeup_id", NULL},
        {TABLE_SYSCALLS, "coalesce(start_ns, end_ns)", "syscall_details", "syscall_id", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i].table == table)
            return &tables[i];
    return NULL;
}

static bool has_id(const struct filter *filter, int64_t id)
{
    return !filter->is_set ||
           (id != SQL_NULL && filter_has_number(filter, (struct time_span){0}, (uint64_t)id));
}

bool narrowing_keeps_thread(const struct narrowing *narrowing, const struct threads_row *thread)
{
    const struct filter *filters = narrowing->filters.of;
    return (!filters[FILTER_COMMS].is_set ||
            interner_find(&filters[FILTER_COMMS].items, thread->comm)) &&
           has_id(&filters[FILTER_PID], thread->pid) && has_id(&filters[FILTER_TID], thread->tid);
}

static void append_threads(struct buffer *sql, const struct selected_profile *selected)
{
    size_t count = 0;
    vector_each (thread, &selected->profile.threads)
        if (narrowing_keeps_thread(selected->narrowing, thread))
            buffer_printf(sql, "%s%" PRId64, count++ ? ", " : " AND thread_id IN (",
                          thread->id + selected->stored.ranges.offset[TABLE_THREADS]);
    buffer_append_text(sql, count ? ")" : " AND FALSE");
}

// Puts the ranges of --time and of --seconds on the recording's clock. A row must be in both lists,
// but a list is empty if its option was not given.
static void resolve_times(const struct narrowing *narrowing, const struct profile *profile,
                          range_list *times, range_list *seconds)
{
    uint64_t start_ns = MIN_OF(zero_if_null(profile->header.start_ns), (uint64_t)INT64_MAX);
    struct time_span span = {start_ns, start_ns + zero_if_null(profile->header.duration_ns)};
    vector_each (range, &narrowing->filters.of[FILTER_TIME].ranges)
        vector_push(times, filter_range_within(*range, span));
    vector_each (range, &narrowing->seconds)
        vector_push(seconds, (struct filter_range){
                                 start_ns + MIN_OF(range->first, (uint64_t)INT64_MAX),
                                 start_ns + MIN_OF(range->last, (uint64_t)INT64_MAX), false});
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct filter_range *)a)->first,
                   ((const struct filter_range *)b)->first);
}

// Sorts the ranges, and joins those that meet. An empty list becomes all of time.
static void join_ranges(range_list *ranges)
{
    if (!ranges->count)
        vector_push(ranges, (struct filter_range){0, UINT64_MAX, false});
    vector_sort(ranges, compare_ranges);
    struct filter_range *last = ranges->items;
    vector_each (range, ranges)
        if (range->first <= last->last || range->first - 1 == last->last)
            last->last = MAX_OF(last->last, range->last);
        else
            *++last = *range;
    ranges->count = (size_t)(last - ranges->items) + 1;
}

range_list narrowing_times(const struct narrowing *narrowing, const struct profile *profile)
{
    SCOPED(range_list_deinit) range_list times = {0};
    SCOPED(range_list_deinit) range_list seconds = {0};
    resolve_times(narrowing, profile, &times, &seconds);
    join_ranges(&times);
    join_ranges(&seconds);
    range_list both = {0};
    vector_each (a, &times)
        vector_each (b, &seconds) {
            struct filter_range common = {MAX_OF(a->first, b->first), MIN_OF(a->last, b->last),
                                          false};
            if (common.first <= common.last)
                vector_push(&both, common);
        }
    return both;
}

// For rows that last from `start` to `end`, which may be the same column.
static void append_ranges(struct buffer *sql, const char *start, const char *end,
                          const struct filter_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_printf(sql, "%s %s >= %" PRIu64 " AND %s <= %" PRIu64 "%s", i ? " OR" : " AND (",
                      end, MIN_OF(ranges[i].first, (uint64_t)INT64_MAX), start,
                      MIN_OF(ranges[i].last, (uint64_t)INT64_MAX), i + 1 == count ? ")" : "");
}

void row_condition_append(struct buffer *sql, const struct selected_profile *selected,
                          const struct timed_table *table)
{
    const struct narrowing *narrowing = selected->narrowing;
    const struct filter *cpus = &narrowing->filters.of[FILTER_CPU];
    if (narrowing_needs_threads(narrowing))
        append_threads(sql, selected);
    if (table_column(table->table, "cpu"))
        append_ranges(sql, "cpu", "cpu", cpus->ranges.items, cpus->ranges.count);
    SCOPED(range_list_deinit) range_list times = {0};
    SCOPED(range_list_deinit) range_list seconds = {0};
    resolve_times(narrowing, &selected->profile, &times, &seconds);
    const char *end = table->end ? table->end : table->time;
    append_ranges(sql, table->time, end, times.items, times.count);
    append_ranges(sql, table->time, end, seconds.items, seconds.count);
}

void row_condition_append_where(struct buffer *sql, const struct narrowing *narrowing)
{
    // Each condition gets lines of its own, because it may end in a comment.
    vector_each (condition, &narrowing->conditions)
        buffer_printf(sql, " AND (\n%s\n)", *condition);
}

bool takes_only_derived_events(const struct selected_profile *selected)
{
    bool takes_any = false;
    for (size_t i = 0; i < selected->profile.events.count; i++) {
        if (selected->is_event_taken[i] && !event_is_derived(&selected->profile.events.items[i]))
            return false;
        takes_any |= selected->is_event_taken[i];
    }
    return takes_any;
}

struct error *selected_rows_read(const struct selected_profile *selected, enum table table,
                                 row_visitor *visit, void *context)
{
    if (table == TABLE_SAMPLES && takes_only_derived_events(selected))
        return NULL;
    const struct timed_table *timed = timed_table_of(table);
    SCOPED(buffer_deinit) struct buffer sql = {0};
    if (timed)
        row_condition_append(&sql, selected, timed);
    if (timed && selected->narrowing->conditions.count) {
        buffer_printf(&sql, " AND id IN (SELECT %s FROM %s WHERE profile_id = %" PRId64,
                      timed->view_id, timed->view, id_ranges_profile(&selected->stored.ranges));
        row_condition_append_where(&sql, selected->narrowing);
        buffer_append_char(&sql, ')');
    }
    return stored_profile_read_where(&selected->stored, table, buffer_text(&sql), visit, context);
}
