// Counts what was lost, skipped or damaged while reading. Zero-initialised is empty.
#pragma once

#include "base/diagnostics.h"

#include <stdbool.h>

struct read_stats {
    uint64_t sample_records, unknown_records, late_records, throttles, aux_bytes;
    uint64_t overflowed_records; // from LOST records: a ring buffer was full
    uint64_t overflowed_samples; // the same losses, from the LOST_SAMPLES that perf adds last
    uint64_t dropped_samples, filtered_samples;
    uint64_t unjoined_callchains, counter_resets, unknown_counters, cut_map_lists;
    bool has_aux_trace;

    uint64_t damage_count;
    uint64_t cut_count; // how many of those places are truncated, not corrupt
    char *first_damage;
    bool is_unfinished; // the recorder was killed, or is still at work
    uint64_t unfinished_size;
};

// Notes damage at `offset` of the input, or of its file `part` (NULL unless it is a directory).
PRINTF_LIKE(4)
void read_stats_add_damage(struct read_stats *stats, const char *part, uint64_t offset,
                           const char *cause, ...);

static inline bool read_stats_is_complete(const struct read_stats *stats)
{
    return !stats->damage_count && !stats->is_unfinished;
}

uint64_t read_stats_lost_count(const struct read_stats *stats);
void read_stats_report(const struct read_stats *stats, struct diagnostics *diagnostics);

// What to do about addresses that no mapping holds, if the diagnostics that read_stats_report has
// made show that mappings may have been lost. Else NULL.
const char *read_stats_remedy_for_lost_mappings(const struct diagnostics *diagnostics);

void read_stats_deinit(struct read_stats *stats);
