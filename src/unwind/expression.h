// Evaluates the DWARF expressions in the CFI of PLT entries, signal frames and realigned stacks.
#pragma once

#include "unwind/frame.h"

// `cfa` is NULL while the CFA itself is computed. A failure sets the frame's `ending`.
bool expression_evaluate(struct unwind_frame *frame, const Dwarf_Op *operations, size_t count,
                         const uint64_t *cfa, uint64_t *result);
