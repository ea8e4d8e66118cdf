// Replays the records of a jitdump, to tell which of its code stands at each address.
// Zero-initialised is the state before the first record.
#pragma once

#include "base/hash_map.h"
#include "base/range_map.h"
#include "base/vector.h"
#include "symbolize/jit/jit_dump.h"

struct code_layout {
    struct range_map code;      // a value is the file offset minus the address, or 0 for no code
    struct range_map contested; // where code was replaced at an unknown time

    // Few runtimes move code, so loads are indexed only once a move refers to one.
    struct hash_map load_numbers; // by code index
    VECTOR(uint64_t) load_offsets;
    size_t indexed_until;
};

// Applies a LOAD or MOVE that ends at `end_offset` in the dump. Without `is_timed`, samples from
// before the record can be asked about too, so an address that it reuses gets no answer.
void code_layout_apply(struct code_layout *layout, const struct jit_dump *dump,
                       const struct jit_record *record, size_t end_offset, bool is_timed);
// Applies all the records, untimed.
void code_layout_apply_all(struct code_layout *layout, const struct jit_dump *dump);

// False if no code is at `address`, or if it is contested.
bool code_layout_find(const struct code_layout *layout, uint64_t address, uint64_t *file_offset);
void code_layout_deinit(struct code_layout *layout);
