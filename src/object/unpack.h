// Decompresses whole buffers.
#pragma once

#include "base/cursor.h"

enum packing {
    PACKING_NONE,
    PACKING_ZLIB,
    PACKING_GZIP,
    PACKING_ZSTD,
    PACKING_XZ,
};

// By the magic number of a gzip, zstd or xz file.
enum packing packing_of(struct span bytes);

// Whether `packed` unpacks to exactly `size` bytes.
bool unpack_exactly(enum packing packing, struct span packed, void *into, size_t size);
// Unpacks a gzip, zstd or xz file into a block that the caller frees.
MUST_CHECK struct error *unpack_file(struct span packed, void **bytes, size_t *size);
