// Writes structs in Thrift's compact protocol, as Parquet's page headers and footer are.
#pragma once

#include "base/buffer.h"

enum thrift_type {
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
};

// In place of a field's id, for a value that is an element of a list or stands alone.
enum {
    THRIFT_ELEMENT = 0
};

// A struct that is being written. Each field's id must be 1 to 15 more than the one before.
struct thrift {
    struct buffer *out;
    unsigned last_id;
};

static inline struct thrift thrift_begin(struct buffer *out)
{
    return (struct thrift){out, 0};
}

struct thrift thrift_begin_field(struct thrift *parent, unsigned id);
void thrift_end(struct thrift *thrift);

void thrift_i32(struct thrift *thrift, unsigned id, int32_t value);
void thrift_i64(struct thrift *thrift, unsigned id, int64_t value);
void thrift_binary(struct thrift *thrift, unsigned id, const void *bytes, size_t size);
void thrift_text(struct thrift *thrift, unsigned id, const char *text);
// The elements must follow.
void thrift_list(struct thrift *thrift, unsigned id, enum thrift_type type, size_t count);
