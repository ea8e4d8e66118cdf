#include "perfdata/decode/counters.h"

void counters_start(struct counters *counters, const struct sample_decoder *decoder,
                    const struct record *record)
{
    counters->leader = record->event;
    counters->readings = decoder->counts;
    counters->sampling_id = decoder->id;
    counters->member_count = decoder->count_count;
    counters->next_member = counters->given_count = 0;
}

// Reads the next member's value and gives its event, or NULL if that is unknown.
static const struct event *read_member(struct counters *counters, const struct event_table *events,
                                       int32_t cpu, uint64_t *value, uint64_t *key)
{
    uint64_t format = counters->leader->attr.read_format;
    uint64_t index = counters->leader->index + counters->next_member++;
    *value = cursor_u64(&counters->readings);
    if (!(format & PERF_FORMAT_GROUP) && format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        cursor_u64(&counters->readings);
    if (!(format & PERF_FORMAT_GROUP) && format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        cursor_u64(&counters->readings);
    // Without ids, the members follow their leader, and each processor has counters of its own.
    *key = format & PERF_FORMAT_ID
               ? cursor_u64(&counters->readings)
               : hash_pair(counters->sampling_id ? counters->sampling_id : (uint64_t)cpu, index);
    if (format & PERF_FORMAT_LOST)
        cursor_u64(&counters->readings);
    if (format & PERF_FORMAT_ID && events->by_id.count)
        return event_with_id(events, *key);
    return index < events->all.count ? events->all.items[index] : NULL;
}

static uint64_t *last_value(struct counters *counters, uint64_t key, int32_t tid)
{
    // An inherited counter keeps its id in each thread, but counts apart there.
    uint32_t thread = counters->leader->attr.inherit ? (uint32_t)tid : 0;
    uint32_t number = hash_map_number(&counters->numbers, key, thread);
    if (number > counters->values.count)
        vector_push(&counters->values, 0);
    return &counters->values.items[number - 1];
}

bool counters_next(struct counters *counters, const struct event_table *events,
                   struct read_stats *stats, struct record *record)
{
    while (counters->next_member < counters->member_count) {
        uint64_t value, key;
        const struct event *event = read_member(counters, events, record->cpu, &value, &key);
        if (!event) {
            stats->unknown_counters++;
            continue;
        }
        uint64_t *last = last_value(counters, key, record->tid);
        uint64_t before = *last;
        *last = value;
        stats->counter_resets += value < before;
        if (value <= before)
            continue;
        record->event = &event->recorded;
        record->sample.sampler = counters->leader;
        record->sample.period = value - before;
        record->sample.repeats_record = counters->given_count++;
        return true;
    }
    return false;
}

void counters_deinit(struct counters *counters)
{
    hash_map_deinit(&counters->numbers);
    vector_deinit(&counters->values);
}
