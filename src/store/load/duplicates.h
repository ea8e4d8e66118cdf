// Decides what a new profile is to the stored ones: another recording, the same, or more of it.
#pragma once

#include "store/backend.h"
#include "store/load/load.h"

struct verdict {
    int64_t duplicate_of;     // the stored profile that makes the new one needless, or 0
    VECTOR(int64_t) replaced; // the stored profiles that the new one makes needless
    char *fingerprint;        // the new one's, with a suffix if another recording has it
    // Those profiles are of other sets of recordings, so labels do not pass between them.
    bool is_other_set;
};

// Within a write transaction, until whose end the verdict holds.
MUST_CHECK struct error *verdict_reach(struct verdict *verdict, struct connection *connection,
                                       const struct profiles_row *profile,
                                       const struct load_plan *plan);
void verdict_deinit(struct verdict *verdict);

// What follows is shared by duplicates.c and merged_duplicates.c.

// Finds a fingerprint with any suffix: those start with '-', which sorts just before '.'.
#define WITH_FINGERPRINT " FROM profiles WHERE fingerprint >= $1 AND fingerprint < $1 || '.'"

// How much of a recording a profile has.
struct recording_extent {
    struct lineage lineage;
    bool is_complete;
};

bool extent_parse(struct recording_extent *extent, struct value lineage, bool is_complete);
bool extent_holds_more(const struct recording_extent *a, const struct recording_extent *b);

// Compares the new profile's recordings with those of merged profiles, and if it `is_merged` itself
// with the other profiles too. Fails if storing it would count a recording twice.
MUST_CHECK struct error *verdict_add_merged(struct verdict *verdict, struct connection *connection,
                                            const struct merged_recordings_row *recordings,
                                            size_t count, bool is_merged, bool replace);
