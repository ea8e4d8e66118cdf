// The description of the tables that schema/generate.py makes.
#pragma once

#include "base/arena.h"
#include "store/row.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    FORMAT_VERSION = 2
};

enum column_kind {
    COLUMN_ID,
    COLUMN_PROFILE,
    COLUMN_REFERENCE,
    COLUMN_INTEGER,
    COLUMN_BIGINT,
    COLUMN_BOOLEAN,
    COLUMN_TIMESTAMP,
    COLUMN_TEXT,
};

struct column {
    const char *name;
    enum column_kind kind;
    enum table target; // the table whose ids it holds, if it holds ids
    size_t offset;     // in the row's struct
    int since;         // the format version that added it
};

struct table_description {
    const char *name;
    const char *column_names; // separated by commas
    size_t column_count;
    const struct column *columns;
    unsigned traits; // of enum table_trait, which tables.sql explains
    int since;
};

extern const struct table_description table_descriptions[TABLE_COUNT];
extern const char sqlite_schema[], sqlite_upgrade[], sqlite_profile_indexes[];
extern const char postgresql_schema[], postgresql_upgrade[];
// The names of each version's tables, views and sequences, with spaces between them.
extern const char version_1_relations[], version_2_relations[];
// The tables and views that version 1 lacks, and the columns that its own lack. NULL ends them.
extern const char *const added_names[];

static inline bool table_has_ids(enum table table)
{
    return table_descriptions[table].columns[0].kind == COLUMN_ID;
}

static inline bool table_is(enum table table, enum table_trait trait)
{
    return table_descriptions[table].traits & trait;
}

// One bit for each table.
typedef uint64_t table_set;
#define TABLE_BIT(table) ((table_set)1 << (table))
_Static_assert(TABLE_COUNT <= 64, "a table_set has a bit for each table");

table_set table_set_with(enum table_trait trait);

// NULL if the table has no such column.
const struct column *table_column(enum table table, const char *name);

// Copies a row of `table`, and puts a copy of its text into `text`.
void row_copy(void *to, enum table table, const void *from, struct arena *text);

// The table in whose id range the first column lies: itself, samples for the tables that extend a
// sample, and profiles for labels and id_ranges.
static inline enum table table_keyed_by(enum table table)
{
    return table_descriptions[table].columns[0].target;
}

// A profile's ids: in each table those from `offset + 1` to `offset + count`.
struct id_ranges {
    int64_t offset[TABLE_COUNT], count[TABLE_COUNT];
};

static inline int64_t id_ranges_profile(const struct id_ranges *ranges)
{
    return ranges->offset[TABLE_PROFILES] + 1;
}
