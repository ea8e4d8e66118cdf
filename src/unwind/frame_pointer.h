// Steps out of code that has no CFI. The frame pointer register may hold anything there, or belong
// to a function further out, so a step is taken only if its result follows a suitable call.
#pragma once

#include "unwind/frame_gap.h"

// As frame_step, for a frame at `location`.
bool frame_step_without_cfi(struct unwind_frame *frame, uint32_t location, struct rule_cache *rules,
                            struct gap_finder *gaps, const struct code_finder *finder);
