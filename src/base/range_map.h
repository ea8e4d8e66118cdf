// Maps address ranges to values. A new range trims, splits or replaces those that it overlaps.
//
// It is a treap whose nodes are shared and copied on write, so a copy costs nothing and a change
// costs log n, however many ranges and copies there are. Zero-initialised is empty. While nothing
// changes it, any thread may search it.
#pragma once

#include <stdint.h>

struct address_range {
    uint64_t first, last; // inclusive
    union {
        uint64_t value;
        void *pointer;
    };
};

struct range_map {
    struct range_node *root;
};

// `size` must not be 0. A range that would wrap ends at the last address.
static inline struct address_range address_range_of(uint64_t start, uint64_t size, uint64_t value)
{
    uint64_t last = start + (size - 1);
    return (struct address_range){start, last < start ? UINT64_MAX : last, {value}};
}

// Is given each part of an earlier range that a change takes away. It may be NULL.
typedef void range_visitor(void *context, struct address_range replaced);

void range_map_put(struct range_map *map, struct address_range range, range_visitor *visit,
                   void *context);
void range_map_remove(struct range_map *map, struct address_range range, range_visitor *visit,
                      void *context);
// A visitor that puts the parts into another map, which is its context.
range_visitor range_map_collect;

// What is left of the range around `address`, or NULL.
const struct address_range *range_map_find(const struct range_map *map, uint64_t address);

struct range_map range_map_copy(const struct range_map *map);
void range_map_deinit(struct range_map *map);
