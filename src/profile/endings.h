// How the reasons for which stacks end are stored, and which of them mean that a stack was cut.
#pragma once

#include "unwind/stack_ending.h"

#include <stdbool.h>

// What a node has during an import, while its ending depends on samples that are yet to come.
#define ENDING_UNDECIDED ENDING_COUNT

// As stack_endings.reason has it.
const char *ending_reason(enum stack_ending ending);
// ENDING_COUNT for a reason that perf2db does not write.
enum stack_ending ending_from_reason(const char *reason);

// Whether callers are known to be missing beyond the stack's outermost frame.
static inline bool ending_is_cut(enum stack_ending ending)
{
    return ending != ENDING_ROOT && ending != ENDING_AS_RECORDED && ending != ENDING_NO_CALLCHAIN &&
           ending != ENDING_POSSIBLE_GAP;
}
