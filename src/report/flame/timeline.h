// Costs by step of time, thread and stack. Its size follows the number of steps and not that of the
// samples: the step grows with the span of the samples, and further if there are too many cells.
// Steps count from each profile's first sample, as --seconds does, so the page can give the option
// for any range that the user selects. Zero-initialised is empty.
#pragma once

#include "report/frame_tree.h"

#define TIMELINE_NO_TIME UINT64_MAX

enum {
    TIMELINE_NAME_COUNT = 3
};

// A row of the timeline: all threads with one tid, in every profile and under every name, which is
// what --tid selects. Threads of a merged profile have no usable tid, so they go by their name.
struct timeline_thread {
    int64_t tid;                            // or SQL_NULL
    const char *names[TIMELINE_NAME_COUNT]; // the latest first, then NULLs
    bool has_more_names;
};

// One thread's stack on one side of a comparison.
struct timeline_series {
    uint32_t thread, node; // an index of `threads`, and a node of the tree
    enum side side;
    uint32_t cell_count;
};

// A wait that reaches into a later step is a cell by itself, and keeps its exact time. A thread has
// at most one of those for each step.
struct timeline_cell {
    uint64_t time_ns; // where the step begins, or TIMELINE_NO_TIME
    struct cost cost;
    uint32_t series; // an index
    bool is_wait;
};

struct timeline {
    VECTOR(struct timeline_thread) threads;
    VECTOR(struct timeline_series) series;
    VECTOR(struct timeline_cell) cells; // once finished, by series and then by time
    uint64_t step_ns, first_step, step_count;

    uint64_t first_ns, end_ns;       // of the samples so far; `end_ns` is 0 if none has a time
    size_t merged_count;             // of cells, after they were last merged
    VECTOR(uint32_t) thread_numbers; // by the present profile's thread id; 0 until it is needed
    struct hash_map thread_ids, series_ids;
    struct interner names;
};

// For frame_tree_build. Without `reads_samples` no cost gets a time, and only rollups are read.
struct tree_listener timeline_listener(struct timeline *timeline, bool reads_samples);
void timeline_finish(struct timeline *timeline);
void timeline_deinit(struct timeline *timeline);
