// This works from the tables' descriptions, so a new SUMMED table needs no code here.
#include "profile/merge/added_profile.h"

#include "base/text.h"

void extra_rows_add(struct extra_rows *extra, enum table table, const void *row)
{
    void *copy =
        arena_allocate(&extra->text, table_descriptions[table].column_count * sizeof(int64_t));
    row_copy(copy, table, row, &extra->text);
    const struct labels_row *label = copy;
    if (table != TABLE_LABELS)
        vector_push(&extra->rows, (struct any_row){table, copy});
    else if (label->key && label->value)
        vector_push(&extra->labels, (struct label){label->key, label->value});
}

void extra_rows_deinit(struct extra_rows *extra)
{
    vector_deinit(&extra->rows);
    vector_deinit(&extra->labels);
    arena_deinit(&extra->text);
}

static uint32_t merged_id(struct added_profile *added, enum table table, uint32_t id)
{
    switch (table) {
    case TABLE_EVENTS:
        return added->event_ids[id];
    case TABLE_THREADS:
        return merge_thread(added, id);
    case TABLE_DSOS:
        return merge_dso(added, id);
    case TABLE_LOCATIONS:
        return added->location_ids[id];
    case TABLE_STACKS:
        return added->stack_ids[id];
    default:
        return 0;
    }
}

static int64_t combine(const struct column *column, int64_t a, int64_t b)
{
    if (a == SQL_NULL || b == SQL_NULL)
        return a == SQL_NULL ? b : a;
    if (text_equal(column->name, "longest_ns"))
        return MAX_OF(a, b);
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

void summed_rows_add(struct summed_rows *summed, struct added_profile *added, struct any_row row)
{
    const struct table_description *description = &table_descriptions[row.table];
    const struct column *end = description->columns + description->column_count;
    int64_t fields[MAX_COLUMNS];
    memcpy(fields, row.fields, description->column_count * sizeof *fields);
    SCOPED(buffer_deinit) struct buffer key = {0};
    buffer_append(&key, &row.table, sizeof row.table);
    for (const struct column *column = description->columns; column < end; column++) {
        int64_t *field = &fields[column->offset / sizeof *fields];
        if (column->kind == COLUMN_REFERENCE)
            *field = merged_id(added, column->target, (uint32_t)*field);
        if (column->kind == COLUMN_TEXT)
            key_append_text(&key, *(const char **)((char *)row.fields + column->offset));
        else if (column->kind != COLUMN_BIGINT && column->kind != COLUMN_ID &&
                 column->kind != COLUMN_PROFILE)
            buffer_append(&key, field, sizeof *field);
    }
    uint32_t id = intern_bytes(&summed->keys, key.bytes, key.size);
    if (id > summed->sums.rows.count) {
        extra_rows_add(&summed->sums, row.table, fields);
        return;
    }
    int64_t *sums = summed->sums.rows.items[id - 1].fields;
    for (const struct column *column = description->columns; column < end; column++) {
        size_t index = column->offset / sizeof *fields;
        if (column->kind == COLUMN_BIGINT)
            sums[index] = combine(column, sums[index], fields[index]);
    }
}

void summed_rows_deinit(struct summed_rows *summed)
{
    extra_rows_deinit(&summed->sums);
    interner_deinit(&summed->keys);
}
