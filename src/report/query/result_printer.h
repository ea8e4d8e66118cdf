// Prints a query's result for people or for programs.
#pragma once

#include "store/query.h"

#include <stdio.h>

enum result_format {
    RESULT_TABLE,   // aligned, and fitted to the terminal if the output is one
    RESULT_CSV,     // RFC 4180; text that a spreadsheet would run gets an apostrophe before it
    RESULT_RAW_CSV, // without that apostrophe
    RESULT_JSON,    // an array with one object a row
};

#define RESULT_FORMAT_NAMES "table, csv, raw-csv or json"

// From the value of --format; NULL means a table. An error is wrong usage.
MUST_CHECK struct error *result_format_parse(const char *name, enum result_format *format);

struct result_style {
    enum result_format format;
    size_t most_rows; // 0 for all
    // For a query of perf2db's own, the unit of its periods. Its table is then made readable: see
    // readable_rows.h.
    const char *unit;
};

// Prints the rows, finishes the query and gives its failure. `row_count` may be NULL.
MUST_CHECK struct error *result_print(struct query *query, struct result_style style, FILE *out,
                                      size_t *row_count);

// Prints rows that are in memory, one after the other in `values`, as CSV or JSON.
void result_print_values(const char *const *names, size_t column_count, const struct value *values,
                         size_t row_count, enum result_format format, FILE *out);
