// Replays the records of a jitdump, to tell which of its code stands at each address.
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"
#include "symbolize/jit/jit_dump.h"
#include "symbolize/jit_timeline.h"

// Finds the load that a move refers to. Few runtimes move code, so it is filled only when asked.
// Zero-initialised is empty.
struct load_index {
    struct hash_map numbers; // by code index
    VECTOR(uint64_t) code_offsets;
    size_t indexed_until;
};

// Applies a LOAD or MOVE. Without `is_timed`, samples from before the record can be asked about
// too, so an address that it reuses is contested.
void code_layout_apply(struct code_layout *layout, struct load_index *loads,
                       const struct jit_dump *dump, const struct jit_record *record, bool is_timed);
// Applies all the records, untimed.
void code_layout_apply_all(struct code_layout *layout, const struct jit_dump *dump);

void load_index_deinit(struct load_index *loads);
