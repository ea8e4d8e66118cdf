#include "convert/call_tree.h"

static uint32_t intern_node(struct call_tree *tree, struct call_node node, enum stack_ending ending)
{
    uint32_t id =
        hash_map_number(&tree->ids, (uint64_t)node.parent_id << 32 | node.location_id, ending);
    if (id > tree->nodes.count) {
        vector_push(&tree->nodes, node);
        vector_push(&tree->endings, (uint8_t)ending);
    }
    return id;
}

uint32_t call_tree_intern(struct call_tree *tree, const struct stack *stack, uint32_t affinity)
{
    struct recent_path *recent = &tree->recent[affinity % RECENT_PATH_COUNT];
    size_t count = stack->locations.count;
    size_t comparable = recent->ending == stack->ending ? MIN_OF(count, recent->steps.count) : 0;
    vector_reserve(&recent->steps, count);
    struct path_step *steps = recent->steps.items;
    const uint32_t *locations = stack->locations.items;

    size_t depth = 0;
    while (depth < comparable && steps[depth].location_id == locations[count - 1 - depth])
        depth++;
    uint32_t id = depth ? steps[depth - 1].node_id : 0;
    for (; depth < count; depth++) {
        uint32_t location_id = locations[count - 1 - depth];
        id = intern_node(tree, (struct call_node){id, location_id}, stack->ending);
        steps[depth] = (struct path_step){location_id, id};
    }
    recent->steps.count = count;
    recent->ending = stack->ending;
    return id;
}

void call_tree_freeze(struct call_tree *tree)
{
    hash_map_deinit(&tree->ids);
    for (size_t i = 0; i < RECENT_PATH_COUNT; i++)
        vector_deinit(&tree->recent[i].steps);
}

void call_tree_deinit(struct call_tree *tree)
{
    call_tree_freeze(tree);
    vector_deinit(&tree->nodes);
    vector_deinit(&tree->endings);
}
