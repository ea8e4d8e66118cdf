// The functions that are active at each location of a profile, with their files and lines.
// Zero-initialised is empty.
#pragma once

#include "base/interner.h"
#include "symbolize/symbolizer.h"

struct frame {
    uint32_t function_id, file_id, line; // 0 where unknown
};

struct function {
    uint32_t dso_id;
    uint32_t name_id; // the same for overloads
    const char *linkage_name;
};

struct frames {
    VECTOR(struct frame) all;          // by location, innermost first
    VECTOR(uint32_t) ends;             // the frames of location `id` end at item `id - 1`
    VECTOR(struct function) functions; // function `id` is item `id - 1`
    struct interner names, files;
    struct arena linkage_names;

    struct interner signatures; // these two find a function that was added before
    struct hash_map function_ids;
};

// Gives the next location these frames, innermost first. Copies their text.
void frames_add_location(struct frames *frames, uint32_t dso_id, const struct source_frame *named,
                         size_t count);

// How many frames are known at a location. Location 0 has none.
static inline size_t frames_count(const struct frames *frames, uint32_t location_id)
{
    const uint32_t *ends = frames->ends.items;
    return location_id ? ends[location_id - 1] - (location_id > 1 ? ends[location_id - 2] : 0) : 0;
}

// A location's frames, innermost first; all but the last are inlined. A location of which nothing
// is known gives one blank frame, since it still takes a place in a stack.
static inline const struct frame *frames_at(const struct frames *frames, uint32_t location_id,
                                            size_t *count)
{
    static const struct frame blank;
    size_t known = frames_count(frames, location_id);
    *count = MAX_OF(known, 1);
    return known ? &frames->all.items[frames->ends.items[location_id - 1] - known] : &blank;
}

// The frame as text, which lasts as long as `frames`.
struct source_frame frames_describe(const struct frames *frames, const struct frame *frame);

void frames_deinit(struct frames *frames);
