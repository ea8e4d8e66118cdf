// Maps address ranges to values, where a new range replaces what it covers. Zero-initialised is
// empty. While nothing is put, any thread may search it.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct address_range {
    uint64_t start, end;
    uint64_t value;
};

struct range_map {
    void *tree; // of <search.h>; its ranges never overlap
    struct arena arena;
};

// Ignores an empty range. The parts that had a value are also put into `replaced`, if not NULL.
void range_map_put(struct range_map *map, struct address_range range, struct range_map *replaced);
// What is left of the range around `address`, or NULL.
const struct address_range *range_map_find(const struct range_map *map, uint64_t address);
void range_map_deinit(struct range_map *map);
