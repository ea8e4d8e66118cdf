#include "report/export/parquet/format/thrift.h"

#include "report/export/parquet/format/encodings.h"

static void begin_value(struct thrift *thrift, unsigned id, enum thrift_type type)
{
    if (id == THRIFT_ELEMENT)
        return;
    buffer_append_char(thrift->out, (char)((id - thrift->last_id) << 4 | type));
    thrift->last_id = id;
}

struct thrift thrift_begin_field(struct thrift *parent, unsigned id)
{
    begin_value(parent, id, THRIFT_STRUCT);
    return thrift_begin(parent->out);
}

void thrift_end(struct thrift *thrift)
{
    buffer_append_char(thrift->out, 0);
}

void thrift_i32(struct thrift *thrift, unsigned id, int32_t value)
{
    begin_value(thrift, id, THRIFT_I32);
    encode_zigzag(thrift->out, value);
}

void thrift_i64(struct thrift *thrift, unsigned id, int64_t value)
{
    begin_value(thrift, id, THRIFT_I64);
    encode_zigzag(thrift->out, value);
}

void thrift_binary(struct thrift *thrift, unsigned id, const void *bytes, size_t size)
{
    begin_value(thrift, id, THRIFT_BINARY);
    buffer_append_varint(thrift->out, size);
    buffer_append(thrift->out, bytes, size);
}

void thrift_text(struct thrift *thrift, unsigned id, const char *text)
{
    thrift_binary(thrift, id, text, strlen(text));
}

void thrift_list(struct thrift *thrift, unsigned id, enum thrift_type type, size_t count)
{
    enum {
        LONG_FORM = 15
    };
    begin_value(thrift, id, THRIFT_LIST);
    buffer_append_char(thrift->out, (char)(MIN_OF(count, (size_t)LONG_FORM) << 4 | type));
    if (count >= LONG_FORM)
        buffer_append_varint(thrift->out, count);
}
