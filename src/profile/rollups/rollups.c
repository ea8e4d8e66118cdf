// Walks each event's part of the tree once, keeping a running sum of the costs passed so far.
// A key's total grows by what that sum gains between entering its outermost occurrence and leaving
// it, so recursion counts a sample once.
#include "profile/rollups/rollups.h"

#include "profile/rollups/cost_keys.h"
#include "profile/rollups/stack_index.h"

static const enum table tables_by_kind[COST_KIND_COUNT] = {
    [COST_OF_DSO] = TABLE_DSO_ROLLUPS,
    [COST_OF_FUNCTION] = TABLE_FUNCTION_ROLLUPS,
    [COST_OF_LINE] = TABLE_LINE_ROLLUPS,
    [COST_OF_CALL] = TABLE_CALL_ROLLUPS,
    [COST_OF_INLINED_CALL] = TABLE_INLINE_ROLLUPS,
};

struct node_state {
    uint32_t event_id; // the event that the other members are set for
    uint32_t first_child, next_sibling;
    uint32_t call_key;  // from the parent to this node; the same for every event
    uint32_t own_entry; // in the stack costs, plus one; 0 if no sample ends here
};

struct key_state {
    struct cost self, total;
    uint32_t open_count; // its occurrences in the present stack
    bool is_touched;
};

struct rollup {
    const struct call_tree *tree;
    table_set tables;
    const struct cost_entry *entries;
    const struct cost_keys *keys;
    struct node_state *nodes; // by id; 0 is above all roots
    struct key_state *states; // by key
    VECTOR(uint32_t) touched;
    struct cost passed;
};

static inline void open_key(struct rollup *rollup, uint32_t key)
{
    struct key_state *state = &rollup->states[key];
    if (state->open_count++)
        return;
    cost_add(&state->total, (struct cost){-rollup->passed.samples, -rollup->passed.period});
    if (!state->is_touched) {
        state->is_touched = true;
        vector_push(&rollup->touched, key);
    }
}

static inline void close_key(struct rollup *rollup, uint32_t key)
{
    struct key_state *state = &rollup->states[key];
    if (!--state->open_count)
        cost_add(&state->total, rollup->passed);
}

static const struct location_keys *keys_of_node(const struct rollup *rollup, uint32_t id)
{
    return &rollup->keys->by_location.items[call_tree_location_id(rollup->tree, id)];
}

static void enter_node(struct rollup *rollup, uint32_t id)
{
    const struct node_state *node = &rollup->nodes[id];
    const struct location_keys *location = keys_of_node(rollup, id);
    const uint32_t *keys = &rollup->keys->lists.items[location->first];
    for (uint32_t i = 0; i < location->count; i++)
        open_key(rollup, keys[i]);
    if (node->call_key)
        open_key(rollup, node->call_key);
    if (!node->own_entry)
        return;
    struct cost cost = rollup->entries[node->own_entry - 1].cost;
    cost_add(&rollup->passed, cost);
    for (uint32_t i = 0; i < location->self_count; i++)
        cost_add(&rollup->states[keys[i]].self, cost);
    if (node->call_key && !location->has_inlined_frames)
        cost_add(&rollup->states[node->call_key].self, cost);
}

static void leave_node(struct rollup *rollup, uint32_t id)
{
    const struct location_keys *location = keys_of_node(rollup, id);
    const uint32_t *keys = &rollup->keys->lists.items[location->first];
    for (uint32_t i = 0; i < location->count; i++)
        close_key(rollup, keys[i]);
    if (rollup->nodes[id].call_key)
        close_key(rollup, rollup->nodes[id].call_key);
}

static bool claim_node(struct rollup *rollup, uint32_t id, uint32_t event_id)
{
    struct node_state *node = &rollup->nodes[id];
    if (node->event_id == event_id)
        return false;
    *node = (struct node_state){.event_id = event_id, .call_key = node->call_key};
    return true;
}

// Links the entry's node, and those of its ancestors that are new to the event, to their parents.
static void link_entry(struct rollup *rollup, size_t index)
{
    uint32_t event_id = rollup->entries[index].key.event_id,
             id = rollup->entries[index].key.stack_id;
    claim_node(rollup, 0, event_id);
    bool is_new = claim_node(rollup, id, event_id);
    rollup->nodes[id].own_entry = (uint32_t)index + 1;
    while (is_new) {
        uint32_t parent = rollup->tree->nodes.items[id - 1].parent_id;
        is_new = claim_node(rollup, parent, event_id);
        rollup->nodes[id].next_sibling = rollup->nodes[parent].first_child;
        rollup->nodes[parent].first_child = id;
        id = parent;
    }
}

static void walk_tree(struct rollup *rollup)
{
    if (rollup->nodes[0].own_entry) {
        enter_node(rollup, 0);
        leave_node(rollup, 0);
    }
    for (uint32_t id = rollup->nodes[0].first_child; id;) {
        enter_node(rollup, id);
        uint32_t next = rollup->nodes[id].first_child;
        while (!next && id) {
            leave_node(rollup, id);
            next = rollup->nodes[id].next_sibling;
            id = rollup->tree->nodes.items[id - 1].parent_id;
        }
        id = next;
    }
}

static void write_row(struct load *load, uint32_t event_id, const struct cost_key *key,
                      const struct key_state *state)
{
#define COSTS                                                                                      \
    .event_id = event_id, .self_samples = (int64_t)state->self.samples,                            \
    .self_period = (int64_t)state->self.period, .total_samples = (int64_t)state->total.samples,    \
    .total_period = (int64_t)state->total.period
#define FUNCTION .dso_id = key->dso_id, .function_id = key->function_id
#define LINE .file_id = key->file_id, .line = null_if_zero(key->line)
    if (key->kind == COST_OF_DSO)
        load_add(load, &(struct dso_rollups_row){COSTS, .dso_id = key->dso_id});
    else if (key->kind == COST_OF_FUNCTION)
        load_add(load, &(struct function_rollups_row){COSTS, FUNCTION});
    else if (key->kind == COST_OF_LINE)
        load_add(load, &(struct line_rollups_row){COSTS, FUNCTION, LINE});
    else if (key->kind == COST_OF_CALL)
        load_add(load, &(struct call_rollups_row){COSTS, .caller_dso_id = key->caller_dso_id,
                                                  .caller_function_id = key->caller_function_id,
                                                  .callee_dso_id = key->dso_id,
                                                  .callee_function_id = key->function_id});
    else
        load_add(load, &(struct inline_rollups_row){COSTS, FUNCTION, LINE,
                                                    .caller_function_id = key->caller_function_id});
}

static void write_event(struct rollup *rollup, uint32_t event_id, struct load *load)
{
    walk_tree(rollup);
    vector_each (key, &rollup->touched) {
        const struct cost_key *described = &rollup->keys->all.items[*key - 1];
        if (rollup->tables & TABLE_BIT(tables_by_kind[described->kind]))
            write_row(load, event_id, described, &rollup->states[*key]);
        rollup->states[*key] = (struct key_state){0};
    }
    rollup->touched.count = 0;
}

static void write_rollups(const struct profile *profile, struct cost_keys *keys, table_set tables,
                          struct load *load)
{
    const struct call_tree *tree = &profile->tree;
    struct rollup rollup = {tree, tables, profile->stack_costs.entries.items, .keys = keys};
    rollup.nodes = xcalloc_resident(tree->nodes.count + 1, sizeof *rollup.nodes);
    for (uint32_t id = 1; id <= tree->nodes.count; id++) {
        uint32_t parent = tree->nodes.items[id - 1].parent_id;
        if (parent)
            rollup.nodes[id].call_key =
                cost_keys_call(keys, keys_of_node(&rollup, parent)->innermost_function,
                               keys_of_node(&rollup, id)->outermost_function);
    }
    rollup.states = xcalloc_resident(keys->all.count + 1, sizeof *rollup.states);

    for (size_t i = 0, count = profile->stack_costs.entries.count; i < count; i++) {
        link_entry(&rollup, i);
        if (i + 1 == count || rollup.entries[i + 1].key.event_id != rollup.entries[i].key.event_id)
            write_event(&rollup, rollup.entries[i].key.event_id, load);
    }
    free(rollup.nodes);
    free(rollup.states);
    vector_deinit(&rollup.touched);
}

void rollups_write(const struct profile *profile, table_set tables, struct load *load)
{
    table_set rollups = 0;
    for (size_t kind = 0; kind < COST_KIND_COUNT; kind++)
        rollups |= TABLE_BIT(tables_by_kind[kind]);
    if (!(tables & (rollups | STACK_INDEX_TABLES)))
        return;
    SCOPED(cost_keys_deinit) struct cost_keys keys;
    cost_keys_init(&keys, profile);
    if (tables & STACK_INDEX_TABLES)
        stack_index_write(profile, &keys, load);
    if (tables & rollups)
        write_rollups(profile, &keys, tables, load);
}
