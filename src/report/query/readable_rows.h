// Turns the rows of a named query, whose columns are exact and made for programs, into a table that
// reads well. It goes by the columns' names:
//
//   *period, *_ns, *_ms        become times such as "775.9 ms", or else are headed by their unit
//   function, caller, callee   show their binary in brackets where the code has no name
//   started_at                 starts with ~ unless started_at_is_exact
//   unit, total_samples        are left out, like others that are there only for programs
//   measure                    if it is 'share', changes are shown as those of the shares
#pragma once

#include "report/query/text_table.h"

struct readable_column {
    size_t index;        // in the query's row
    size_t dso_index;    // of the binary that stands in for a NULL; SIZE_MAX if there is none
    size_t exact_index;  // of the flag that a time is no guess; likewise
    double ns_per_count; // 0 unless it holds a time
    bool is_dso;
};

struct readable_rows {
    struct text_table *table;
    VECTOR(struct readable_column) columns;
    size_t samples_index; // SIZE_MAX if the query has no such column
    VECTOR(struct value) row;
};

// Gives the table its columns. `unit` is that of the periods. `first_row` may be NULL.
void readable_rows_init(struct readable_rows *rows, struct text_table *table,
                        const struct query *query, const struct value *first_row, const char *unit);
void readable_rows_add(struct readable_rows *rows, const struct value *row);
void readable_rows_deinit(struct readable_rows *rows);
