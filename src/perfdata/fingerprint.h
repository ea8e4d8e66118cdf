// Works out a recording's head hash and lineage from its records in file order. What a recorder
// writes only when it finishes comes last, and how the records are compressed does not count.
#pragma once

#include "perfdata/format.h"
#include "perfdata/lineage.h"

#include <xxhash.h>

struct fingerprint {
    XXH3_state_t *head;
    bool is_head_done;

    // The files of a directory grow side by side, so its records have no order that a rescued state
    // shares with the finished one. Its checkpoints only count, and its digest is a plain sum.
    bool is_unordered;
    uint64_t sum;

    struct lineage lineage;
    uint64_t features_hash; // tells a finished file from a copy that `perf inject` has added to
};

void fingerprint_init(struct fingerprint *fingerprint);
void fingerprint_deinit(struct fingerprint *fingerprint);

void fingerprint_add_to_head(struct fingerprint *fingerprint, const void *bytes, size_t size);
void fingerprint_add_head_record(struct fingerprint *fingerprint, const struct raw_record *record);

enum {
    // A longer sample is mostly a stack dump, which would take a second pass over the whole file.
    LONGEST_SAMPLE_HASHED_WHOLE = 2048,
    HASHED_OF_LONGER_SAMPLE = 512,
};

// Adds any record but a round marker or a compressed one.
static inline void fingerprint_add_record(struct fingerprint *fingerprint,
                                          const struct raw_record *record)
{
    if (UNLIKELY(!fingerprint->is_head_done))
        fingerprint_add_head_record(fingerprint, record);
    bool is_long = record->size > LONGEST_SAMPLE_HASHED_WHOLE && record->type == PERF_RECORD_SAMPLE;
    uint64_t hash = XXH3_64bits(record->bytes, is_long ? HASHED_OF_LONGER_SAMPLE : record->size);
    if (fingerprint->is_unordered) {
        fingerprint->sum += hash;
        hash = 0;
    }
    lineage_add(&fingerprint->lineage, hash);
}

void fingerprint_head_hash(const struct fingerprint *fingerprint, uint64_t hash[2]);
struct lineage fingerprint_lineage(const struct fingerprint *fingerprint, bool is_sealed);
