// Rows in aligned columns. On a terminal the widest text is shortened until a row fits a line, and
// the last columns are named instead of shown if that is not enough.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "store/query.h"

#include <stdio.h>

struct text_column {
    const char *name;
    size_t width; // in terminal cells
    int decimals;
    bool has_text;
    bool is_number; // even where it is given as text, such as "2.5 ms"
};

struct text_table {
    FILE *out;
    VECTOR(struct text_column) columns;
    VECTOR(struct value) cells; // of the rows that wait
    struct arena names, texts;
    struct buffer scratch;
    size_t shown_count; // of the columns
    bool has_started, is_fitted;
    bool favours_text; // the numbers after the last text are left out before text is shortened
};

void text_table_init(struct text_table *table, FILE *out);
void text_table_add_column(struct text_table *table, const char *name, bool is_number);
// Rows are printed a page at a time, so memory stays bounded.
void text_table_add_row(struct text_table *table, const struct value *row);
// Prints the rows that wait.
void text_table_flush(struct text_table *table);
void text_table_deinit(struct text_table *table);
