// The end of a Parquet file: its schema, and where each column of each row group lies, with the
// statistics by which engines skip them. Zero-initialised has no row group.
#pragma once

#include "report/export/parquet/format/column.h"

struct footer {
    struct buffer row_groups; // encoded already
    size_t row_group_count, row_count;
};

void footer_add_row_group(struct footer *footer, const struct parquet_column *columns,
                          const struct column_chunk *chunks, size_t column_count, size_t row_count);

// Appends the FileMetaData.
void footer_encode(const struct footer *footer, const struct parquet_column *columns,
                   size_t column_count, struct buffer *out);

void footer_deinit(struct footer *footer);
