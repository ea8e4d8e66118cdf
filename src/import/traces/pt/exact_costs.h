// Counts every instruction of a trace by its stack, and stores the counts as samples.
//
// A row for each instruction that ran would be far too many. So the runs of each block are added up
// over a slice of time, and then each of its instructions gets one sample, whose period is the
// count. The time between two readings of the clock is shared evenly by the instructions between
// them.
#pragma once

#include "import/conversion.h"
#include "import/traces/pt/trace_moment.h"
#include "import/traces/pt/traced_stacks.h"

struct block_cost {
    uint32_t callers, block_id;
    uint64_t address;
    uint64_t runs, time_ns;
    // One of the runs, picked at random, so that costs are not pulled to the start of the slice.
    struct trace_moment picked;
    uint64_t next_pick;
};

struct block_run {
    uint32_t index; // in the slice
    uint32_t instructions;
};

// What one stream has run since its clock last moved. Zero-initialised is empty.
struct untimed_runs {
    VECTOR(struct block_run) all;
    uint64_t slice_number; // runs of an earlier slice have been stored, and get no time
    uint64_t unspent_ns;
};

// Set the first four members and zero the rest.
struct exact_costs {
    struct conversion *conversion;
    struct traced_stacks *stacks;
    const struct recorded_event *instruction_event, *time_event; // the second may be NULL

    struct hash_map runner_ids, numbers;
    VECTOR(struct block_cost) slice;
    uint64_t slice_number, slice_rows, slice_instructions, slice_end_ns;
    uint64_t stored_instructions, pick_count;
};

enum {
    LONGEST_SLICE_NS = 10000000,
    // A slice ends sooner once its rows stand for so many instructions each.
    INSTRUCTIONS_A_ROW = 1024,
};

// Runs are added up only if this number is the same: it stands for a thread on a processor, and for
// whether the filters keep that moment.
uint32_t exact_costs_runner(struct exact_costs *costs, const struct trace_moment *moment);

// Stores the slice.
void exact_costs_flush(struct exact_costs *costs);
void exact_costs_begin_block(struct exact_costs *costs, const struct trace_moment *moment,
                             uint32_t callers, const struct block_cache_entry *block);
void exact_costs_pick(struct exact_costs *costs, struct block_cost *cost,
                      const struct trace_moment *moment);

static inline void exact_costs_add(struct exact_costs *costs, uint32_t runner,
                                   const struct trace_moment *moment, uint32_t callers,
                                   const struct block_cache_entry *block, struct untimed_runs *runs)
{
    if (UNLIKELY(moment->time_ns >= costs->slice_end_ns ||
                 costs->slice_instructions >= costs->slice_rows * INSTRUCTIONS_A_ROW)) {
        exact_costs_flush(costs);
        costs->slice_end_ns = moment->time_ns + LONGEST_SLICE_NS;
    }
    uint32_t number = hash_map_number(&costs->numbers, (uint64_t)runner << 32 | callers, block->id);
    if (UNLIKELY(number > costs->slice.count))
        exact_costs_begin_block(costs, moment, callers, block);
    struct block_cost *cost = &costs->slice.items[number - 1];
    if (UNLIKELY(++cost->runs == cost->next_pick))
        exact_costs_pick(costs, cost, moment);
    costs->slice_instructions += block->block.count;
    if (!costs->time_event)
        return;
    if (UNLIKELY(runs->slice_number != costs->slice_number)) {
        runs->slice_number = costs->slice_number;
        runs->all.count = 0;
    }
    vector_push(&runs->all, (struct block_run){number - 1, block->block.count});
}

// Shares the unspent time among the runs, if there are any.
void exact_costs_spend_time(struct exact_costs *costs, struct untimed_runs *runs);

// After the last block.
void exact_costs_finish(struct exact_costs *costs);
void exact_costs_deinit(struct exact_costs *costs);
