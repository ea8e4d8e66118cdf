// Merges profiles into one that keeps the cost of each event, thread name and stack, and gives up
// single samples. A merged profile can be merged again. Memory follows the distinct stacks of the
// result, and not the number of profiles.
#pragma once

#include "profile/merge/extra_rows.h"
#include "profile/profile.h"
#include "store/load/load.h"

// Zero-initialised is empty.
struct merge {
    struct profile profile; // its rows are found again through what follows
    struct interner recording_keys, dso_keys, location_keys, process_keys, thread_keys, boot_hosts;
    struct hash_map boots, dso_ids, node_ids;
    struct cost_table costs;
    VECTOR(double) period_squares; // summed, by event id less one
    struct summed_rows summed;
    label_list labels; // those that all profiles have
};

// How many of the profile's recordings are in the merge already, with whatever filters.
size_t merge_count_known(const struct merge *merge, const struct profile *profile);

// Copies what it needs. The profile must have its header, threads, diagnostics, merged recordings
// and thread_stack_costs.
void merge_add(struct merge *merge, const struct profile *profile, const struct extra_rows *extra);

// Reads a stored profile with all that merge_add needs. Deinitialise both even after an error.
MUST_CHECK struct error *merge_read(struct profile *profile, struct extra_rows *extra,
                                    struct store *store, int64_t profile_id);

// Completes `profile`, and adds all its rows but the header and the labels. Nothing can be added
// to the merge afterwards.
void merge_write(struct merge *merge, struct load *load);

void merge_deinit(struct merge *merge);
