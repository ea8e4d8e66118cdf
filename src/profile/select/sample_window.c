// Samples are stored nearly in order of time: none is earlier than one before it by more than
// profiles.disorder_ns. So a binary search by id works, if it allows for that much.
#include "profile/select/sample_window.h"

#include "profile/select/row_condition.h"

// Below this a search saves less than its queries cost.
enum {
    SMALLEST_STRETCH = 2048
};

static struct error *read_time(struct store *store, int64_t id, uint64_t *time_ns)
{
    struct query *query;
    TRY(query_start(store, "SELECT time_ns FROM samples WHERE id = $1",
                    &(struct value){VALUE_INTEGER, .integer = id}, 1, &query));
    const struct value *row = query_next(query);
    *time_ns = row && row->type == VALUE_INTEGER ? (uint64_t)row->integer : 0;
    return query_finish(query);
}

// Shrinks the stretch around `time_ns`. Its first id moves only to a sample before that time, and
// its last id only to a sample that is not.
static struct error *close_in(struct store *store, struct sample_window *stretch, uint64_t time_ns)
{
    while (stretch->last_id - stretch->first_id > SMALLEST_STRETCH) {
        int64_t middle = stretch->first_id + (stretch->last_id - stretch->first_id) / 2;
        uint64_t found_ns;
        TRY(read_time(store, middle, &found_ns));
        if (!found_ns)
            break;
        *(found_ns < time_ns ? &stretch->first_id : &stretch->last_id) = middle;
    }
    return NULL;
}

struct error *sample_window_find(struct sample_window *window,
                                 const struct selected_profile *selected)
{
    const struct id_ranges *ranges = &selected->stored.ranges;
    *window = (struct sample_window){ranges->offset[TABLE_SAMPLES] + 1,
                                     ranges->offset[TABLE_SAMPLES] + ranges->count[TABLE_SAMPLES]};
    int64_t disorder_ns = selected->profile.header.disorder_ns;
    if (disorder_ns == SQL_NULL || disorder_ns < 0)
        return NULL;
    SCOPED(range_list_deinit)
    range_list times = narrowing_times(selected->narrowing, &selected->profile);
    uint64_t first_ns = times.count ? times.items[0].first : 0;
    uint64_t last_ns = times.count ? times.items[times.count - 1].last : 0;
    struct sample_window start = *window, end = *window;
    if (first_ns > (uint64_t)disorder_ns)
        TRY(close_in(selected->stored.store, &start, first_ns - (uint64_t)disorder_ns));
    if (last_ns < INT64_MAX)
        TRY(close_in(selected->stored.store, &end, last_ns + (uint64_t)disorder_ns + 1));
    *window = (struct sample_window){start.first_id, end.last_id};
    return NULL;
}
