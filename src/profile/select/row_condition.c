#include "profile/select/row_condition.h"

#include <inttypes.h>

const struct timed_table *timed_table_of(enum table table)
{
    static const struct timed_table tables[] = {
        {TABLE_SAMPLES, "time_ns", "sample_details", "sample_id"},
        {TABLE_OFF_CPU_INTERVALS, "start_ns", "off_cpu_details", "interval_id"},
        {TABLE_CALLS, "start_ns", "call_details", "call_id"},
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

static void append_threads(struct buffer *sql, const struct narrowing *narrowing,
                           const struct profile *profile, const struct stored_profile *stored)
{
    size_t count = 0;
    vector_each (thread, &profile->threads)
        if (narrowing_keeps_thread(narrowing, thread))
            buffer_printf(sql, "%s%" PRId64, count++ ? ", " : " AND thread_id IN (",
                          thread->id + stored->ranges.offset[TABLE_THREADS]);
    buffer_append_text(sql, count ? ")" : " AND FALSE");
}

typedef VECTOR(struct filter_range) range_list;

static void range_list_deinit(range_list *ranges)
{
    vector_deinit(ranges);
}

// The two lists of times, of which a row must be in both, on the recording's clock. A list is empty
// if its option was not given.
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

static struct filter_range bounds_of(const range_list *ranges)
{
    struct filter_range bounds = {ranges->count ? UINT64_MAX : 0, ranges->count ? 0 : UINT64_MAX,
                                  false};
    vector_each (range, ranges) {
        bounds.first = MIN_OF(bounds.first, range->first);
        bounds.last = MAX_OF(bounds.last, range->last);
    }
    return bounds;
}

struct filter_range narrowing_time_bounds(const struct narrowing *narrowing,
                                          const struct profile *profile)
{
    SCOPED(range_list_deinit) range_list times = {0};
    SCOPED(range_list_deinit) range_list seconds = {0};
    resolve_times(narrowing, profile, &times, &seconds);
    struct filter_range a = bounds_of(&times), b = bounds_of(&seconds);
    return (struct filter_range){MAX_OF(a.first, b.first), MIN_OF(a.last, b.last), false};
}

static void append_ranges(struct buffer *sql, const char *column, const struct filter_range *ranges,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_printf(sql, "%s %s BETWEEN %" PRIu64 " AND %" PRIu64 "%s", i ? " OR" : " AND (",
                      column, MIN_OF(ranges[i].first, (uint64_t)INT64_MAX),
                      MIN_OF(ranges[i].last, (uint64_t)INT64_MAX), i + 1 == count ? ")" : "");
}

void row_condition_append(struct buffer *sql, const struct narrowing *narrowing,
                          const struct timed_table *table, const struct profile *profile,
                          const struct stored_profile *stored)
{
    const struct filter *cpus = &narrowing->filters.of[FILTER_CPU];
    if (narrowing_needs_threads(narrowing))
        append_threads(sql, narrowing, profile, stored);
    if (table_column(table->table, "cpu"))
        append_ranges(sql, "cpu", cpus->ranges.items, cpus->ranges.count);
    SCOPED(range_list_deinit) range_list times = {0};
    SCOPED(range_list_deinit) range_list seconds = {0};
    resolve_times(narrowing, profile, &times, &seconds);
    append_ranges(sql, table->time, times.items, times.count);
    append_ranges(sql, table->time, seconds.items, seconds.count);
}

void row_condition_append_where(struct buffer *sql, const struct narrowing *narrowing)
{
    // On lines of its own, because it may end in a comment.
    vector_each (condition, &narrowing->conditions)
        buffer_printf(sql, " AND (\n%s\n)", *condition);
}
