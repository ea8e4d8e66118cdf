// Finds the innermost of many address ranges, which may nest and overlap. Zero-initialised is
// empty. Once it is finished, any thread may search it.
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct range {
    uint64_t start, end;
    uint32_t value;
    uint32_t outer; // the number, from 1, of the nearest earlier range that ends later; or 0
};

struct range_index {
    VECTOR(struct range) ranges;
};

// Ignores an empty range.
static inline void range_index_add(struct range_index *index, uint64_t start, uint64_t end,
                                   size_t value)
{
    if (start < end)
        *vector_add(&index->ranges) = (struct range){start, end, (uint32_t)value, 0};
}

void range_index_finish(struct range_index *index);

// Of the ranges around `address`, the one that starts last, then ends first, then has the lowest
// value. NULL if there is none.
const struct range *range_index_find(const struct range_index *index, uint64_t address);

static inline size_t range_index_memory_size(const struct range_index *index)
{
    return index->ranges.capacity * sizeof(struct range);
}

void range_index_deinit(struct range_index *index);
