// A column of a Parquet file, and its values in the row group that is being filled.
#pragma once

#include "report/export/parquet/format/encodings.h"

#include <zstd.h>

// All but a list allow NULL.
enum parquet_type {
    PARQUET_INTEGER,
    PARQUET_BOOLEAN,
    PARQUET_TIMESTAMP, // microseconds since 1970, in UTC
    PARQUET_TEXT,
    PARQUET_LIST, // of one or more integers
};

struct parquet_column {
    const char *name;
    enum parquet_type type;
};

// Zero-initialised is empty.
struct column_values {
    VECTOR(int64_t) integers; // for text, where each starts in `text`
    struct buffer text;       // each string ends with a NUL
    // A byte for each value or NULL. A definition level of 0 marks NULL, and a repetition level of
    // 0 the start of a list.
    struct buffer definition_levels, repetition_levels;
};

// What the footer says of one column in one row group.
struct column_chunk {
    enum encoding encoding;
    size_t value_count, null_count;
    size_t offset, size, uncompressed_size;
    bool has_bounds;
    struct buffer least, most;
};

// Appends the values as one compressed page, fills in all of `chunk` but its offset, and leaves
// `values` empty.
void column_encode(struct column_values *values, enum parquet_type type, ZSTD_CCtx *zstd,
                   struct buffer *out, struct column_chunk *chunk);

void column_values_deinit(struct column_values *values);
void column_chunk_deinit(struct column_chunk *chunk);
