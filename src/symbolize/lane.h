// One thread's place to work on one source. Several lanes resolve a source's addresses at once,
// and each is used by one thread at a time. What a lane keeps lasts until the source closes.
#pragma once

#include "base/buffer.h"
#include "base/interner.h"
#include "symbolize/symbolizer.h"

struct lane {
    unsigned index; // below the thread count, for a source's own state of each lane
    bool no_inline;

    // The answer for one offset, which the source fills in. It starts empty.
    VECTOR(struct source_frame) frames; // innermost first
    bool has_address;
    uint64_t address;

    struct interner strings; // for text that the source does not hold itself
    struct buffer scratch;
    struct hash_map name_ids; // a symbol's address in memory to its name in `strings`
};

// function_name_append(), done once for each symbol, which must outlive the lane.
const char *lane_function_name(struct lane *lane, const char *symbol);

// Adds a frame that has this symbol and no line.
void lane_add_symbol(struct lane *lane, const char *symbol);

void lane_deinit(struct lane *lane);
