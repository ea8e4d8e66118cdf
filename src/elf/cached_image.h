// Keeps a debug image in the disk cache, so that later runs map it instead of inflating it.
//
// An entry is the image, followed by one digest of the image and of all the bytes that it was made
// from. It is used only if that digest is right for the file at hand, so neither damage nor another
// file with the same build id can change a result. Nothing in an entry is parsed before that.
#pragma once

#include "base/bulk_hash.h"
#include "elf/debug_image.h"

#include <pthread.h>

// Zero-initialised is empty.
struct cached_image {
    const struct debug_image *image; // NULL if it is not to be cached
    uint64_t key, limit;
    struct mapped_file entry;  // if one was found
    XXH128_canonical_t digest; // the entry's, once it was found or written
    bool has_digest, has_writer;
    pthread_t writer;
};

// Call it between planning an image and filling it. If the cache has the image, that becomes the
// image, and filling does nothing. `limit` is the cache's size in bytes; 0 turns it off.
void cached_image_fetch(struct cached_image *cached, struct debug_image *image, uint64_t limit);
// Call it once the image is filled and sound. A thread writes it, unless it came from the cache.
void cached_image_store(struct cached_image *cached);
// Waits for the writer, and tells whether the cache has the image.
bool cached_image_is_stored(struct cached_image *cached);
// Takes the pages that were read from the cache out of the resident set. They can still be read.
void cached_image_release(const struct cached_image *cached);
// Waits for the writer. Call it before debug_image_deinit.
void cached_image_deinit(struct cached_image *cached);
