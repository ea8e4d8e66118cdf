// Applies --focus, --ignore, --hide and --no-inline to a profile's call tree and frames.
#pragma once

#include "profile/profile.h"
#include "profile/select/narrowing.h"

#define STACK_DROPPED UINT32_MAX

// Takes the hidden frames out of the profile, and leaves its costs alone. Returns, for each id that
// a stack had and for 0, the id that it has now or STACK_DROPPED. The caller frees that.
// Stacks are kept or dropped by all their frames, the hidden ones too.
uint32_t *stack_filter_apply(struct profile *profile, const struct narrowing *narrowing);
