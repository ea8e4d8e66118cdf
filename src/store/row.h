// Rows as C structs, one for each table of schema/tables.sql: `struct samples_row` and so on.
//
// Ids in a row are local: they count from 1 in each table of each profile, in the order in which
// the rows are added, and a reference of 0 is NULL. The store makes them unique, and fills in `id`
// and `profile_id` itself. Text is any C string, or NULL; the store makes it valid UTF-8.
// A TIMESTAMP is nanoseconds since 1970.
#pragma once

#include "generated/rows.h"

// NULL in an integer column that allows it. Addresses use all 64 bits, so this is a pattern that
// is no valid address on any architecture, rather than a round number such as INT64_MIN.
#define SQL_NULL ((int64_t)0x9e5ab1e0c0de7a11ULL)

typedef void row_visitor(void *context, const void *row);

// For the many fields in which 0 means unknown.
static inline int64_t null_if_zero(uint64_t value)
{
    return value ? (int64_t)value : SQL_NULL;
}

static inline uint64_t zero_if_null(int64_t value)
{
    return value == SQL_NULL ? 0 : (uint64_t)value;
}
