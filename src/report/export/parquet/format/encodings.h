// The encodings of values and levels that Parquet's Encodings.md defines. Each appends to `out`.
#pragma once

#include "base/buffer.h"

// The numbers are those of parquet.thrift.
enum encoding {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA = 5,
};

void encode_zigzag(struct buffer *out, int64_t value);
void encode_u32(struct buffer *out, size_t value);

// Levels that are 0 or 1, a byte each, as runs with their size before them.
void encode_levels(struct buffer *out, const struct buffer *levels);

void encode_plain_integers(struct buffer *out, const int64_t *values, size_t count);
void encode_plain_booleans(struct buffer *out, const int64_t *values, size_t count);
// There must be at least one value.
void encode_deltas(struct buffer *out, const int64_t *values, size_t count);
