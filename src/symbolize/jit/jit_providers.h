// The providers of names for code that a runtime made.
#pragma once

#include "symbolize/jit/jit_lines.h"
#include "symbolize/provider.h"

extern const struct provider_type perf_map_provider_type, jit_dump_provider_type,
    injected_provider_type;

// Adds the frame of a runtime's symbol, which must outlive the workspace. Without a line, which may
// be NULL, the frame has the file that the symbol names.
void workspace_add_jit_symbol(struct workspace *workspace, const char *symbol,
                              const struct jit_line *line);
