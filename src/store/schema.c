#include "store/schema.h"

#include <string.h>

#include "generated/schema.inc"

table_set table_set_with(enum table_trait trait)
{
    table_set tables = 0;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        tables |= table_is(table, trait) ? TABLE_BIT(table) : 0;
    return tables;
}

const struct column *table_column(enum table table, const char *name)
{
    for (size_t i = 0; i < table_descriptions[table].column_count; i++)
        if (strcmp(table_descriptions[table].columns[i].name, name) == 0)
            return &table_descriptions[table].columns[i];
    return NULL;
}

void row_copy(void *to, enum table table, const void *from, struct arena *text)
{
    const struct table_description *description = &table_descriptions[table];
    for (size_t i = 0; i < description->column_count; i++) {
        const struct column *column = &description->columns[i];
        const void *field = (const char *)from + column->offset;
        void *copy = (char *)to + column->offset;
        if (column->kind == COLUMN_TEXT)
            *(const char **)copy = arena_strdup(text, *(const char *const *)field);
        else
            *(int64_t *)copy = *(const int64_t *)field;
    }
}
