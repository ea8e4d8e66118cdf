#include "report/export/parquet/format/column.h"

#include "report/export/parquet/format/thrift.h"

#include <libdeflate.h>

enum {
    COMPRESSION_LEVEL = 7,
    LONGEST_BOUND = 128, // longer text would swell the footer
    DATA_PAGE = 0,
};

struct data_page {
    struct buffer compressed;
    size_t size;
    enum encoding encoding;
};

static void page_deinit(struct data_page *page)
{
    buffer_deinit(&page->compressed);
}

static void encode_values(struct buffer *out, const struct column_values *values,
                          enum parquet_type type, enum encoding encoding)
{
    if (type == PARQUET_TEXT)
        vector_each (start, &values->integers) {
            const char *text = values->text.bytes + *start;
            encode_u32(out, strlen(text));
            buffer_append_text(out, text);
        }
    else if (type == PARQUET_BOOLEAN)
        encode_plain_booleans(out, values->integers.items, values->integers.count);
    else if (encoding == ENCODING_DELTA)
        encode_deltas(out, values->integers.items, values->integers.count);
    else
        encode_plain_integers(out, values->integers.items, values->integers.count);
}

static struct data_page make_page(const struct column_values *values, enum parquet_type type,
                                  enum encoding encoding, ZSTD_CCtx *zstd)
{
    SCOPED(buffer_deinit) struct buffer body = {0};
    if (type == PARQUET_LIST)
        encode_levels(&body, &values->repetition_levels);
    encode_levels(&body, &values->definition_levels);
    encode_values(&body, values, type, encoding);
    struct data_page page = {.size = body.size, .encoding = encoding};
    size_t room = ZSTD_compressBound(body.size);
    page.compressed.size = ZSTD_compressCCtx(zstd, buffer_room(&page.compressed, room), room,
                                             body.bytes, body.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(page.compressed.size)) // the room is enough, so nothing else can be wrong
        memory_exhausted();
    return page;
}

// Differences suit ids and times, and plain values suit those that recur.
static struct data_page make_smallest_page(const struct column_values *values,
                                           enum parquet_type type, ZSTD_CCtx *zstd)
{
    struct data_page plain = make_page(values, type, ENCODING_PLAIN, zstd);
    if ((type != PARQUET_INTEGER && type != PARQUET_TIMESTAMP) || values->integers.count < 2)
        return plain;
    struct data_page deltas = make_page(values, type, ENCODING_DELTA, zstd);
    bool is_plain_smaller = plain.compressed.size <= deltas.compressed.size;
    page_deinit(is_plain_smaller ? &deltas : &plain);
    return is_plain_smaller ? plain : deltas;
}

static void append_page_header(struct buffer *out, const struct data_page *page, size_t value_count)
{
    struct thrift header = thrift_begin(out);
    thrift_i32(&header, 1, DATA_PAGE);
    thrift_i32(&header, 2, (int32_t)page->size);
    thrift_i32(&header, 3, (int32_t)page->compressed.size);
    thrift_i32(&header, 4,
               (int32_t)libdeflate_crc32(0, page->compressed.bytes, page->compressed.size));
    struct thrift data = thrift_begin_field(&header, 5);
    thrift_i32(&data, 1, (int32_t)value_count);
    thrift_i32(&data, 2, (int32_t)page->encoding);
    thrift_i32(&data, 3, ENCODING_RLE); // of the definition levels
    thrift_i32(&data, 4, ENCODING_RLE); // of the repetition levels
    thrift_end(&data);
    thrift_end(&header);
}

static bool is_less(const struct column_values *values, enum parquet_type type, int64_t a,
                    int64_t b)
{
    return type == PARQUET_TEXT ? strcmp(values->text.bytes + a, values->text.bytes + b) < 0
                                : a < b;
}

static void append_bound(struct buffer *out, const struct column_values *values,
                         enum parquet_type type, int64_t value)
{
    if (type == PARQUET_TEXT)
        buffer_append_text(out, values->text.bytes + value);
    else if (type == PARQUET_BOOLEAN)
        encode_plain_booleans(out, &value, 1);
    else
        encode_plain_integers(out, &value, 1);
}

static void find_bounds(const struct column_values *values, enum parquet_type type,
                        struct column_chunk *chunk)
{
    if (!values->integers.count)
        return;
    int64_t least = values->integers.items[0], most = least;
    vector_each (value, &values->integers) {
        least = is_less(values, type, *value, least) ? *value : least;
        most = is_less(values, type, most, *value) ? *value : most;
    }
    append_bound(&chunk->least, values, type, least);
    append_bound(&chunk->most, values, type, most);
    chunk->has_bounds = MAX_OF(chunk->least.size, chunk->most.size) <= LONGEST_BOUND;
}

void column_encode(struct column_values *values, enum parquet_type type, ZSTD_CCtx *zstd,
                   struct buffer *out, struct column_chunk *chunk)
{
    SCOPED(page_deinit) struct data_page page = make_smallest_page(values, type, zstd);
    size_t count = values->definition_levels.size, start = out->size;
    append_page_header(out, &page, count);
    *chunk = (struct column_chunk){.encoding = page.encoding,
                                   .value_count = count,
                                   .null_count = count - values->integers.count,
                                   .size = out->size - start + page.compressed.size,
                                   .uncompressed_size = out->size - start + page.size};
    buffer_append(out, page.compressed.bytes, page.compressed.size);
    find_bounds(values, type, chunk);
    column_values_deinit(values);
}

void column_values_deinit(struct column_values *values)
{
    vector_deinit(&values->integers);
    buffer_deinit(&values->text);
    buffer_deinit(&values->definition_levels);
    buffer_deinit(&values->repetition_levels);
    *values = (struct column_values){0};
}

void column_chunk_deinit(struct column_chunk *chunk)
{
    buffer_deinit(&chunk->least);
    buffer_deinit(&chunk->most);
}
