// A perf map: lines of "START SIZE NAME", in hex. It has no times, so where the lines of different
// functions overlap, nothing tells which of them a sample was in.
#pragma once

#include "base/range_map.h"
#include "base/vector.h"
#include "symbolize/text_range.h"

struct perf_map {
    struct text_range text;
    // A value is the offset of a name in the text.
    VECTOR(struct address_range) disjoint; // the lines that overlap no other, by address
    struct range_map overlapping;          // of the others, the last for each address
    struct range_map reused;               // the addresses that held more than one function
    size_t first_bad_line;                 // 0 if there is none
};

// The lines of a map, less a last one that may be cut short.
struct text_range perf_map_text(struct span content);
// Takes the start and size off a line, and leaves its name. False if the line is malformed.
bool perf_map_take_range(struct text_range *line, uint64_t *start, uint64_t *size);

// `content` must outlive the map.
void perf_map_init(struct perf_map *map, struct span content);
// The last name at `address`; empty if there is none. Tells if another function was there before.
struct text_range perf_map_find(const struct perf_map *map, uint64_t address, bool *was_reused);
void perf_map_deinit(struct perf_map *map);
