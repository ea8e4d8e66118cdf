#include "store/load/row_codec.h"

#include "base/text.h"

enum {
    MAX_VARINT_SIZE = 10,
    MAX_NUMBERS_SIZE = MAX_COLUMNS * MAX_VARINT_SIZE,
};

static inline char *put_difference(char *out, uint64_t difference)
{
    uint64_t rest = (difference << 1) ^ -(difference >> 63);
    for (; rest >= 0x80; rest >>= 7)
        *out++ = (char)(rest | 0x80);
    *out++ = (char)rest;
    return out;
}

static inline uint64_t take_difference(const char **in)
{
    uint64_t folded = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = (uint8_t) * (*in)++;
        folded |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (folded >> 1) ^ -(folded & 1);
    }
}

// A byte that says whether there is text, then the text and its NUL.
static void put_text(struct buffer *batch, const char *text)
{
    buffer_append_char(batch, (char)(text != NULL));
    if (text) {
        text_append_utf8(batch, text, strlen(text));
        buffer_append_char(batch, '\0');
    }
}

static struct value take_text(const char **in)
{
    if (!*(*in)++)
        return (struct value){.type = VALUE_NULL};
    const char *text = *in;
    *in += strlen(text) + 1;
    return (struct value){VALUE_TEXT, .text = text};
}

void row_encode(struct row_encoder *encoder, enum table table, const void *row)
{
    const struct column *columns = table_descriptions[table].columns;
    size_t column_count = table_descriptions[table].column_count;
    struct buffer *batch = &encoder->batch;
    char *out = buffer_room(batch, MAX_NUMBERS_SIZE);
    for (size_t i = 0; i < column_count; i++) {
        const void *field = (const char *)row + columns[i].offset;
        if (columns[i].kind == COLUMN_TEXT) {
            batch->size = (size_t)(out - batch->bytes);
            put_text(batch, *(const char *const *)field);
            out = buffer_room(batch, MAX_NUMBERS_SIZE);
        } else if (columns[i].kind != COLUMN_ID && columns[i].kind != COLUMN_PROFILE) {
            uint64_t number = *(const uint64_t *)field;
            uint64_t difference = number - encoder->previous[i];
            encoder->previous[i] = number;
            out = put_difference(out, difference);
        }
    }
    batch->size = (size_t)(out - batch->bytes);
}

bool row_decoder_has_row(struct row_decoder *decoder)
{
    if (LIKELY(decoder->position < decoder->batch.size))
        return true;
    if (decoder->error || *decoder->is_cancelled)
        return false;
    decoder->position = 0;
    decoder->error = spool_take(decoder->spool, decoder->table, &decoder->batch);
    return decoder->batch.size > 0;
}

static inline struct value number_value(struct row_decoder *decoder, const struct column *column,
                                        size_t index, int64_t number)
{
    if (number == SQL_NULL)
        return (struct value){.type = VALUE_NULL};
    if (column->kind == COLUMN_REFERENCE)
        return number ? integer_value(number + decoder->ranges->offset[column->target])
                      : (struct value){.type = VALUE_NULL};
    if (column->kind == COLUMN_BIGINT)
        return integer_value(number);
    if (column->kind == COLUMN_INTEGER)
        return integer_value((int32_t)number);
    if (column->kind == COLUMN_BOOLEAN)
        return integer_value(number != 0);
    decoder->timestamps[index] = timestamp_format(number / 1000);
    return text_value(decoder->timestamps[index].text);
}

static column_set columns_that_always_vary(enum table table)
{
    column_set columns = 0;
    for (size_t i = 0; i < table_descriptions[table].column_count; i++) {
        enum column_kind kind = table_descriptions[table].columns[i].kind;
        columns |=
            (column_set)(kind == COLUMN_ID || kind == COLUMN_TEXT || kind == COLUMN_TIMESTAMP) << i;
    }
    return columns;
}

bool row_decode(struct row_decoder *decoder)
{
    if (!row_decoder_has_row(decoder))
        return false;
    const struct column *columns = table_descriptions[decoder->table].columns;
    size_t column_count = table_descriptions[decoder->table].column_count;
    const char *in = decoder->batch.bytes + decoder->position;
    decoder->row_count++;
    column_set changed = 0;
    for (size_t i = 0; i < column_count; i++) {
        struct value *value = &decoder->values[i];
        if (columns[i].kind == COLUMN_ID) {
            *value = integer_value(decoder->ranges->offset[decoder->table] + decoder->row_count);
        } else if (columns[i].kind == COLUMN_PROFILE) {
            *value = integer_value(id_ranges_profile(decoder->ranges));
        } else if (columns[i].kind == COLUMN_TEXT) {
            *value = take_text(&in);
        } else {
            uint64_t difference = take_difference(&in);
            changed |= (column_set)(difference != 0) << i;
            decoder->previous[i] += difference;
            *value = number_value(decoder, &columns[i], i, (int64_t)decoder->previous[i]);
        }
    }
    decoder->position = (size_t)(in - decoder->batch.bytes);
    decoder->varying = LIKELY(decoder->row_count > 1) ? decoder->varying | changed
                                                      : columns_that_always_vary(decoder->table);
    return true;
}

void row_decoder_rewind(struct row_decoder *decoder)
{
    spool_rewind(decoder->spool, decoder->table);
    decoder->batch.size = decoder->position = 0;
    decoder->row_count = 0;
    memset(decoder->previous, 0, sizeof decoder->previous);
}

void row_decoder_deinit(struct row_decoder *decoder)
{
    buffer_deinit(&decoder->batch);
    error_free(decoder->error);
}
