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

static void append_range(struct buffer *sql, const char *column, struct filter_range range,
                         uint64_t origin)
{
    uint64_t most = INT64_MAX - MIN_OF(origin, (uint64_t)INT64_MAX);
    buffer_printf(sql, " OR %s BETWEEN %" PRIu64 " AND %" PRIu64, column,
                  MIN_OF(range.first, most) + origin, MIN_OF(range.last, most) + origin);
}

static void append_filter(struct buffer *sql, const char *column, const struct filter *filter,
                          struct time_span span)
{
    if (!filter->is_set)
        return;
    buffer_append_text(sql, " AND (FALSE");
    vector_each (range, &filter->ranges)
        append_range(sql, column, filter_range_within(*range, span), 0);
    buffer_append_char(sql, ')');
}

void row_condition_append(struct buffer *sql, const struct narrowing *narrowing,
                          const struct timed_table *table, const struct profile *profile,
                          const struct stored_profile *stored)
{
    uint64_t start_ns = zero_if_null(profile->header.start_ns);
    struct time_span span = {start_ns, start_ns + zero_if_null(profile->header.duration_ns)};
    if (narrowing_needs_threads(narrowing))
        append_threads(sql, narrowing, profile, stored);
    if (table_column(table->table, "cpu"))
        append_filter(sql, "cpu", &narrowing->filters.of[FILTER_CPU], span);
    append_filter(sql, table->time, &narrowing->filters.of[FILTER_TIME], span);
    if (!narrowing->seconds.count)
        return;
    buffer_append_text(sql, " AND (FALSE");
    vector_each (range, &narrowing->seconds)
        append_range(sql, table->time, *range, start_ns);
    buffer_append_char(sql, ')');
}

void row_condition_append_where(struct buffer *sql, const struct narrowing *narrowing)
{
    // On lines of its own, because it may end in a comment.
    vector_each (condition, &narrowing->conditions)
        buffer_printf(sql, " AND (\n%s\n)", *condition);
}
