// Reads the part of a stored profile that a report keeps, as a profile of its own. Every command
// that takes the selection options narrows through this.
#pragma once

#include "profile/read.h"
#include "profile/select/narrowing.h"

struct selected_profile {
    struct profile profile; // with the costs of the kept samples only
    struct stored_profile stored;
    const struct narrowing *narrowing;
    const bool *is_event_taken; // by local id, less one
    uint32_t *stack_ids;        // for each stored stack, its id now or STACK_DROPPED
    // What the narrowing asks of samples and the profile lacks, such as "a cpu"; NULL if nothing.
    const char *lack;
    bool copies_derived_samples; // set it to have detail_rows_copy add them to the table samples
};

// With PART_THREAD_COSTS the stack costs are told apart by thread too. `narrowing` and
// `is_event_taken` must outlive the result, which must be deinitialised in any case. Without
// `is_event_taken` it takes all events.
MUST_CHECK struct error *profile_select(struct selected_profile *selected, struct store *store,
                                        int64_t profile_id, const struct narrowing *narrowing,
                                        const bool *is_event_taken, enum profile_parts parts);

void selected_profile_deinit(struct selected_profile *selected);
