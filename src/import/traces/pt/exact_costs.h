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
    struct block_cache_entry code;
    uint32_t callers, runner;
    // The two blocks that most recently followed this one, as numbers in the slice. The next block
    // is usually one of them, which saves looking up its code and its cost.
    uint32_t successors[2];
    uint64_t runs, next_pick, time_ns;
    // One of the runs, picked at random, so that costs are not pulled to the start of the slice.
    struct trace_moment picked;
};

struct block_run {
    uint32_t index; // in the slice
    uint32_t instructions;
};

// The blocks that one stream has run lately. Zero-initialised is empty.
struct recent_runs {
    uint64_t slice_number;            // the rest is void once that slice has been stored
    uint32_t last, expected;          // numbers in the slice, or 0
    VECTOR(struct block_run) untimed; // since the clock last moved
    uint64_t unspent_ns;
};

struct exact_costs {
    struct conversion *conversion;
    struct traced_stacks *stacks;
    const struct recorded_event *instruction_event, *time_event;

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

// `time_event` may be NULL.
void exact_costs_init(struct exact_costs *costs, struct conversion *conversion,
                      struct traced_stacks *stacks, const struct recorded_event *instruction_event,
                      const struct recorded_event *time_event);

// Runs are added up only if this number is the same: it stands for a thread on a processor, and for
// whether the filters keep that moment.
uint32_t exact_costs_runner(struct exact_costs *costs, const struct trace_moment *moment);

// Stores the slice.
void exact_costs_flush(struct exact_costs *costs);
// The block at `address`, if it has followed the stream's last one before; else NULL. It is valid
// until exact_costs_add, which must come next.
static inline const struct block_cache_entry *
exact_costs_expect(const struct exact_costs *costs, struct recent_runs *runs, uint64_t address,
                   uint32_t generation, uint16_t count)
{
    runs->expected = 0;
    if (UNLIKELY(runs->slice_number != costs->slice_number || !runs->last))
        return NULL;
    const uint32_t *successors = costs->slice.items[runs->last - 1].successors;
    for (size_t i = 0; i < 2 && successors[i]; i++) {
        const struct block_cache_entry *code = &costs->slice.items[successors[i] - 1].code;
        if (block_cache_entry_is(code, address, generation, count)) {
            runs->expected = successors[i];
            return code;
        }
    }
    return NULL;
}

// For exact_costs_add. Gives the number of the block's cost, in a new slice if this one is over.
uint32_t exact_costs_find(struct exact_costs *costs, struct recent_runs *runs, uint32_t runner,
                          const struct trace_moment *moment, uint32_t callers,
                          struct block_cache_entry code);
void exact_costs_pick(struct exact_costs *costs, struct block_cost *cost,
                      const struct trace_moment *moment);

static inline bool exact_costs_is_slice_over(const struct exact_costs *costs, uint64_t time_ns)
{
    return time_ns >= costs->slice_end_ns ||
           costs->slice_instructions >= costs->slice_rows * INSTRUCTIONS_A_ROW;
}

static inline void exact_costs_add(struct exact_costs *costs, struct recent_runs *runs,
                                   uint32_t runner, const struct trace_moment *moment,
                                   uint32_t callers, const struct block_cache_entry *code)
{
    uint32_t number = runs->expected;
    if (UNLIKELY(!number || costs->slice.items[number - 1].callers != callers ||
                 costs->slice.items[number - 1].runner != runner ||
                 exact_costs_is_slice_over(costs, moment->time_ns)))
        number = exact_costs_find(costs, runs, runner, moment, callers, *code);
    runs->last = number;
    struct block_cost *cost = &costs->slice.items[number - 1];
    if (UNLIKELY(++cost->runs == cost->next_pick))
        exact_costs_pick(costs, cost, moment);
    costs->slice_instructions += cost->code.block.count;
    if (costs->time_event)
        vector_push(&runs->untimed, (struct block_run){number - 1, cost->code.block.count});
}

// Shares the unspent time among the runs, if there are any.
void exact_costs_spend_time(struct exact_costs *costs, struct recent_runs *runs);

// After the last block.
void exact_costs_finish(struct exact_costs *costs);
void exact_costs_deinit(struct exact_costs *costs);
