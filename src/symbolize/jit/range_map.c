#include "symbolize/jit/range_map.h"

#include "base/memory.h"

#include <search.h>

// Ranges that overlap count as equal, so a search finds one of those in the way.
static int compare_ranges(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

// Inserts `range` and returns it, or else returns a range that it overlaps.
static struct address_range *try_insert(struct range_map *map, struct address_range *range)
{
    struct address_range **node = tsearch(range, &map->tree, compare_ranges);
    if (!node)
        memory_exhausted();
    return *node;
}

static void cut_out(struct range_map *map, struct address_range *old, struct address_range hole)
{
    struct address_range right = {hole.end, old->end, old->value};
    if (old->start < hole.start) {
        old->end = hole.start;
        if (right.start < right.end)
            try_insert(map, arena_copy(&map->arena, &right, sizeof right));
    } else if (right.start < right.end) {
        *old = right;
    } else {
        tdelete(old, &map->tree, compare_ranges);
    }
}

void range_map_put(struct range_map *map, struct address_range range, struct range_map *replaced)
{
    if (range.start >= range.end)
        return;
    struct address_range *new = arena_copy(&map->arena, &range, sizeof range), *old;
    while ((old = try_insert(map, new)) != new) {
        struct address_range both = {MAX_OF(old->start, range.start), MIN_OF(old->end, range.end),
                                     old->value};
        if (replaced)
            range_map_put(replaced, both, NULL);
        cut_out(map, old, range);
    }
}

const struct address_range *range_map_find(const struct range_map *map, uint64_t address)
{
    struct address_range byte = {address, address + 1, 0};
    struct address_range **node = byte.end ? tfind(&byte, &map->tree, compare_ranges) : NULL;
    return node ? *node : NULL;
}

static void leave_in_arena(void *range)
{
    (void)range;
}

void range_map_deinit(struct range_map *map)
{
    tdestroy(map->tree, leave_in_arena);
    arena_deinit(&map->arena);
    *map = (struct range_map){0};
}
