// Turns the counter values that a sample carries (`:S`) into one sample for each counter that has
// moved, whose period is the difference. Zero-initialised is ready.
#pragma once

#include "perfdata/decode/sample.h"
#include "perfdata/read_stats.h"

struct counters {
    struct hash_map numbers; // by counter and, for inherited ones, thread
    word_vector values;      // as last read

    const struct recorded_event *leader; // of the sample at hand
    struct cursor readings;
    uint64_t sampling_id, given_count, next_member, member_count;
};

// Starts on the sample that `decoder` has just put in `record`.
void counters_start(struct counters *counters, const struct sample_decoder *decoder,
                    const struct record *record);

// Makes `record` the sample of the next counter. False if there is none.
bool counters_next(struct counters *counters, const struct event_table *events,
                   struct read_stats *stats, struct record *record);

void counters_deinit(struct counters *counters);
