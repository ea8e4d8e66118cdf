// --branch-history: puts a sample's latest branches between its ip and its callers.
#pragma once

#include "import/tables/branches.h"
#include "profile/call_tree.h"

struct history_step {
    uint32_t from_id, to_id;
    uint32_t cycles;
};

struct history_loop {
    uint32_t location_id, iterations;
    uint64_t cycles;
};

// Zero-initialised is empty.
struct branch_history {
    VECTOR(struct history_step) steps; // newest first
    VECTOR(struct history_loop) loops; // folded out of the latest sample
    VECTOR(uint32_t) callers;
};

// Each branch adds its `to`, then its `from`. A loop is kept once, and a caller whose call is
// among the branches is not repeated. `stack` must hold the sample's ip.
void branch_history_insert(struct branch_history *history, struct code_map *code,
                           const struct record *record, struct process *process,
                           struct stack *stack);

// Adds the latest sample's rows of `branch_loops`.
void branch_history_write_loops(const struct branch_history *history, int64_t sample_id,
                                struct load *load);

void branch_history_deinit(struct branch_history *history);
