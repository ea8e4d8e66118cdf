// Folds each sampled stack of a profile into its path: the functions from the outermost frame
// inwards, whatever their lines, and whether they were inlined or called.
#pragma once

#include "profile/rollups/cost_keys.h"

// A function as the rollups know it, with the source file of a frame's line.
struct path_function {
    uint32_t dso_id, file_id;
    uint32_t identity; // the same for each of a function's files
    const char *name;  // NULL for unnamed code
    uint64_t name_hash;
};

struct stack_path {
    uint32_t stack_id;
    uint32_t set_id; // its distinct functions
    // Of the names that reports show, and of the reason if the stack is cut. It is stored and
    // compared between profiles, so the way in which it is made must never change.
    int64_t hash;
};

struct paths {
    VECTOR(struct path_function) functions; // function `id` is item `id - 1`
    // The tree of the paths, less each function that is already further out. A node stands for the
    // set of functions from it to the root, and has a function's id in place of a location's.
    VECTOR(struct call_node) sets;
    VECTOR(struct stack_path) stacks; // by rising id
};

// A path's hash starts as 0, and is extended by the hash of each of its names.
uint64_t path_hash_name(const char *name, struct buffer *scratch);
uint64_t path_hash_extend(uint64_t path, uint64_t name);

void paths_init(struct paths *paths, const struct profile *profile, const struct cost_keys *keys);
void paths_deinit(struct paths *paths);
