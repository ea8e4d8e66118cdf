// Tells whether two inputs are one recording, even if one of them is only its beginning.
// A fingerprint, made from a recording's head, finds the candidates; their lineages decide.
#pragma once

#include "base/hash_map.h"

#include <stdbool.h>

enum {
    FINGERPRINT_LENGTH = 32
}; // hex digits

// A running digest of the records in file order. Zero-initialised is empty.
struct lineage {
    uint64_t record_count;
    uint64_t digest;
    uint32_t checkpoints[64]; // item n is the digest after 2^n records
    bool is_sealed;           // the input proved that nothing follows: a finished file, not a pipe
    bool is_garbled; // some bytes were wrong, not just missing, so no digest can be trusted
};

static inline void lineage_add(struct lineage *lineage, uint64_t record_hash)
{
    lineage->digest = hash_pair(lineage->digest, record_hash + 1);
    uint64_t count = ++lineage->record_count;
    if ((count & (count - 1)) == 0)
        lineage->checkpoints[__builtin_ctzll(count)] = (uint32_t)lineage->digest;
}

// Whether `a` and `b`, which have one fingerprint, are the same recording or parts of it.
bool lineage_same_recording(const struct lineage *a, const struct lineage *b);

char *lineage_to_text(const struct lineage *lineage); // the caller frees it
bool lineage_from_text(struct lineage *lineage, const char *text);
