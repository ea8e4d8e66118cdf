// Puts the paths of a trace into the profile's call tree, once a row refers to them.
#pragma once

#include "import/traces/pt/traced_code.h"

struct traced_stacks {
    struct traced_code *code;
    const struct call_tracker *tracker;
    struct call_tree *tree;

    VECTOR(struct path_step) steps; // by path; the node is 0 until it is needed
    VECTOR(uint32_t) missing_paths;
    struct stack cut_stack;
};

void traced_stacks_init(struct traced_stacks *stacks, struct traced_code *code,
                        const struct call_tracker *tracker, struct call_tree *tree);

// The stack of the instruction at `place`, with no more than its `max_depth` innermost frames.
uint32_t traced_stacks_id(struct traced_stacks *stacks, uint32_t callers, uint32_t place,
                          size_t max_depth);

void traced_stacks_deinit(struct traced_stacks *stacks);
