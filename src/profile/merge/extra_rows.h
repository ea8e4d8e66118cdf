// What a merge takes from a profile besides its model: the labels, and the rows of SUMMED tables.
// Both structs are empty when zeroed.
#pragma once

#include "base/interner.h"
#include "store/load/load.h"
#include "store/schema.h"

struct any_row {
    enum table table;
    void *fields;
};

struct extra_rows {
    VECTOR(struct any_row) rows;
    label_list labels;
    struct arena text;
};

static inline table_set extra_tables(void)
{
    return table_set_with(TRAIT_SUMMED) | TABLE_BIT(TABLE_LABELS);
}

// Copies a row of one of those tables.
void extra_rows_add(struct extra_rows *extra, enum table table, const void *row);
void extra_rows_deinit(struct extra_rows *extra);

struct summed_rows {
    struct extra_rows sums; // the row for key `id` is item `id - 1`
    struct interner keys;
};

struct added_profile;

// Adds a row of the added profile to the one that differs from it only in its amounts.
void summed_rows_add(struct summed_rows *summed, struct added_profile *added, struct any_row row);
void summed_rows_deinit(struct summed_rows *summed);
