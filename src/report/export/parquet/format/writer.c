#include "report/export/parquet/format/writer.h"

#include "base/text.h"
#include "store/row.h"

enum {
    MOST_GROUP_SIZE = 8 << 20 // in bytes of values, before they are encoded
};

static const char magic[] = "PAR1";

static void put(struct parquet_writer *writer, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, writer->out);
    writer->file_size += size;
}

void parquet_writer_init(struct parquet_writer *writer, FILE *out, ZSTD_CCtx *zstd,
                         const struct parquet_column *columns, size_t column_count)
{
    *writer = (struct parquet_writer){out, zstd, columns, column_count,
                                      .values = xcalloc(column_count, sizeof *writer->values)};
    put(writer, magic, strlen(magic));
}

static void write_row_group(struct parquet_writer *writer)
{
    struct column_chunk *chunks = xcalloc(writer->column_count, sizeof *chunks);
    for (size_t i = 0; i < writer->column_count; i++) {
        SCOPED(buffer_deinit) struct buffer page = {0};
        column_encode(&writer->values[i], writer->columns[i].type, writer->zstd, &page, &chunks[i]);
        chunks[i].offset = writer->file_size;
        put(writer, page.bytes, page.size);
    }
    footer_add_row_group(&writer->footer, writer->columns, chunks, writer->column_count,
                         writer->group_row_count);
    for (size_t i = 0; i < writer->column_count; i++)
        column_chunk_deinit(&chunks[i]);
    free(chunks);
    writer->group_row_count = writer->group_size = 0;
}

static void end_value(struct parquet_writer *writer, size_t size)
{
    writer->group_size += size;
    if (++writer->next_column < writer->column_count)
        return;
    writer->next_column = 0;
    writer->row_count++;
    writer->group_row_count++;
    if (writer->group_size >= MOST_GROUP_SIZE)
        write_row_group(writer);
}

static void push(struct column_values *values, int64_t value)
{
    buffer_append_char(&values->definition_levels, (char)(value != SQL_NULL));
    if (value != SQL_NULL)
        vector_push(&values->integers, value);
}

void parquet_add_integer(struct parquet_writer *writer, int64_t value)
{
    push(&writer->values[writer->next_column], value);
    end_value(writer, sizeof value);
}

void parquet_add_text(struct parquet_writer *writer, const char *text)
{
    struct column_values *values = &writer->values[writer->next_column];
    size_t start = values->text.size;
    push(values, text ? (int64_t)start : SQL_NULL);
    if (text) {
        text_append_utf8(&values->text, text, strlen(text));
        buffer_append_char(&values->text, '\0');
    }
    end_value(writer, sizeof(int64_t) + values->text.size - start);
}

void parquet_add_list(struct parquet_writer *writer, const int64_t *values, size_t count)
{
    struct column_values *column = &writer->values[writer->next_column];
    for (size_t i = 0; i < count; i++) {
        buffer_append_char(&column->repetition_levels, (char)(i > 0));
        push(column, values[i]);
    }
    end_value(writer, count * sizeof *values);
}

void parquet_writer_finish(struct parquet_writer *writer)
{
    if (writer->group_row_count)
        write_row_group(writer);
    SCOPED(buffer_deinit) struct buffer end = {0};
    footer_encode(&writer->footer, writer->columns, writer->column_count, &end);
    encode_u32(&end, end.size);
    buffer_append_text(&end, magic);
    put(writer, end.bytes, end.size);
}

void parquet_writer_deinit(struct parquet_writer *writer)
{
    for (size_t i = 0; i < writer->column_count; i++)
        column_values_deinit(&writer->values[i]);
    free(writer->values);
    footer_deinit(&writer->footer);
}
