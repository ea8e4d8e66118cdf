// Decides what a new profile is to the stored ones: another recording, the same, or more of it.
#pragma once

#include "store/backend.h"
#include "store/load/load.h"

struct verdict {
    int64_t duplicate_of;     // the stored profile that makes the new one needless, or 0
    VECTOR(int64_t) replaced; // the stored profiles that the new one makes needless
    char *fingerprint;        // the new one's, with a suffix if another recording has it
};

// Within a write transaction, until whose end the verdict holds.
MUST_CHECK struct error *verdict_reach(struct verdict *verdict, struct connection *connection,
                                       const struct profiles_row *profile, bool replace);
void verdict_deinit(struct verdict *verdict);
