#include "profile/cost_table.h"

struct cost_entry *cost_table_other(struct cost_table *table, uint32_t event_id, uint32_t stack_id,
                                    uint32_t thread_id)
{
    struct cost_owner key = {event_id, stack_id, thread_id};
    uint32_t id = key.stack_id ? key.stack_id : key.thread_id;
    while (table->first_by_id.count <= id)
        vector_push(&table->first_by_id, (struct cost_entry){0});
    struct cost_entry *first = &table->first_by_id.items[id];
    if (!first->key.event_id) {
        first->key = key;
        return first;
    }
    uint32_t number = hash_map_number(&table->numbers, (uint64_t)key.stack_id << 32 | key.thread_id,
                                      key.event_id);
    if (number > table->entries.count)
        vector_push(&table->entries, (struct cost_entry){.key = key});
    return &table->entries.items[number - 1];
}

// A counting sort: it keeps the order within an event, and there are few events.
void cost_table_group(struct cost_table *table)
{
    hash_map_deinit(&table->numbers);
    vector_each (entry, &table->entries)
        vector_push(&table->first_by_id, *entry);
    uint32_t last_event = 0;
    vector_each (entry, &table->first_by_id)
        last_event = MAX_OF(last_event, entry->key.event_id);
    size_t *starts = xcalloc((size_t)last_event + 2, sizeof *starts);
    vector_each (entry, &table->first_by_id)
        starts[entry->key.event_id + 1] += entry->key.event_id != 0;
    for (size_t event = 1; event <= (size_t)last_event + 1; event++)
        starts[event] += starts[event - 1];
    table->entries.count = starts[last_event + 1];
    vector_reserve(&table->entries, table->entries.count);
    vector_each (entry, &table->first_by_id)
        if (entry->key.event_id)
            table->entries.items[starts[entry->key.event_id]++] = *entry;
    free(starts);
    vector_deinit(&table->first_by_id);
}

void cost_table_deinit(struct cost_table *table)
{
    vector_deinit(&table->entries);
    vector_deinit(&table->first_by_id);
    hash_map_deinit(&table->numbers);
}
