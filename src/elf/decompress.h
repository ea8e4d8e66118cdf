// Decompresses whole buffers.
#pragma once

#include "base/cursor.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
};

// By the magic number of a gzip, zstd or xz file.
enum compression compression_of(struct span bytes);

// Whether `compressed` decompresses to exactly `size` bytes.
bool decompress_exactly(enum compression compression, struct span compressed, void *into,
                        size_t size);
// Decompresses a gzip, zstd or xz file into a block that the caller frees.
MUST_CHECK struct error *decompress_file(struct span compressed, void **bytes, size_t *size);
