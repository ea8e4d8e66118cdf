// A cost key is something that costs are rolled up by: a binary, function, line or call. This
// numbers the keys from 1, and lists those that each location belongs to. Binaries and functions go
// by name, so that copies of a file share a key.
#pragma once

#include "profile/profile.h"

enum cost_kind {
    COST_OF_DSO,
    COST_OF_FUNCTION,
    COST_OF_LINE,
    COST_OF_CALL,
    COST_OF_INLINED_CALL,
    COST_KIND_COUNT,
};

// The ids that a rollup row shows. The callee is the function.
struct cost_key {
    enum cost_kind kind;
    uint32_t dso_id, function_id, file_id, line, caller_dso_id, caller_function_id;
};

struct location_keys {
    uint32_t first, count; // in `lists`
    uint32_t self_count;   // this many at the start belong to the innermost frame
    uint32_t innermost_function, outermost_function; // keys, to make calls between locations
    bool has_inlined_frames;
};

struct cost_keys {
    VECTOR(struct cost_key) all; // key n is item n - 1
    struct hash_map numbers[COST_KIND_COUNT];
    VECTOR(struct location_keys) by_location; // by id; 0 stands for a sample without an address
    VECTOR(uint32_t) lists;
};

void cost_keys_init(struct cost_keys *keys, const struct profile *profile);
// The key of a call between two function keys.
uint32_t cost_keys_call(struct cost_keys *keys, uint32_t caller, uint32_t callee);
// The key of the function of a location's frame. Depth 0 is the innermost.
uint32_t cost_keys_function(const struct cost_keys *keys, uint32_t location_id, size_t depth);
void cost_keys_deinit(struct cost_keys *keys);
