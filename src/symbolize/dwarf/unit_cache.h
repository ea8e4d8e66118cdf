// Keeps in the disk cache what it took a pass over a whole unit to learn: where its functions are
// described, and the marks of its line table. A later run then reads only what its addresses need,
// whichever those are. The entry grows with each run that meets new units.
//
// An entry is a row of records, followed by a digest of them and of the image that they are about.
// Nothing in it is read unless that digest is right.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/hash_map.h"
#include "elf/cached_image.h"

enum unit_record {
    RECORD_OF_FUNCTIONS,
    RECORD_OF_LINES,
};

struct unit_cache {
    struct cached_image *image;
    struct mapped_file entry;
    struct span records;       // in the entry
    struct hash_map positions; // of the records, plus one, by unit and kind

    pthread_mutex_t lock;
    struct buffer added;
};

// Call it after cached_image_fetch. It does nothing for an image that is not cached.
void unit_cache_init(struct unit_cache *cache, struct cached_image *image);
// Writes what was added. Call it before cached_image_deinit.
void unit_cache_deinit(struct unit_cache *cache);

// Any thread may call these. A unit goes by the offset of its DIE.
bool unit_cache_find(const struct unit_cache *cache, uint64_t unit, enum unit_record kind,
                     struct cursor *content);
void unit_cache_add(struct unit_cache *cache, uint64_t unit, enum unit_record kind,
                    struct span content);
