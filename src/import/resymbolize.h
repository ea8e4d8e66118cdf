// Resolves a stored profile's locations again, without its recording.
#pragma once

#include "import/coverage.h"
#include "store/store.h"

// Zero-initialised is empty.
struct resymbolize_result {
    uint64_t improved_locations;
    uint64_t short_stack_samples; // their unwinding stopped for want of a binary; they stay short
    struct coverage coverage;
};

// Changes the profile all at once or not at all, and keeps any frame that is better than the new.
MUST_CHECK struct error *resymbolize_profile(struct store *store, int64_t profile_id,
                                             struct symbolizer *symbolizer,
                                             struct resymbolize_result *result);
