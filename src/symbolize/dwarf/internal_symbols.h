// gcc gives no linkage name to a C++ function with internal linkage. Where such a function is
// inlined in one unit and out of line in another, only that copy's symbol can make them one.
#pragma once

#include "symbolize/dwarf/model.h"

// The symbol of a copy, in any unit, of the function whose origin is `origin`; or NULL.
const char *find_internal_symbol(struct reader *reader, Dwarf_Die *origin);
void internal_symbols_deinit(struct internal_symbols *symbols);
