// Decompresses one zstd stream that arrives in pieces. Zero-initialised is ready.
#pragma once

#include "base/cursor.h"

#include <zstd.h>

struct unpacker {
    ZSTD_DStream *stream;
    ZSTD_inBuffer input;
    uint64_t packed_size, unpacked_size;
    bool has_more; // of the current piece
    bool is_mid_frame;
    const char *damage; // why the stream cannot be read on, or NULL
};

bool has_zstd_magic(struct span start);

// `piece` must last until `has_more` is false.
void unpacker_give(struct unpacker *unpacker, struct span piece);

// Writes up to `capacity` bytes and sets `size`. An error means that a limit is passed.
MUST_CHECK struct error *unpacker_take(struct unpacker *unpacker, void *into, size_t capacity,
                                       size_t *size);
void unpacker_deinit(struct unpacker *unpacker);
