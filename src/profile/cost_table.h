// Samples added up by event and one more id, such as a stack's. Zero-initialised is empty.
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"
#include "profile/cost.h"

#include <stdbool.h>

struct cost_entry {
    uint32_t event_id, item_id;
    struct cost cost;
};

struct cost_table {
    VECTOR(struct cost_entry) entries; // whole once the table is grouped

    // Most items have one event. Its entry is found by the item's id, with one cache miss; those of
    // further events are numbered in `entries`.
    VECTOR(struct cost_entry) first_by_item;
    struct hash_map numbers;
};

struct cost_entry *cost_table_entry(struct cost_table *table, uint32_t event_id, uint32_t item_id);

static inline void cost_table_add(struct cost_table *table, uint32_t event_id, uint32_t item_id,
                                  struct cost cost)
{
    bool is_first_event = item_id < table->first_by_item.count &&
                          table->first_by_item.items[item_id].event_id == event_id;
    struct cost_entry *entry = LIKELY(is_first_event) ? &table->first_by_item.items[item_id]
                                                      : cost_table_entry(table, event_id, item_id);
    cost_add(&entry->cost, cost);
}

// Groups the entries by event. Nothing can be added afterwards.
void cost_table_group(struct cost_table *table);
void cost_table_deinit(struct cost_table *table);
