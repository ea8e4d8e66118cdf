// Writes one Parquet file, row by row. It holds one row group in memory, whose size is bounded.
#pragma once

#include "report/export/parquet/format/footer.h"

#include <stdio.h>

struct parquet_writer {
    FILE *out;
    ZSTD_CCtx *zstd;
    const struct parquet_column *columns;
    size_t column_count, next_column;
    struct column_values *values;
    size_t row_count, group_row_count, group_size;
    size_t file_size;
    struct footer footer;
};

// The columns and the context must outlive the writer. The caller checks `out` for errors.
void parquet_writer_init(struct parquet_writer *writer, FILE *out, ZSTD_CCtx *zstd,
                         const struct parquet_column *columns, size_t column_count);

// Each gives the next column its value, and the last column ends the row.
void parquet_add_integer(struct parquet_writer *writer, int64_t value); // SQL_NULL is NULL
void parquet_add_text(struct parquet_writer *writer, const char *text); // it is made valid UTF-8
void parquet_add_list(struct parquet_writer *writer, const int64_t *values, size_t count);

void parquet_writer_finish(struct parquet_writer *writer);
void parquet_writer_deinit(struct parquet_writer *writer);
