// One recording can be stored several times, with different filters, alone or in merged profiles.
// Whoever adds profiles up must count it once.
#pragma once

#include "store/store.h"

#include <stdio.h>

// A lineage starts with the number of records and their digest, whatever the filters were.
struct recording_key {
    char text[41];
};

// The same in SQL, on a row of profiles or merged_recordings.
#define RECORDING_KEY_SQL "substr(lineage, 1, 40)"

static inline struct recording_key recording_key(const char *lineage)
{
    struct recording_key key;
    snprintf(key.text, sizeof key.text, "%s", lineage);
    return key;
}

enum overlap {
    OVERLAP_NONE,
    OVERLAP_SOME, // of its recordings are in profiles that go before it
    OVERLAP_ALL,
};

struct stored_import {
    int64_t id, sample_count;
    const char *recording; // its recording_key
    bool is_filtered, is_merged;
    enum overlap overlap;
};

// Sets each `overlap`. A merged profile goes first, since no recording can be taken out of it; then
// the import that holds most.
MUST_CHECK struct error *repeats_find(struct store *store, struct stored_import *imports,
                                      size_t count);
