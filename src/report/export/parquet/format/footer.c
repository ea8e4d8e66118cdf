// The structs, the ids of their fields and the numbers below are those of parquet.thrift.
#include "report/export/parquet/format/footer.h"

#include "base/version.h"
#include "report/export/parquet/format/thrift.h"

enum {
    ABSENT = -1,
    TYPE_BOOLEAN = 0,
    TYPE_INT64 = 2,
    TYPE_BYTE_ARRAY = 6,
    REQUIRED = 0,
    OPTIONAL = 1,
    REPEATED = 2,
    CONVERTED_UTF8 = 0,
    CONVERTED_LIST = 3,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CODEC_ZSTD = 6,
};

static const struct {
    int32_t physical, converted;
} types[] = {
    [PARQUET_INTEGER] = {TYPE_INT64, ABSENT},
    [PARQUET_BOOLEAN] = {TYPE_BOOLEAN, ABSENT},
    [PARQUET_TIMESTAMP] = {TYPE_INT64, CONVERTED_TIMESTAMP_MICROS},
    [PARQUET_TEXT] = {TYPE_BYTE_ARRAY, CONVERTED_UTF8},
    [PARQUET_LIST] = {TYPE_INT64, CONVERTED_LIST},
};

// A list is a group that holds a repeated group that holds the element.
static const char list_name[] = "list", element_name[] = "element";

static void add_statistics(struct thrift *metadata, const struct column_chunk *chunk)
{
    struct thrift statistics = thrift_begin_field(metadata, 12);
    thrift_i64(&statistics, 3, (int64_t)chunk->null_count);
    if (chunk->has_bounds) {
        thrift_binary(&statistics, 5, chunk->most.bytes, chunk->most.size);
        thrift_binary(&statistics, 6, chunk->least.bytes, chunk->least.size);
    }
    thrift_end(&statistics);
}

static void add_chunk(struct buffer *out, const struct parquet_column *column,
                      const struct column_chunk *chunk)
{
    struct thrift outer = thrift_begin(out);
    thrift_i64(&outer, 2, 0); // file_offset, which is required but no longer used
    struct thrift metadata = thrift_begin_field(&outer, 3);
    thrift_i32(&metadata, 1, types[column->type].physical);
    thrift_list(&metadata, 2, THRIFT_I32, 2);
    thrift_i32(&metadata, THRIFT_ELEMENT, ENCODING_RLE);
    thrift_i32(&metadata, THRIFT_ELEMENT, (int32_t)chunk->encoding);
    const char *path[] = {column->name, list_name, element_name};
    size_t depth = column->type == PARQUET_LIST ? COUNT_OF(path) : 1;
    thrift_list(&metadata, 3, THRIFT_BINARY, depth);
    for (size_t i = 0; i < depth; i++)
        thrift_text(&metadata, THRIFT_ELEMENT, path[i]);
    thrift_i32(&metadata, 4, CODEC_ZSTD);
    thrift_i64(&metadata, 5, (int64_t)chunk->value_count);
    thrift_i64(&metadata, 6, (int64_t)chunk->uncompressed_size);
    thrift_i64(&metadata, 7, (int64_t)chunk->size);
    thrift_i64(&metadata, 9, (int64_t)chunk->offset);
    add_statistics(&metadata, chunk);
    thrift_end(&metadata);
    thrift_end(&outer);
}

void footer_add_row_group(struct footer *footer, const struct parquet_column *columns,
                          const struct column_chunk *chunks, size_t column_count, size_t row_count)
{
    struct thrift group = thrift_begin(&footer->row_groups);
    size_t size = 0;
    thrift_list(&group, 1, THRIFT_STRUCT, column_count);
    for (size_t i = 0; i < column_count; i++) {
        add_chunk(&footer->row_groups, &columns[i], &chunks[i]);
        size += chunks[i].uncompressed_size;
    }
    thrift_i64(&group, 2, (int64_t)size);
    thrift_i64(&group, 3, (int64_t)row_count);
    thrift_end(&group);
    footer->row_group_count++;
    footer->row_count += row_count;
}

struct schema_element {
    int32_t type, repetition;
    const char *name;
    int32_t child_count, converted_type;
};

static void add_element(struct buffer *out, struct schema_element element)
{
    struct thrift thrift = thrift_begin(out);
    if (element.type != ABSENT)
        thrift_i32(&thrift, 1, element.type);
    if (element.repetition != ABSENT)
        thrift_i32(&thrift, 3, element.repetition);
    thrift_text(&thrift, 4, element.name);
    if (element.child_count)
        thrift_i32(&thrift, 5, element.child_count);
    if (element.converted_type != ABSENT)
        thrift_i32(&thrift, 6, element.converted_type);
    thrift_end(&thrift);
}

static void add_schema(struct thrift *file, const struct parquet_column *columns, size_t count)
{
    size_t element_count = 1;
    for (size_t i = 0; i < count; i++)
        element_count += columns[i].type == PARQUET_LIST ? 3 : 1;
    thrift_list(file, 2, THRIFT_STRUCT, element_count);
    struct buffer *out = file->out;
    add_element(out, (struct schema_element){ABSENT, ABSENT, "schema", (int32_t)count, ABSENT});
    for (const struct parquet_column *column = columns; column < columns + count; column++) {
        int32_t type = types[column->type].physical, converted = types[column->type].converted;
        if (column->type != PARQUET_LIST) {
            add_element(out, (struct schema_element){type, OPTIONAL, column->name, 0, converted});
            continue;
        }
        add_element(out, (struct schema_element){ABSENT, REQUIRED, column->name, 1, converted});
        add_element(out, (struct schema_element){ABSENT, REPEATED, list_name, 1, ABSENT});
        add_element(out, (struct schema_element){type, REQUIRED, element_name, 0, ABSENT});
    }
}

// Readers trust the bounds only of a column that is said to be in its type's own order.
static void add_column_orders(struct thrift *file, size_t count)
{
    thrift_list(file, 7, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        struct thrift order = thrift_begin(file->out);
        struct thrift type_defined_order = thrift_begin_field(&order, 1);
        thrift_end(&type_defined_order);
        thrift_end(&order);
    }
}

void footer_encode(const struct footer *footer, const struct parquet_column *columns,
                   size_t column_count, struct buffer *out)
{
    struct thrift file = thrift_begin(out);
    thrift_i32(&file, 1, 1); // the version of the format
    add_schema(&file, columns, column_count);
    thrift_i64(&file, 3, (int64_t)footer->row_count);
    thrift_list(&file, 4, THRIFT_STRUCT, footer->row_group_count);
    buffer_append(out, footer->row_groups.bytes, footer->row_groups.size);
    thrift_text(&file, 6, "perf2db version " PERF2DB_VERSION " (build release)");
    add_column_orders(&file, column_count);
    thrift_end(&file);
}

void footer_deinit(struct footer *footer)
{
    buffer_deinit(&footer->row_groups);
}
