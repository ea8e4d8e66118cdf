// Samples added up by event, stack and thread. Zero-initialised is empty.
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"
#include "profile/cost.h"

#include <string.h>

// The stack or the thread is 0 where it is unknown, or where the table does not tell them apart.
struct cost_owner {
    uint32_t event_id, stack_id, thread_id;
};

struct cost_entry {
    struct cost_owner key;
    struct cost cost;
};

struct cost_table {
    VECTOR(struct cost_entry) entries; // whole once the table is grouped
    // Most stacks have one entry, so the first is found by the stack's id, with one cache miss.
    // Without a stack, the thread's id serves. Further entries are numbered in `entries`.
    VECTOR(struct cost_entry) first_by_id;
    struct hash_map numbers;
};

// The key's entry in `first_by_id`, or NULL if that belongs to another key or to none.
static inline struct cost_entry *cost_table_first(struct cost_table *table, struct cost_owner key)
{
    uint32_t id = key.stack_id ? key.stack_id : key.thread_id;
    struct cost_entry *entry = id < table->first_by_id.count ? &table->first_by_id.items[id] : NULL;
    // memcmp would stall, since it reads the key in other pieces than it has just been written in.
    bool is_same = entry && entry->key.event_id == key.event_id &&
                   entry->key.stack_id == key.stack_id && entry->key.thread_id == key.thread_id;
    return is_same ? entry : NULL;
}

// For cost_table_add: the entry of a key that is not the first with its id, or is new. It
// takes the key apart, since passing it whole would stall like memcmp.
struct cost_entry *cost_table_other(struct cost_table *table, uint32_t event_id, uint32_t stack_id,
                                    uint32_t thread_id);

static inline void cost_table_add(struct cost_table *table, struct cost_owner key, struct cost cost)
{
    struct cost_entry *entry = cost_table_first(table, key);
    if (UNLIKELY(!entry))
        entry = cost_table_other(table, key.event_id, key.stack_id, key.thread_id);
    cost_add(&entry->cost, cost);
}

// Groups the entries by event. Nothing can be added afterwards.
void cost_table_group(struct cost_table *table);

void cost_table_deinit(struct cost_table *table);
