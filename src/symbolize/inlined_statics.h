// Static functions that are only ever inlined have no symbols, and it would take all of the DWARF
// to find those that share a name. So they are told apart only where both were sampled.
#pragma once

#include "base/arena.h"
#include "symbolize/symbolizer.h"

// Adds their files to the names of the static functions that would merge among these lookups, which
// have their results. The new frames are kept in the arena of their dso.
void distinguish_inlined_statics(struct lookup *lookups, size_t count,
                                 struct arena *(*storage_of)(struct dso_symbols *));
