// Files that are kept between runs in the folder perf2db below XDG_CACHE_HOME. Only their user can
// read or change them, and the longest unused go when they exceed a limit. An entry gets its name
// once it is whole and never changes, so processes need no lock. Nothing here is ever an error:
// without a usable folder there are no entries. Checking an entry's content is up to the caller.
#pragma once

#include "base/mapped_file.h"

struct disk_cache_entry {
    int folder, file;
    char *path;
    uint64_t size, limit; // of what was appended, and of the cache
};

// Maps an entry, and marks it as used. False if there is none.
bool disk_cache_open(uint64_t key, struct mapped_file *entry);
void disk_cache_drop(uint64_t key);

// Starts an entry of `size` bytes in a cache of at most `limit` bytes. False if it cannot be kept.
bool disk_cache_begin(struct disk_cache_entry *entry, uint64_t key, uint64_t size, uint64_t limit);
bool disk_cache_append(struct disk_cache_entry *entry, struct span bytes);
// Must follow a disk_cache_begin that succeeded. Without `keeps`, nothing is left of the entry.
void disk_cache_end(struct disk_cache_entry *entry, bool keeps);
