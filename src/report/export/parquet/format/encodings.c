#include "report/export/parquet/format/encodings.h"

#include <endian.h>

enum {
    MINIBLOCK_SIZE = 32,
    MINIBLOCK_COUNT = 4,
    BLOCK_SIZE = MINIBLOCK_SIZE * MINIBLOCK_COUNT,
};

void encode_zigzag(struct buffer *out, int64_t value)
{
    buffer_append_varint(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

void encode_u32(struct buffer *out, size_t value)
{
    buffer_append(out, &(uint32_t){htole32((uint32_t)value)}, sizeof(uint32_t));
}

// The format also has bit-packed runs, but zstd does as much for levels that change often.
void encode_levels(struct buffer *out, const struct buffer *levels)
{
    SCOPED(buffer_deinit) struct buffer runs = {0};
    for (size_t first = 0, end; first < levels->size; first = end) {
        for (end = first; end < levels->size && levels->bytes[end] == levels->bytes[first];)
            end++;
        buffer_append_varint(&runs, (end - first) << 1);
        buffer_append_char(&runs, levels->bytes[first]);
    }
    encode_u32(out, runs.size);
    buffer_append(out, runs.bytes, runs.size);
}

void encode_plain_integers(struct buffer *out, const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_append(out, &(uint64_t){htole64((uint64_t)values[i])}, sizeof(uint64_t));
}

// Each value takes `width` bits, from the lowest bit of a byte upwards.
static void pack_bits(struct buffer *out, const uint64_t *values, size_t count, unsigned width)
{
    unsigned byte = 0, used = 0;
    for (size_t i = 0; i < count; i++)
        for (unsigned done = 0, step; done < width; done += step) {
            step = MIN_OF(8 - used, width - done);
            byte |= (unsigned)(values[i] >> done & 0xff) << used;
            used = (used + step) % 8;
            if (!used) {
                buffer_append_char(out, (char)byte);
                byte = 0;
            }
        }
    if (used)
        buffer_append_char(out, (char)byte);
}

void encode_plain_booleans(struct buffer *out, const int64_t *values, size_t count)
{
    pack_bits(out, (const uint64_t *)values, count, 1);
}

// The value before the first is read too. Differences wrap around, as the format says.
static void encode_block(struct buffer *out, const int64_t *values, size_t count)
{
    uint64_t deltas[BLOCK_SIZE] = {0}, bits[MINIBLOCK_COUNT] = {0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = (uint64_t)values[i] - (uint64_t)(values - 1)[i];
        least = MIN_OF(least, (int64_t)deltas[i]);
    }
    for (size_t i = 0; i < count; i++) {
        deltas[i] -= (uint64_t)least;
        bits[i / MINIBLOCK_SIZE] |= deltas[i];
    }
    encode_zigzag(out, least);
    uint8_t widths[MINIBLOCK_COUNT];
    for (size_t i = 0; i < MINIBLOCK_COUNT; i++)
        widths[i] = (uint8_t)(bits[i] ? 64 - __builtin_clzll(bits[i]) : 0);
    buffer_append(out, widths, sizeof widths);
    for (size_t i = 0; i < MINIBLOCK_COUNT; i++)
        pack_bits(out, &deltas[i * MINIBLOCK_SIZE], MINIBLOCK_SIZE, widths[i]);
}

void encode_deltas(struct buffer *out, const int64_t *values, size_t count)
{
    buffer_append_varint(out, BLOCK_SIZE);
    buffer_append_varint(out, MINIBLOCK_COUNT);
    buffer_append_varint(out, count);
    encode_zigzag(out, values[0]);
    for (size_t first = 1; first < count; first += BLOCK_SIZE)
        encode_block(out, &values[first], MIN_OF(count - first, (size_t)BLOCK_SIZE));
}
