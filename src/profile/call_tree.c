#include "profile/call_tree.h"

#include <stdbool.h>

static inline bool is_crowded(size_t node_count, size_t slot_count)
{
    return node_count * 4 > slot_count * 3;
}

static void make_room(struct call_tree *tree, size_t node_count)
{
    size_t slot_count = MAX_OF(tree->slot_count, (size_t)256);
    while (is_crowded(node_count, slot_count))
        slot_count *= 2;
    struct call_slot *slots = xcalloc_resident(slot_count, sizeof *slots);
    for (size_t i = 0; i < tree->slot_count; i++) {
        if (!tree->slots[i].id)
            continue;
        size_t index = tree->slots[i].hash & (slot_count - 1);
        while (slots[index].id)
            index = (index + 1) & (slot_count - 1);
        slots[index] = tree->slots[i];
    }
    free(tree->slots);
    tree->slots = slots;
    tree->slot_count = slot_count;
}

// One-to-one in `hash`, so that roots with different endings never have the same hash.
static inline uint32_t extend_hash(uint32_t hash, uint32_t location_id)
{
    hash = (hash + location_id * 0x9e3779b1U) * 0x85ebca6bU;
    return hash ^ hash >> 15;
}

static inline uint32_t intern_node(struct call_tree *tree, struct call_node node, uint32_t hash,
                                   enum stack_ending ending)
{
    for (size_t index = hash;; index++) {
        struct call_slot *slot = &tree->slots[index & (tree->slot_count - 1)];
        if (LIKELY(slot->hash == hash && slot->node.parent_id == node.parent_id &&
                   slot->node.location_id == node.location_id))
            return slot->id;
        if (slot->id)
            continue;
        vector_push(&tree->nodes, node);
        vector_push(&tree->endings, (uint8_t)ending);
        *slot = (struct call_slot){node, hash, (uint32_t)tree->nodes.count};
        return slot->id;
    }
}

uint32_t call_tree_intern(struct call_tree *tree, const struct stack *stack, uint32_t affinity)
{
    struct recent_path *recent = &tree->recent[affinity % RECENT_PATH_COUNT];
    size_t count = stack->locations.count;
    size_t comparable = recent->ending == stack->ending ? MIN_OF(count, recent->steps.count) : 0;
    vector_reserve(&recent->steps, count);
    if (UNLIKELY(is_crowded(tree->nodes.count + count, tree->slot_count)))
        make_room(tree, tree->nodes.count + count);
    struct path_step *steps = recent->steps.items;
    const uint32_t *locations = stack->locations.items;

    size_t shared = 0;
    while (shared < comparable && steps[shared].location_id == locations[count - 1 - shared])
        shared++;
    uint32_t hash = shared ? steps[shared - 1].hash : stack->ending;
    for (size_t depth = shared; depth < count; depth++) {
        steps[depth].location_id = locations[count - 1 - depth];
        steps[depth].hash = hash = extend_hash(hash, steps[depth].location_id);
        __builtin_prefetch(&tree->slots[hash & (tree->slot_count - 1)]);
    }
    uint32_t id = shared ? steps[shared - 1].node_id : 0;
    for (struct path_step *step = steps + shared; step < steps + count; step++)
        id = step->node_id =
            intern_node(tree, (struct call_node){id, step->location_id}, step->hash, stack->ending);
    recent->steps.count = count;
    recent->ending = stack->ending;
    return id;
}

void call_nodes_walk(const struct call_node *nodes, size_t count, node_visitor *enter,
                     node_visitor *leave, void *context)
{
    struct {
        uint32_t first_child, next_sibling;
    } *links = xcalloc_resident(count + 1, sizeof *links);
    for (uint32_t id = (uint32_t)count; id; id--) {
        links[id].next_sibling = links[nodes[id - 1].parent_id].first_child;
        links[nodes[id - 1].parent_id].first_child = id;
    }
    for (uint32_t id = links[0].first_child; id;) {
        enter(context, id, nodes[id - 1]);
        uint32_t next = links[id].first_child;
        for (; !next && id; id = nodes[id - 1].parent_id) {
            if (leave)
                leave(context, id, nodes[id - 1]);
            next = links[id].next_sibling;
        }
        id = next;
    }
    free(links);
}

static struct path_step add_step(struct call_tree *tree, struct path_step caller,
                                 uint32_t location_id, enum stack_ending ending)
{
    if (UNLIKELY(is_crowded(tree->nodes.count + 1, tree->slot_count)))
        make_room(tree, tree->nodes.count + 1);
    uint32_t hash = extend_hash(caller.hash, location_id);
    struct call_node node = {caller.node_id, location_id};
    return (struct path_step){location_id, intern_node(tree, node, hash, ending), hash};
}

struct path_step call_tree_add_root(struct call_tree *tree, enum stack_ending ending,
                                    uint32_t location_id)
{
    return add_step(tree, (struct path_step){.hash = ending}, location_id, ending);
}

struct path_step call_tree_add_callee(struct call_tree *tree, struct path_step caller,
                                      uint32_t location_id)
{
    return add_step(tree, caller, location_id, tree->endings.items[caller.node_id - 1]);
}

void call_tree_freeze(struct call_tree *tree)
{
    free(tree->slots);
    tree->slots = NULL;
    tree->slot_count = 0;
    for (size_t i = 0; i < RECENT_PATH_COUNT; i++)
        vector_deinit(&tree->recent[i].steps);
}

void call_tree_deinit(struct call_tree *tree)
{
    call_tree_freeze(tree);
    vector_deinit(&tree->nodes);
    vector_deinit(&tree->endings);
}
