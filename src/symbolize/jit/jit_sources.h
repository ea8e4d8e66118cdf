// The sources of names for code that a runtime made.
#pragma once

#include "symbolize/source.h"

extern const struct source_type perf_map_source_type, jit_dump_source_type;

// Adds the frame of a runtime's symbol, which must outlive the lane, and returns it. It has the
// file that the symbol names, and no line.
struct source_frame *lane_add_jit_symbol(struct lane *lane, const char *symbol);
