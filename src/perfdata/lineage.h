// Tells whether two inputs are one recording, even if one of them is only its beginning.
// A fingerprint, made from a recording's head, finds the candidates; their lineages decide.
#pragma once

#include "base/hash_map.h"

#include <stdbool.h>

enum {
    FINGERPRINT_LENGTH = 32
}; // hex digits

// Checkpoints lie at the record counts that have at most four significant bits: 1 to 16, 18, 20 and
// so on. So at least eight ninths of a truncated copy are compared with the whole.
enum {
    CHECKPOINTS_PER_DOUBLING = 8
};

// A running digest of the records in file order. Zero-initialised is empty.
struct lineage {
    uint64_t record_count;
    uint64_t digest;
    uint16_t checkpoints[64 * CHECKPOINTS_PER_DOUBLING]; // each the digest at that count
    bool is_sealed;  // no record can follow: it is a finished file, not a pipe
    bool is_garbled; // some bytes were wrong, not just missing, so no digest can be trusted
};

// How many checkpoints lie at or below `record_count`.
static inline uint64_t lineage_checkpoint_count(uint64_t record_count)
{
    unsigned spare_bits = 60U - (unsigned)__builtin_clzll(record_count | CHECKPOINTS_PER_DOUBLING);
    return (uint64_t)spare_bits * CHECKPOINTS_PER_DOUBLING + (record_count >> spare_bits);
}

static inline void lineage_add(struct lineage *lineage, uint64_t record_hash)
{
    lineage->digest = hash_pair(lineage->digest, record_hash + 1);
    uint64_t count = ++lineage->record_count;
    if (count >> __builtin_ctzll(count) < 2ULL * CHECKPOINTS_PER_DOUBLING)
        lineage->checkpoints[lineage_checkpoint_count(count) - 1] = (uint16_t)lineage->digest;
}

// Whether `a` and `b`, which have one fingerprint, are the same recording or parts of it.
bool lineage_same_recording(const struct lineage *a, const struct lineage *b);
// Whether `part` is a beginning of `whole`, by enough records to tell it without a fingerprint.
bool lineage_surely_begins(const struct lineage *part, const struct lineage *whole);

char *lineage_to_text(const struct lineage *lineage); // the caller frees it
bool lineage_from_text(struct lineage *lineage, const char *text);
