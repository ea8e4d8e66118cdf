// Runs one SQL statement on either database and streams its result.
#pragma once

#include "store/store.h"

enum value_type {
    VALUE_NULL,
    VALUE_INTEGER, // booleans too
    VALUE_REAL,
    VALUE_TEXT, // timestamps too: "2024-05-01 12:00:00.000000", in UTC
};

struct value {
    enum value_type type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

static inline struct value integer_value(int64_t integer)
{
    return (struct value){VALUE_INTEGER, .integer = integer};
}

static inline struct value text_value(const char *text)
{
    return (struct value){text ? VALUE_TEXT : VALUE_NULL, .text = text};
}

struct query;

// Parameters are written $1, $2 and so on. A store runs one query at a time.
MUST_CHECK struct error *query_start(struct store *store, const char *sql,
                                     const struct value *parameters, size_t parameter_count,
                                     struct query **query);
size_t query_column_count(const struct query *query);
const char *query_column_name(const struct query *query, size_t column);
// The next row's values, valid until the next call. NULL at the end, or after a failure.
const struct value *query_next(struct query *query);
// Frees the query, read to its end or not, and gives the failure if there was one.
MUST_CHECK struct error *query_finish(struct query *query);
