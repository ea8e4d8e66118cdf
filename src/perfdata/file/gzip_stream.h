// Decompresses gzip that arrives in pieces. libarchive could, but it ignores gzip's checksum, and
// would hand on a garbled recording as a sound one.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#define ZLIB_CONST
#include <zlib.h>

// It must not move.
struct gzip_stream {
    z_stream zlib;
    gz_header header; // of the first member
    bool is_between_members;
};

void gzip_stream_init(struct gzip_stream *stream);
// Takes from the start of `compressed`, writes up to `capacity` bytes and sets `size`.
MUST_CHECK struct error *gzip_stream_read(struct gzip_stream *stream, struct span *compressed,
                                          void *into, unsigned capacity, size_t *size);
// Also takes a zero-initialised stream.
void gzip_stream_deinit(struct gzip_stream *stream);
