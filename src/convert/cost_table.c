#include "convert/cost_table.h"

// A counting sort: it keeps the order within an event, and there are few events.
void cost_table_group(struct cost_table *table)
{
    hash_map_deinit(&table->numbers);
    uint32_t last_event = 0;
    vector_each (entry, &table->entries)
        last_event = MAX_OF(last_event, entry->event_id);
    size_t *starts = xcalloc((size_t)last_event + 2, sizeof *starts);
    vector_each (entry, &table->entries)
        starts[entry->event_id + 1]++;
    for (size_t event = 1; event <= last_event; event++)
        starts[event] += starts[event - 1];
    struct cost_entry *grouped = xreallocarray(NULL, table->entries.count, sizeof *grouped);
    vector_each (entry, &table->entries)
        grouped[starts[entry->event_id]++] = *entry;
    free(starts);
    free(table->entries.items);
    table->entries.items = grouped;
    table->entries.capacity = table->entries.count;
}

void cost_table_deinit(struct cost_table *table)
{
    vector_deinit(&table->entries);
    hash_map_deinit(&table->numbers);
}
