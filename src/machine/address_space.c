#include "machine/address_space.h"

// Who maps over a range, and when.
struct change {
    const struct process *owner;
    uint64_t time_ns;
};

static void note_covered(void *context, struct address_range part)
{
    const struct change *change = context;
    struct mapping *mapping = part.pointer;
    if (mapping->owner != change->owner)
        return;
    mapping->covered_size += part.last - part.first + 1;
    if (mapping->covered_size == mapping->size)
        mapping->end_ns = change->time_ns;
}

void address_space_map(struct address_space *space, struct mapping *mapping)
{
    struct address_range range = address_range_of(mapping->start, mapping->size, 0);
    range.pointer = mapping;
    if (mapping->size)
        range_map_put(&space->ranges, range, note_covered,
                      &(struct change){mapping->owner, mapping->start_ns});
}

void address_space_unmap_kernel(struct address_space *space, uint64_t start, uint64_t size,
                                uint64_t time_ns)
{
    if (size)
        range_map_remove(&space->ranges, address_range_of(start, size, 0), note_covered,
                         &(struct change){NULL, time_ns});
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    const struct address_range *range = range_map_find(&space->ranges, address);
    return range ? range->pointer : NULL;
}

struct address_space address_space_copy(const struct address_space *space)
{
    return (struct address_space){range_map_copy(&space->ranges)};
}

void address_space_deinit(struct address_space *space)
{
    range_map_deinit(&space->ranges);
}
