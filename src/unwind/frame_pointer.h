// Steps out of code that has no CFI. The frame pointer register may hold anything there, or belong
// to a function further out, so a step is taken only if its result follows a suitable call.
#pragma once

#include "unwind/frame.h"
#include "unwind/rule_cache.h"

// Zero-initialised is empty.
struct return_site_cache {
    struct hash_map kinds; // by address and image number
};

// As frame_step.
bool frame_step_without_cfi(struct unwind_frame *frame, struct rule_cache *rules,
                            struct return_site_cache *sites, const struct code_finder *finder);

void return_site_cache_deinit(struct return_site_cache *sites);
