// The state with which one thread resolves addresses of one provider. A provider has one for each
// worker, so they need no lock. Its strings last until the provider closes.
#pragma once

#include "base/buffer.h"
#include "base/interner.h"
#include "symbolize/symbolizer.h"

// A VECTOR that can be passed to a function.
struct source_frames {
    struct source_frame *items;
    size_t count, capacity;
};

struct workspace {
    unsigned index; // below the thread count, for a provider's own state of each workspace
    bool no_inline, describes_sources;

    // The answer for one offset, which the provider fills in. It starts empty.
    struct source_frames frames; // innermost first
    bool has_address;
    uint64_t address;

    struct interner strings; // for text that the provider does not hold itself
    struct buffer scratch;
    struct hash_map name_ids; // a symbol's address in memory to its name in `strings`
    struct hash_map distinct_name_ids, folded_name_ids; // what namesakes.c and folding.c remember
};

// function_name_append(), done once for each symbol, which must outlive the workspace.
const char *workspace_function_name(struct workspace *workspace, const char *symbol);

// The same for function_signature_append().
const char *workspace_function_signature(struct workspace *workspace, const char *symbol);

// Adds a frame that has this symbol and no line.
void workspace_add_symbol(struct workspace *workspace, const char *symbol);

void workspace_deinit(struct workspace *workspace);
