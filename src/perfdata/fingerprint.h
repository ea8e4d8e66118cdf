// Hashes a recording's records in file order, to detect duplicates. The head hash covers all up to
// the first sample. The feature sections are hashed last, and compression changes no hash.
#pragma once

#include "base/bulk_hash.h"
#include "perfdata/format.h"
#include "perfdata/lineage.h"

struct fingerprint {
    XXH3_state_t *head;
    bool is_head_done;

    // The files of `perf record --threads` grow side by side, so an early copy is no prefix of the
    // finished recording. Its digest is therefore a sum of hashes, which ignores their order.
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

// Takes any record except FINISHED_ROUND and COMPRESSED.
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
