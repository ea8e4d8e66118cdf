#include "object/unpack.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    MAX_UNPACKED_FILE_SIZE = 1 << 30,
    USUAL_RATIO = 8,
};

enum outcome {
    UNPACKED,
    NEEDS_ROOM,
    DAMAGED,
};

static bool has_magic(struct span bytes, const char *magic)
{
    return bytes.size >= strlen(magic) && memcmp(bytes.bytes, magic, strlen(magic)) == 0;
}

enum packing packing_of(struct span bytes)
{
    if (has_magic(bytes, "\x1f\x8b"))
        return PACKING_GZIP;
    if (has_magic(bytes, "\x28\xb5\x2f\xfd"))
        return PACKING_ZSTD;
    return has_magic(bytes, "\3757zXZ") ? PACKING_XZ : PACKING_NONE;
}

static enum outcome unpack_deflate(enum packing packing, struct span packed, void *into,
                                   size_t *size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        memory_exhausted();
    enum libdeflate_result result =
        (packing == PACKING_GZIP ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
            decompressor, packed.bytes, packed.size, into, *size, size);
    libdeflate_free_decompressor(decompressor);
    if (result == LIBDEFLATE_SUCCESS)
        return UNPACKED;
    return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : DAMAGED;
}

static enum outcome unpack_zstd(struct span packed, void *into, size_t *size)
{
    *size = ZSTD_decompress(into, *size, packed.bytes, packed.size);
    if (!ZSTD_isError(*size))
        return UNPACKED;
    if (ZSTD_getErrorCode(*size) == ZSTD_error_memory_allocation)
        memory_exhausted();
    return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM : DAMAGED;
}

static enum outcome unpack_xz(struct span packed, void *into, size_t *size)
{
    uint64_t memory_limit = MAX_UNPACKED_FILE_SIZE;
    size_t consumed = 0, room = *size;
    *size = 0;
    lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &consumed,
                                                packed.size, into, size, room);
    if (result == LZMA_MEM_ERROR)
        memory_exhausted();
    return result == LZMA_OK ? UNPACKED : result == LZMA_BUF_ERROR ? NEEDS_ROOM : DAMAGED;
}

// `size` goes in as the room and comes out as what was written.
static enum outcome unpack(enum packing packing, struct span packed, void *into, size_t *size)
{
    if (packing == PACKING_ZSTD)
        return unpack_zstd(packed, into, size);
    if (packing == PACKING_XZ)
        return unpack_xz(packed, into, size);
    return unpack_deflate(packing, packed, into, size);
}

bool unpack_exactly(enum packing packing, struct span packed, void *into, size_t size)
{
    size_t written = size;
    return unpack(packing, packed, into, &written) == UNPACKED && written == size;
}

struct error *unpack_file(struct span packed, void **bytes, size_t *size)
{
    for (size_t room = (packed.size + 1) * USUAL_RATIO;; room *= 4) {
        *size = room = MIN_OF(room, (size_t)MAX_UNPACKED_FILE_SIZE);
        *bytes = xmalloc(room);
        enum outcome outcome = unpack(packing_of(packed), packed, *bytes, size);
        if (outcome == UNPACKED)
            return NULL;
        free(*bytes);
        *bytes = NULL;
        if (outcome == DAMAGED)
            return error_new("its compressed data is damaged");
        if (room == MAX_UNPACKED_FILE_SIZE)
            return error_new("it unpacks to more than the limit of 1 GiB");
    }
}
