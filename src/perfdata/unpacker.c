#include "perfdata/unpacker.h"

#include <zstd_errors.h>

enum {
    MAX_RATIO = 10000,
    SIZE_FREE_OF_RATIO = 256 << 20,
};

bool has_zstd_magic(struct span start)
{
    // pzstd begins with a skippable frame.
    return start.size >= 4 && (memcmp(start.bytes, "\x28\xb5\x2f\xfd", 4) == 0 ||
                               memcmp(start.bytes, "\x50\x2a\x4d\x18", 4) == 0);
}

void unpacker_give(struct unpacker *unpacker, struct span piece)
{
    if (!unpacker->stream)
        unpacker->stream = ZSTD_createDStream();
    if (!unpacker->stream)
        memory_exhausted();
    unpacker->input = (ZSTD_inBuffer){piece.bytes, piece.size, 0};
    unpacker->has_more = piece.size && !unpacker->damage;
}

struct error *unpacker_take(struct unpacker *unpacker, void *into, size_t capacity, size_t *size)
{
    ZSTD_outBuffer output = {into, capacity, 0};
    size_t position = unpacker->input.pos;
    size_t result = ZSTD_decompressStream(unpacker->stream, &output, &unpacker->input);
    *size = output.pos;
    unpacker->packed_size += unpacker->input.pos - position;
    unpacker->unpacked_size += output.pos;
    unpacker->is_mid_frame = result != 0;
    unpacker->has_more = !ZSTD_isError(result) && (unpacker->input.pos < unpacker->input.size ||
                                                   (result && output.pos == capacity));
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        memory_exhausted();
    if (ZSTD_isError(result))
        unpacker->damage = ZSTD_getErrorName(result);
    if (unpacker->unpacked_size > SIZE_FREE_OF_RATIO &&
        unpacker->unpacked_size / MAX_RATIO > unpacker->packed_size)
        return error_new("it decompresses to over %d times its size, which is the limit",
                         MAX_RATIO);
    return NULL;
}

void unpacker_deinit(struct unpacker *unpacker)
{
    ZSTD_freeDStream(unpacker->stream);
}
