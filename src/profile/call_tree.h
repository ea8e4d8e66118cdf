// The distinct stacks of one profile, as a tree that is linked from callee to caller.
// Stacks that end for different reasons have different roots. Zero-initialised is empty.
#pragma once

#include "base/vector.h"
#include "unwind/stack_ending.h"

#include <stdint.h>

struct stack {
    VECTOR(uint32_t) locations; // ids, innermost first
    enum stack_ending ending;
};

struct call_node {
    uint32_t parent_id; // 0 for a root, and else less than the node's own id
    uint32_t location_id;
};

struct path_step {
    uint32_t location_id, node_id;
    uint32_t hash; // of the ending and the locations from the root to here
};

// A node's place in the index follows from the hash of its path, not from its parent's id. So all
// the slots that a stack needs can be fetched at once, before the first of them is read.
struct call_slot {
    struct call_node node;
    uint32_t hash;
    uint32_t id; // 0 marks a free slot
};

// A stack that was interned lately, from its root.
struct recent_path {
    VECTOR(struct path_step) steps;
    enum stack_ending ending;
};

enum {
    RECENT_PATH_COUNT = 64
};

struct call_tree {
    VECTOR(struct call_node) nodes; // node `id` is item `id - 1`
    VECTOR(uint8_t) endings;        // each node's enum stack_ending
    struct call_slot *slots;
    size_t slot_count; // a power of two
    struct recent_path recent[RECENT_PATH_COUNT];
};

// The id of the stack's innermost node, or 0 for an empty stack. It is faster where stacks with
// the same `affinity`, such as a thread's id, share their outer frames.
uint32_t call_tree_intern(struct call_tree *tree, const struct stack *stack, uint32_t affinity);

// These intern a stack one frame at a time, from its root.
struct path_step call_tree_add_root(struct call_tree *tree, enum stack_ending ending,
                                    uint32_t location_id);
struct path_step call_tree_add_callee(struct call_tree *tree, struct path_step caller,
                                      uint32_t location_id);

// 0 for stack 0.
static inline uint32_t call_tree_location_id(const struct call_tree *tree, uint32_t stack_id)
{
    return stack_id ? tree->nodes.items[stack_id - 1].location_id : 0;
}

typedef void node_visitor(void *context, uint32_t id, struct call_node node);

// Visits `nodes` depth first: `enter` before a node's descendants, and `leave` after them. `leave`
// may be NULL.
void call_nodes_walk(const struct call_node *nodes, size_t count, node_visitor *enter,
                     node_visitor *leave, void *context);

// Frees what only interning needs.
void call_tree_freeze(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);
