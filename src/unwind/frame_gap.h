// Finds out whether a step by frame pointer skips a caller. It does if the function that is being
// left has made no frame record, since the frame pointer is then still a caller's.
//
// Such a function has its return address somewhere between the stack pointer and the record. So a
// frame without any return address there proves that its code keeps a frame pointer. A frame with
// one proves nothing, since an unused slot can hold one that an earlier call has left.
#pragma once

#include "unwind/frame.h"
#include "unwind/rule_cache.h"

enum frame_gap {
    GAP_NONE,
    GAP_POSSIBLE,
    GAP_LIKELY,
    GAP_BEFORE_PROLOGUE, // the stack is as it was on entry, and its top is the skipped caller
};

// What earlier steps have shown. Zero-initialised is empty.
struct gap_finder {
    VECTOR(bool) has_no_gap; // by location
    // A JIT compiles all its code alike, so one proof counts for the region around it. These are
    // keyed by run-time address.
    struct hash_map proven_regions;
    struct hash_map nearby_sizes; // each size of a proven frame, in a function's neighbourhood
    struct hash_map frame_sizes;  // from stack pointer to record, plus 1, by return address
};

// One step: `record` is the address of the frame record, and `caller` the frame that it gives.
struct fp_step {
    struct rule_cache *rules;
    const struct code_finder *finder;
    uint32_t location; // of `frame`
    struct unwind_frame *frame;
    uint64_t record;
    const struct unwind_frame *caller;
    const struct unwind_place *caller_place;
};

enum frame_gap gap_finder_judge(struct gap_finder *gaps, const struct fp_step *step);
void gap_finder_deinit(struct gap_finder *gaps);
