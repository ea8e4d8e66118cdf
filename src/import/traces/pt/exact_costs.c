#include "import/traces/pt/exact_costs.h"

enum {
    MOST_BLOCKS_A_SLICE = 1 << 19
};

void exact_costs_init(struct exact_costs *costs, struct conversion *conversion,
                      struct traced_stacks *stacks, const struct recorded_event *instruction_event,
                      const struct recorded_event *time_event)
{
    *costs = (struct exact_costs){.conversion = conversion,
                                  .stacks = stacks,
                                  .instruction_event = instruction_event,
                                  .time_event = time_event};
}

uint32_t exact_costs_runner(struct exact_costs *costs, const struct trace_moment *moment)
{
    const struct sample_filter *filter = &costs->conversion->sample_filter;
    struct record record = trace_moment_sample(moment, costs->instruction_event, 0, 0);
    uint64_t is_kept = sample_filter_keeps_task(filter, &record, moment->thread);
    return hash_map_number(&costs->runner_ids, is_kept << 32 | (uint32_t)moment->cpu,
                           moment->thread ? moment->thread->id : 0);
}

uint32_t exact_costs_find(struct exact_costs *costs, struct recent_runs *runs, uint32_t runner,
                          const struct trace_moment *moment, uint32_t callers,
                          struct block_cache_entry code)
{
    if (exact_costs_is_slice_over(costs, moment->time_ns) ||
        costs->slice.count == MOST_BLOCKS_A_SLICE) {
        exact_costs_flush(costs);
        costs->slice_end_ns = moment->time_ns + LONGEST_SLICE_NS;
    }
    if (runs->slice_number != costs->slice_number) {
        runs->slice_number = costs->slice_number;
        runs->untimed.count = runs->last = 0;
    }
    uint32_t number = hash_map_number(&costs->numbers, (uint64_t)runner << 32 | callers, code.id);
    if (number > costs->slice.count) {
        vector_push(&costs->slice,
                    (struct block_cost){.callers = callers, .runner = runner, .next_pick = 1});
        time_span_include(&costs->conversion->span, moment->time_ns);
        costs->slice_rows += code.block.count;
    }
    costs->slice.items[number - 1].code = code; // its generation may be a newer one
    uint32_t *successors = runs->last ? costs->slice.items[runs->last - 1].successors : NULL;
    if (successors && successors[0] != number) {
        successors[1] = successors[0];
        successors[0] = number;
    }
    return number;
}

// Reservoir sampling: run n replaces the picked one with a chance of 1 in n. The random numbers
// come from a hash, so that each import gives the same rows.
void exact_costs_pick(struct exact_costs *costs, struct block_cost *cost,
                      const struct trace_moment *moment)
{
    const uint64_t scale = 1 << 20;
    cost->picked = *moment;
    cost->next_pick = cost->runs * scale / (1 + hash_pair(++costs->pick_count, 0) % scale) + 1;
}

void exact_costs_spend_time(struct exact_costs *costs, struct recent_runs *runs)
{
    if (runs->slice_number != costs->slice_number || !runs->untimed.count)
        return;
    uint64_t total = 0;
    vector_each (run, &runs->untimed)
        total += run->instructions;
    double each_ns = (double)runs->unspent_ns / (double)total;
    uint64_t instructions = 0, spent_ns = 0;
    vector_each (run, &runs->untimed) {
        instructions += run->instructions;
        uint64_t due_ns = instructions == total ? runs->unspent_ns
                                                : (uint64_t)(each_ns * (double)instructions + 0.5);
        due_ns = MIN_OF(due_ns, runs->unspent_ns);
        costs->slice.items[run->index].time_ns += due_ns - spent_ns;
        spent_ns = due_ns;
    }
    runs->untimed.count = runs->unspent_ns = 0;
}

static bool store(struct exact_costs *costs, const struct block_cost *cost,
                  const struct recorded_event *event, struct block_instruction instruction,
                  uint64_t period)
{
    struct conversion *conversion = costs->conversion;
    struct thread *thread = cost->picked.thread;
    struct record record =
        trace_moment_sample(&cost->picked, event, cost->code.address + instruction.offset, period);
    if (!conversion_admit_sample(conversion, &record, thread))
        return false;
    conversion_store_sample(conversion, &record, thread,
                            traced_stacks_id(costs->stacks, cost->callers, instruction.place,
                                             conversion->options->stacks.max_depth));
    return true;
}

void exact_costs_flush(struct exact_costs *costs)
{
    const struct traced_code *code = costs->stacks->code;
    vector_each (cost, &costs->slice) {
        const struct code_block *block = &cost->code.block;
        const struct block_instruction *first = &code->instructions.items[block->first_instruction];
        for (size_t i = 0; i < block->count; i++)
            if (store(costs, cost, costs->instruction_event, first[i], cost->runs))
                costs->stored_instructions += cost->runs;
        for (size_t i = 0; cost->time_ns && i < block->count; i++) {
            uint64_t part_ns = (cost->time_ns + i) / block->count; // these add up to the whole
            if (part_ns)
                store(costs, cost, costs->time_event, first[i], part_ns);
        }
    }
    hash_map_deinit(&costs->numbers);
    costs->numbers = (struct hash_map){0};
    costs->slice_number++;
    costs->slice.count = costs->slice_rows = costs->slice_instructions = 0;
}

void exact_costs_finish(struct exact_costs *costs)
{
    exact_costs_flush(costs);
    // The counts have no sampling error: they are as good as a sample for each instruction.
    if (costs->stored_instructions)
        costs->conversion->period_squares.items[costs->instruction_event->index] =
            (double)costs->stored_instructions;
}

void exact_costs_deinit(struct exact_costs *costs)
{
    hash_map_deinit(&costs->runner_ids);
    hash_map_deinit(&costs->numbers);
    vector_deinit(&costs->slice);
}
