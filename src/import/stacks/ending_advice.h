// Tells the user why stacks were cut, and how to get whole ones. One ending can have several
// causes, and a remedy is given only for those that were seen.
#pragma once

#include "import/stacks/locations.h"

enum cut_cause {
    // Of ENDING_DUMP_TOO_SMALL.
    CAUSE_SMALL_DUMP,
    CAUSE_LARGEST_DUMP,
    // Of ENDING_NOT_COPIED.
    CAUSE_OTHER_MEMORY,
    CAUSE_RED_ZONE,
    // Of ENDING_DEPTH_LIMIT.
    CAUSE_MAX_STACK_OPTION,
    CAUSE_EVENT_DEPTH,
    CAUSE_SYSCTL_DEPTH,
    CAUSE_LBR_DEPTH,
    // Of ENDING_NO_CFI.
    CAUSE_MISSING_BINARY,
    CAUSE_BINARY_WITHOUT_CFI,
    CAUSE_JIT_CODE,
    CAUSE_ARCHITECTURE,
    CAUSE_COUNT,
};

// How many stacks each cause has cut. Zero-initialised is empty.
struct cut_causes {
    uint64_t counts[CAUSE_COUNT];
};

// Why the code at a location, which must lie in a dso, has no CFI.
enum cut_cause cause_of_missing_cfi(struct locations *locations, uint32_t location_id);

// The remedies for the common causes of `ending`, kept in `arena`. NULL if none was seen.
const char *cut_causes_remedy(const struct cut_causes *causes, enum stack_ending ending,
                              struct arena *arena);

// Sets the profile's remedy for each ending, and adds to its diagnostics. These must hold the
// recording's losses already.
void ending_advice_give(struct profile *profile, const struct cut_causes *causes);
