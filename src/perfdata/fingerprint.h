// Works out a recording's head hash and lineage from its records in file order. What a recorder
// writes only when it finishes comes last, and how the records are compressed does not count.
#pragma once

#include "base/lineage.h"
#include "perfdata/format.h"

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

// Adds any record but a round marker or a compressed one. Its first words and its last tell it from
// any other.
static inline void fingerprint_add_record(struct fingerprint *fingerprint,
                                          const struct raw_record *record, uint64_t time)
{
    if (UNLIKELY(!fingerprint->is_head_done))
        fingerprint_add_head_record(fingerprint, record);
    uint64_t hash = time + record->type + raw_record_word(record, record->size - sizeof hash) * 3;
    for (size_t offset = 8; offset <= 48; offset += 8)
        hash = (hash << 11 | hash >> 53) + raw_record_word(record, offset);
    if (fingerprint->is_unordered) {
        fingerprint->sum += hash_pair(hash, record->size);
        hash = 0;
    }
    lineage_add(&fingerprint->lineage, hash);
}

void fingerprint_head_hash(const struct fingerprint *fingerprint, uint64_t hash[2]);
struct lineage fingerprint_lineage(const struct fingerprint *fingerprint, bool is_sealed);
