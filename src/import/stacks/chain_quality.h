// Judges the callchains that the kernel has walked, which do not say why they end: at their root,
// at a depth limit, or in junk because some function keeps no frame pointer.
#pragma once

#include "import/stacks/ending_advice.h"

// Zero-initialised is ready.
struct chain_quality {
    size_t longest;          // in addresses
    VECTOR(bool) has_caller; // by location: it was seen within one of the longest chains
    uint64_t user_chain_count, broken_count, broken_in_jit_count;
    uint64_t default_depth_count;
};

struct recorded_chain {
    const uint32_t *locations; // innermost first
    size_t location_count;
    size_t user_count;    // the last of the locations
    size_t address_count; // as the kernel counts them against its limit
    size_t event_limit;   // attr.sample_max_stack: 0 if the sysctl held, which is not recorded
};

// The ending of a chain that is not empty. It may be provisional until chain_quality_finish.
enum stack_ending chain_quality_judge(struct chain_quality *quality, struct locations *locations,
                                      const struct recorded_chain *chain,
                                      struct cut_causes *causes);

// Settles the endings of the profile's call tree, and adds to its diagnostics.
void chain_quality_finish(const struct chain_quality *quality, struct profile *profile,
                          bool can_unwind_dumps, struct cut_causes *causes);

void chain_quality_deinit(struct chain_quality *quality);
