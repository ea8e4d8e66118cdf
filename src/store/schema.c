#include "store/schema.h"

#include "generated/schema.inc"

size_t tables_with(enum table_trait trait, enum table tables[TABLE_COUNT])
{
    size_t count = 0;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (table_is(table, trait))
            tables[count++] = table;
    return count;
}
