// Tells, while samples are still being read, whether a process's perf map lists an address. That
// decides whose map names the code of a forked child, and how Python's trampolines are unwound.
#pragma once

#include "base/range_map.h"
#include "search/identity.h"

#include <stdbool.h>

// Zero-initialised has read nothing yet.
struct perf_map_probe {
    struct range_map listed; // a value is 1 for one of Python's trampolines, and else 0
    size_t read_size;
    bool has_looked, exists;
};

// Reads the map of process `identity->pid`, or, while a pipe is read, what has been added to it.
void perf_map_probe_read(struct perf_map_probe *probe, const struct search_options *search,
                         const struct dso_origin *origin, struct dso_identity identity);
void perf_map_probe_deinit(struct perf_map_probe *probe);
