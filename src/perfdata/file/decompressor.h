// Decompresses one zstd stream that arrives in pieces. Zero-initialised is ready.
#pragma once

#include "base/cursor.h"

#include <zstd.h>

struct decompressor {
    ZSTD_DStream *stream;
    ZSTD_inBuffer input;
    uint64_t compressed_size, decompressed_size;
    bool has_more;      // of the current piece
    const char *damage; // why the stream cannot be read on, or NULL
};

// The limit against decompression bombs, in any format.
MUST_CHECK struct error *decompression_check_ratio(uint64_t compressed_size,
                                                   uint64_t decompressed_size);

// `piece` must last until `has_more` is false.
void decompressor_give(struct decompressor *decompressor, struct span piece);

// Writes up to `capacity` bytes and sets `size`. An error means that a limit is passed.
MUST_CHECK struct error *decompressor_take(struct decompressor *decompressor, void *into,
                                           size_t capacity, size_t *size);
void decompressor_deinit(struct decompressor *decompressor);
