// Rows on their way to the database. A number is kept as the varint of its difference from the row
// before, so a sample takes about 10 bytes instead of 64, and most loads need no spool file.
#pragma once

#include "store/load/spool.h"
#include "store/query.h"
#include "store/schema.h"
#include "store/timestamp.h"

#include <stdatomic.h>

// A load has one for each table. It is ready when zeroed.
struct row_encoder {
    struct buffer batch;
    uint64_t previous[MAX_COLUMNS];
};

void row_encode(struct row_encoder *encoder, enum table table, const void *row);

typedef uint64_t column_set; // a bit for each column of a table
_Static_assert(MAX_COLUMNS <= 64, "a column_set is too small");

// Gives a table's spooled rows as the database stores them: with its ids, and timestamps as text.
struct row_decoder {
    enum table table;
    struct spool *spool;
    const struct id_ranges *ranges;
    const atomic_bool *is_cancelled;

    struct buffer batch;
    size_t position;
    int64_t row_count;
    uint64_t previous[MAX_COLUMNS];
    struct value values[MAX_COLUMNS];
    column_set varying; // all but the numbers that have been the same in every row so far
    struct timestamp_text timestamps[MAX_COLUMNS];
    struct error *error;
};

// Whether a row is waiting. More may come later.
bool row_decoder_has_row(struct row_decoder *decoder);
// Puts the next row into `values`, if one is waiting.
bool row_decode(struct row_decoder *decoder);
// Starts again at the first row. The spool must keep its batches.
void row_decoder_rewind(struct row_decoder *decoder);
void row_decoder_deinit(struct row_decoder *decoder);
