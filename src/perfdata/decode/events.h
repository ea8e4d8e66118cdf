// The events of a recording, and how to find a record's event and time. A record's trailer is the
// `struct sample_id` that sample_id_all appends to all but samples.
#pragma once

#include "base/error.h"
#include "base/hash_map.h"
#include "base/vector.h"
#include "perfdata/format.h"
#include "perfdata/record.h"

struct event {
    struct recorded_event recorded;
    const char *given_name; // by the recording
    // Byte offsets from a sample's start, and back from a trailer's end. 0 for an absent field.
    uint8_t sample_id_at, sample_time_at, trailer_id_at, trailer_time_at;
    uint8_t trailer_size;

    uint64_t implied_period;  // of a sample without PERF_SAMPLE_PERIOD
    bool has_branch_counters; // they follow the entries of its branch stacks
    bool is_one_branch;       // a sample is a branch from its ip to its addr
};

// Zero-initialised is empty.
struct event_table {
    VECTOR(struct event *) all;
    struct hash_map by_id; // to the index plus one
    uint64_t highest_id;
    bool layouts_differ;     // so that even a record's time needs its event
    bool is_timed;           // records of every kind can be put in order of time
    bool has_paired_records; // tracepoints or switches, for which it matters when records were lost
    bool is_from_simpleperf;
};

// `attr` holds one perf_event_attr of any size, and `ids` the ids of its counters.
MUST_CHECK struct error *event_table_add(struct event_table *table, struct cursor attr,
                                         struct cursor ids);
MUST_CHECK struct error *event_table_add_id(struct event_table *table, uint64_t id, uint32_t index);
void event_table_deinit(struct event_table *table);

// NULL if no event has that id.
static inline struct event *event_with_id(const struct event_table *table, uint64_t id)
{
    uint32_t number = hash_map_get(&table->by_id, id, 0);
    return number ? table->all.items[number - 1] : NULL;
}

// Where the trailer of a record other than a sample ends.
size_t trailer_end(const struct event_table *table, const struct raw_record *record);

// NULL for a sample with an unknown id. The table must not be empty.
static inline const struct event *event_of_record(const struct event_table *table,
                                                  const struct raw_record *record)
{
    const struct event *first = table->all.items[0];
    if (table->all.count == 1)
        return first;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    uint64_t id =
        raw_record_word(record, is_sample ? first->sample_id_at
                                          : trailer_end(table, record) - first->trailer_id_at);
    const struct event *event = event_with_id(table, id);
    return event || (is_sample && id) ? event : first;
}

// The time to sort a record by, or 0 if it has none. The table must not be empty.
static inline uint64_t time_of_record(const struct event_table *table,
                                      const struct raw_record *record)
{
    const struct event *event =
        table->layouts_differ ? event_of_record(table, record) : table->all.items[0];
    if (UNLIKELY(!event || !table->is_timed))
        return 0;
    uint64_t time =
        raw_record_word(record, record->type == PERF_RECORD_SAMPLE
                                    ? event->sample_time_at
                                    : trailer_end(table, record) - event->trailer_time_at);
    return time == UINT64_MAX ? 0 : time;
}
