#include "import/traces/pt/traced_stacks.h"

void traced_stacks_init(struct traced_stacks *stacks, struct traced_code *code,
                        const struct call_tracker *tracker, struct call_tree *tree)
{
    *stacks = (struct traced_stacks){.code = code, .tracker = tracker, .tree = tree};
}

static uint32_t intern_cut_stack(struct traced_stacks *stacks, uint32_t callers, uint32_t place,
                                 size_t depth)
{
    struct stack *stack = &stacks->cut_stack;
    stack->ending = ENDING_DEPTH_LIMIT;
    for (stack->locations.count = 0; stack->locations.count < depth;) {
        vector_push(&stack->locations, traced_code_location_id(stacks->code, place));
        const struct call_path *path = &stacks->tracker->paths.items[callers];
        place = path->place;
        callers = path->parent;
    }
    return call_tree_intern(stacks->tree, stack, 0);
}

static struct path_step extend(struct traced_stacks *stacks, uint32_t callers, uint32_t place)
{
    uint32_t location_id = traced_code_location_id(stacks->code, place);
    if (callers > PATH_UNKNOWN_CALLERS)
        return call_tree_add_callee(stacks->tree, stacks->steps.items[callers], location_id);
    return call_tree_add_root(stacks->tree, callers == PATH_ROOT ? ENDING_ROOT : ENDING_NOT_TRACED,
                              location_id);
}

uint32_t traced_stacks_id(struct traced_stacks *stacks, uint32_t callers, uint32_t place,
                          size_t max_depth)
{
    const struct call_path *paths = stacks->tracker->paths.items;
    if (UNLIKELY(paths[callers].length >= max_depth))
        return intern_cut_stack(stacks, callers, place, max_depth);
    while (stacks->steps.count <= callers)
        vector_push(&stacks->steps, (struct path_step){0});
    for (uint32_t path = callers; path > PATH_UNKNOWN_CALLERS && !stacks->steps.items[path].node_id;
         path = paths[path].parent)
        vector_push(&stacks->missing_paths, path);
    while (stacks->missing_paths.count) {
        uint32_t path = stacks->missing_paths.items[--stacks->missing_paths.count];
        stacks->steps.items[path] = extend(stacks, paths[path].parent, paths[path].place);
    }
    return extend(stacks, callers, place).node_id;
}

void traced_stacks_deinit(struct traced_stacks *stacks)
{
    vector_deinit(&stacks->steps);
    vector_deinit(&stacks->missing_paths);
    vector_deinit(&stacks->cut_stack.locations);
}
