// Gives ids to the functions and files of resolved locations, and writes those three tables.
#pragma once

#include "import/stacks/locations.h"
#include "store/load/load.h"

struct frame {
    uint32_t function_id, file_id, line; // 0 where unknown
};

struct function {
    uint32_t dso_id;
    uint32_t name_id; // the same for overloads
    const char *linkage_name;
};

struct frames {
    VECTOR(struct frame) all; // by location, innermost first
    VECTOR(uint32_t) ends;    // the frames of location `id` run from item `id - 1` to item `id`
    VECTOR(struct function) functions; // function `id` is item `id - 1`
    struct interner names, files;
};

// Borrows text from `resolved`.
void frames_init(struct frames *frames, const struct locations *locations,
                 const struct resolved *resolved);
void frames_write(const struct frames *frames, struct load *load);
void frames_deinit(struct frames *frames);

// The frames of a location, innermost first. Location 0 has none.
static inline const struct frame *frames_at(const struct frames *frames, uint32_t location_id,
                                            size_t *count)
{
    uint32_t first = location_id ? frames->ends.items[location_id - 1] : 0;
    *count = frames->ends.items[location_id] - first;
    return *count ? &frames->all.items[first] : NULL;
}
