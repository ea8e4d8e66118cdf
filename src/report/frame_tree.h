// A call tree of named frames, inlined ones included, into which several profiles are added by
// name. The flame graphs and the exports draw from it. profile/paths.h is different: it keeps no
// tree of names, only a hash and a set of functions for each stack of one profile.
#pragma once

#include "report/selection/scope.h"

enum frame_detail {
    DETAIL_NAME,       // frames with one name are one
    DETAIL_NAME_LINE,  // with one name, file name and line
    DETAIL_EVERYTHING, // also tells binaries and inlining apart, and marks stacks that were cut
};

enum frame_kind {
    FRAME_USER,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_UNNAMED,
    FRAME_GROUP, // no code: the root, a thread, or the mark on a cut stack
};

// Text is given as ids of the tree's `texts`. Hashed as bytes, so it has no padding.
struct tree_frame {
    uint32_t name, dso, file, line;
    uint16_t kind, is_inlined;
};

struct tree_node {
    uint32_t parent, frame;
    struct cost self[SIDE_COUNT];
};

// Node 0 is the root, with frame 0. A parent comes before its children.
struct frame_tree {
    enum frame_detail detail;
    bool by_thread;
    struct interner texts;
    VECTOR(struct tree_node) nodes;
    VECTOR(struct tree_frame) frames;
    struct hash_map node_ids;
    struct interner frame_ids;
};

// A single sample, or the whole cost of a stack where the samples are not there or not read.
struct tree_sample {
    const struct scoped_profile *scoped;
    const struct threads_row *thread; // NULL if unknown
    int64_t time_ns;                  // since the profile's first sample, or SQL_NULL
    uint32_t node;
    struct cost cost;
    bool is_wait; // it lasts as long as its period, and a range of time keeps only its part of it
};

// Is called exactly once for each cost that goes into a tree.
struct tree_listener {
    void (*begin_profile)(void *context, const struct scoped_profile *scoped); // may be NULL
    void (*add_sample)(void *context, const struct tree_sample *sample);
    void *context;
    bool reads_samples;
};

// Deinitialise the tree in any case. `listener` may be NULL.
MUST_CHECK struct error *frame_tree_build(struct frame_tree *tree, struct scope *scope,
                                          enum frame_detail detail, bool by_thread,
                                          const struct tree_listener *listener);
// As call_nodes_walk, for all nodes but the root. A node's `location_id` is its frame.
void frame_tree_walk(const struct frame_tree *tree, node_visitor *enter, node_visitor *leave,
                     void *context);
// "name", or with `by_line` "name (file.c:12)".
void frame_tree_append_label(const struct frame_tree *tree, uint32_t frame, bool by_line,
                             struct buffer *out);
void frame_tree_deinit(struct frame_tree *tree);
