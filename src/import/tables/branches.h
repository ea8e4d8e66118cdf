// The branch stacks of `perf record -b`.
#pragma once

#include "import/stacks/code_map.h"
#include "perfdata/record.h"
#include "profile/rollups/branch_costs.h"
#include "store/load/load.h"

// Whether a sample's branch stack is the calls that have not yet returned (`--call-graph lbr`).
static inline bool branches_are_call_stack(const struct record *record)
{
    return sample_attr(record)->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

// Some processors pad their branch stack.
static inline bool branch_is_empty(const struct branch *branch)
{
    return !branch->from && !branch->to;
}

// The location of one end of a branch, or 0 if the kernel withheld it.
uint32_t branch_locate(struct code_map *code, const struct record *record, struct process *process,
                       uint64_t address);

// Adds the sample's rows of `branches`, and their costs. A call stack gives none.
void branches_write(struct code_map *code, const struct record *record, struct process *process,
                    uint32_t event_id, int64_t sample_id, struct branch_costs *costs,
                    struct load *load);
