#include "perfdata/file/decompressor.h"

#include <zstd_errors.h>

enum {
    MAX_RATIO = 10000,
    SIZE_FREE_OF_RATIO = 256 << 20,
};

struct error *decompression_check_ratio(uint64_t compressed_size, uint64_t decompressed_size)
{
    if (decompressed_size > SIZE_FREE_OF_RATIO && decompressed_size / MAX_RATIO > compressed_size)
        return error_new("it decompresses to over %d times its size, which is the limit",
                         MAX_RATIO);
    return NULL;
}

void decompressor_give(struct decompressor *decompressor, struct span piece)
{
    if (!decompressor->stream)
        decompressor->stream = ZSTD_createDStream();
    if (!decompressor->stream)
        memory_exhausted();
    decompressor->input = (ZSTD_inBuffer){piece.bytes, piece.size, 0};
    decompressor->has_more = piece.size && !decompressor->damage;
}

struct error *decompressor_take(struct decompressor *decompressor, void *into, size_t capacity,
                                size_t *size)
{
    ZSTD_outBuffer output = {into, capacity, 0};
    size_t position = decompressor->input.pos;
    size_t result = ZSTD_decompressStream(decompressor->stream, &output, &decompressor->input);
    *size = output.pos;
    decompressor->compressed_size += decompressor->input.pos - position;
    decompressor->decompressed_size += output.pos;
    decompressor->has_more =
        !ZSTD_isError(result) &&
        (decompressor->input.pos < decompressor->input.size || (result && output.pos == capacity));
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        memory_exhausted();
    if (ZSTD_isError(result))
        decompressor->damage = ZSTD_getErrorName(result);
    return decompression_check_ratio(decompressor->compressed_size,
                                     decompressor->decompressed_size);
}

void decompressor_deinit(struct decompressor *decompressor)
{
    ZSTD_freeDStream(decompressor->stream);
}
