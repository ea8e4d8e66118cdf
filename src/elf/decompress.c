#include "elf/decompress.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    MAX_DECOMPRESSED_FILE_SIZE = 1 << 30,
    USUAL_RATIO = 8,
};

enum outcome {
    DECOMPRESSED,
    NEEDS_ROOM,
    DAMAGED,
};

static bool has_magic(struct span bytes, const char *magic)
{
    return bytes.size >= strlen(magic) && memcmp(bytes.bytes, magic, strlen(magic)) == 0;
}

enum compression compression_of(struct span bytes)
{
    if (has_magic(bytes, "\x1f\x8b"))
        return COMPRESSION_GZIP;
    if (has_magic(bytes, "\x28\xb5\x2f\xfd"))
        return COMPRESSION_ZSTD;
    return has_magic(bytes, "\3757zXZ") ? COMPRESSION_XZ : COMPRESSION_NONE;
}

static enum outcome decompress_deflate(enum compression compression, struct span compressed,
                                       void *into, size_t *size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        memory_exhausted();
    enum libdeflate_result result =
        (compression == COMPRESSION_GZIP ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
            decompressor, compressed.bytes, compressed.size, into, *size, size);
    libdeflate_free_decompressor(decompressor);
    if (result == LIBDEFLATE_SUCCESS)
        return DECOMPRESSED;
    return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : DAMAGED;
}

static enum outcome decompress_zstd(struct span compressed, void *into, size_t *size)
{
    *size = ZSTD_decompress(into, *size, compressed.bytes, compressed.size);
    if (!ZSTD_isError(*size))
        return DECOMPRESSED;
    if (ZSTD_getErrorCode(*size) == ZSTD_error_memory_allocation)
        memory_exhausted();
    return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM : DAMAGED;
}

static enum outcome decompress_xz(struct span compressed, void *into, size_t *size)
{
    uint64_t memory_limit = MAX_DECOMPRESSED_FILE_SIZE;
    size_t consumed = 0, room = *size;
    *size = 0;
    lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, compressed.bytes, &consumed,
                                                compressed.size, into, size, room);
    if (result == LZMA_MEM_ERROR)
        memory_exhausted();
    return result == LZMA_OK ? DECOMPRESSED : result == LZMA_BUF_ERROR ? NEEDS_ROOM : DAMAGED;
}

// `size` goes in as the room and comes out as what was written.
static enum outcome decompress(enum compression compression, struct span compressed, void *into,
                               size_t *size)
{
    if (compression == COMPRESSION_ZSTD)
        return decompress_zstd(compressed, into, size);
    if (compression == COMPRESSION_XZ)
        return decompress_xz(compressed, into, size);
    return decompress_deflate(compression, compressed, into, size);
}

bool decompress_exactly(enum compression compression, struct span compressed, void *into,
                        size_t size)
{
    size_t written = size;
    return decompress(compression, compressed, into, &written) == DECOMPRESSED && written == size;
}

struct error *decompress_file(struct span compressed, void **bytes, size_t *size)
{
    for (size_t room = (compressed.size + 1) * USUAL_RATIO;; room *= 4) {
        *size = room = MIN_OF(room, (size_t)MAX_DECOMPRESSED_FILE_SIZE);
        *bytes = xmalloc(room);
        enum outcome outcome = decompress(compression_of(compressed), compressed, *bytes, size);
        if (outcome == DECOMPRESSED)
            return NULL;
        free(*bytes);
        *bytes = NULL;
        if (outcome == DAMAGED)
            return error_new("its compressed data is damaged");
        if (room == MAX_DECOMPRESSED_FILE_SIZE)
            return error_new("it decompresses to more than the limit of 1 GiB");
    }
}
