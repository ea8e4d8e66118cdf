#include "profile/cost_table.h"

struct cost_entry *cost_table_entry(struct cost_table *table, uint32_t event_id, uint32_t item_id)
{
    while (table->first_by_item.count <= item_id)
        vector_push(&table->first_by_item, (struct cost_entry){0});
    struct cost_entry *first = &table->first_by_item.items[item_id];
    if (!first->event_id)
        *first = (struct cost_entry){event_id, item_id, {0}};
    if (first->event_id == event_id)
        return first;
    uint32_t number = hash_map_number(&table->numbers, item_id, event_id);
    if (number > table->entries.count)
        vector_push(&table->entries, (struct cost_entry){event_id, item_id, {0}});
    return &table->entries.items[number - 1];
}

// A counting sort: it keeps the order within an event, and there are few events.
void cost_table_group(struct cost_table *table)
{
    hash_map_deinit(&table->numbers);
    vector_each (entry, &table->entries)
        vector_push(&table->first_by_item, *entry);
    uint32_t last_event = 0;
    vector_each (entry, &table->first_by_item)
        last_event = MAX_OF(last_event, entry->event_id);
    size_t *starts = xcalloc((size_t)last_event + 2, sizeof *starts);
    vector_each (entry, &table->first_by_item)
        starts[entry->event_id + 1] += entry->event_id != 0;
    for (size_t event = 1; event <= (size_t)last_event + 1; event++)
        starts[event] += starts[event - 1];
    table->entries.count = starts[last_event + 1];
    vector_reserve(&table->entries, table->entries.count);
    vector_each (entry, &table->first_by_item)
        if (entry->event_id)
            table->entries.items[starts[entry->event_id]++] = *entry;
    free(starts);
    vector_deinit(&table->first_by_item);
}

void cost_table_deinit(struct cost_table *table)
{
    vector_deinit(&table->entries);
    vector_deinit(&table->first_by_item);
    hash_map_deinit(&table->numbers);
}
