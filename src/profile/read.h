// Reads a stored profile into memory. Users can edit their databases, so one whose rows no longer
// fit together is refused.
#pragma once

#include "profile/profile.h"
#include "store/profile_rows.h"

// What can be read besides the header, events, call tree, code and stack costs.
enum profile_parts {
    PART_THREADS = 1, // with their processes
    PART_THREAD_COSTS = 2,
    PART_DIAGNOSTICS = 4,
    PART_NO_COSTS = 8, // for a caller that reads the samples instead
    PART_RECORDINGS = 16,
    PART_WAIT_STACKS = 32,
};

// Deinitialise the profile even after an error.
MUST_CHECK struct error *profile_read(struct profile *profile, const struct stored_profile *stored,
                                      enum profile_parts parts);

// Replaces the profile's costs by those of its samples, told apart by thread too. `condition` is
// SQL on `relation`, which is the table samples or a view of it.
MUST_CHECK struct error *profile_read_samples(struct profile *profile,
                                              const struct stored_profile *stored,
                                              const char *relation, const char *condition);
