// Samples added up by event and one more id, such as a stack's. Zero-initialised is empty.
#pragma once

#include "base/cost.h"
#include "base/hash_map.h"
#include "base/vector.h"

struct cost_entry {
    uint32_t event_id, item_id;
    struct cost cost;
};

struct cost_table {
    VECTOR(struct cost_entry) entries;
    struct hash_map numbers;
};

static inline void cost_table_add(struct cost_table *table, uint32_t event_id, uint32_t item_id,
                                  struct cost cost)
{
    uint32_t number = hash_map_number(&table->numbers, item_id, event_id);
    if (number > table->entries.count)
        vector_push(&table->entries, (struct cost_entry){event_id, item_id, {0}});
    cost_add(&table->entries.items[number - 1].cost, cost);
}

// Groups the entries by event. Nothing can be added afterwards.
void cost_table_group(struct cost_table *table);
void cost_table_deinit(struct cost_table *table);
