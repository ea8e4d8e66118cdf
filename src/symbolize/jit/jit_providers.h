// The providers of names for code that a runtime made.
#pragma once

#include "symbolize/provider.h"

extern const struct provider_type perf_map_provider_type, jit_dump_provider_type;

// Adds the frame of a runtime's symbol, which must outlive the workspace, and returns it. It has
// the file that the symbol names, and no line.
struct source_frame *workspace_add_jit_symbol(struct workspace *workspace, const char *symbol);
