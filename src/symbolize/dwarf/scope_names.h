// Names functions and inlined calls. All copies of a function, inlined or not, are named through
// their common origin, so that they agree.
#pragma once

#include "symbolize/dwarf/model.h"

// Both names are NULL if the DWARF does not tell.
struct function_names scope_names(struct reader *reader, struct unit *unit,
                                  const struct code_scope *scope);
