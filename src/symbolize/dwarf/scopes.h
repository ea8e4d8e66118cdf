// The tree of a unit's functions and the calls inlined into them, each level read on its first hit.
#pragma once

#include "symbolize/dwarf/model.h"

// The function of `unit`, or the call inlined right into `scope`, that covers `address`; or NULL.
// Start with the unit's root.
struct code_scope *scope_child_at(struct reader *reader, struct unit *unit,
                                  struct code_scope *scope, uint64_t address);
