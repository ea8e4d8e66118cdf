#include "import/stacks/branch_history.h"

enum {
    LONGEST_CALL = 8,   // in bytes
    LONGEST_LOOP = 128, // in branches: half of the deepest branch stack that processors have
};

// A caller's location is the last byte of its call, and a branch's `from` is the first.
static bool is_call_of(const struct locations *locations, uint32_t from_id, uint32_t caller_id)
{
    const struct location *from = locations_at(locations, from_id);
    const struct location *caller = locations_at(locations, caller_id);
    return from->dso_id == caller->dso_id && caller->offset - from->offset < LONGEST_CALL;
}

// How many steps from `first + length` on repeat the step `length` before them.
static size_t count_repeats(const struct branch_history *history, size_t first, size_t length)
{
    const struct history_step *steps = history->steps.items;
    size_t next = first + length;
    while (next < history->steps.count && steps[next].from_id == steps[next - length].from_id &&
           steps[next].to_id == steps[next - length].to_id)
        next++;
    return next - first - length;
}

// Keeps one iteration of the shortest loop that starts at `first`, if any does.
static void fold_loop_at(struct branch_history *history, size_t first)
{
    struct history_step *steps = &history->steps.items[first];
    size_t left = history->steps.count - first;
    for (size_t length = 1; 2 * length <= left && length <= LONGEST_LOOP; length++) {
        size_t span = length + count_repeats(history, first, length);
        size_t iterations = span / length;
        if (iterations < 2 || !steps->from_id)
            continue;
        struct history_loop loop = {steps->from_id, (uint32_t)iterations, 0};
        for (size_t i = 0; i < iterations * length; i++)
            loop.cycles += steps[i].cycles;
        vector_push(&history->loops, loop);

        // An iteration cut short by the end of the branch stack is removed too, but not counted.
        size_t end = span == left ? span : iterations * length;
        memmove(steps + length, steps + end, (left - end) * sizeof *steps);
        history->steps.count -= end - length;
        return;
    }
}

void branch_history_insert(struct branch_history *history, struct code_map *code,
                           const struct record *record, struct process *process,
                           struct stack *stack)
{
    history->steps.count = history->loops.count = history->callers.count = 0;
    size_t first_caller = 1;
    for (size_t i = 0; i < record->sample.branch_count; i++) {
        const struct branch *branch = &record->sample.branches[i];
        if (branch_is_empty(branch) || branch->is_not_taken)
            continue;
        struct history_step step = {.cycles = branch->cycles};
        step.to_id = branch_locate(code, record, process, branch->to);
        step.from_id = branch_locate(code, record, process, branch->from);
        vector_push(&history->steps, step);
        if (step.from_id && first_caller < stack->locations.count &&
            is_call_of(code->locations, step.from_id, stack->locations.items[first_caller]))
            first_caller++;
    }
    for (size_t i = first_caller; i < stack->locations.count; i++)
        vector_push(&history->callers, stack->locations.items[i]);

    stack->locations.count = 1;
    for (size_t i = 0; i < history->steps.count; i++) {
        fold_loop_at(history, i);
        const struct history_step *step = &history->steps.items[i];
        if (step->to_id)
            vector_push(&stack->locations, step->to_id);
        if (step->from_id)
            vector_push(&stack->locations, step->from_id);
    }
    vector_each (caller, &history->callers)
        vector_push(&stack->locations, *caller);
}

void branch_history_write_loops(const struct branch_history *history, int64_t sample_id,
                                struct load *load)
{
    vector_each (loop, &history->loops)
        load_add(load, &(struct branch_loops_row){.sample_id = sample_id,
                                                  .location_id = loop->location_id,
                                                  .iterations = loop->iterations,
                                                  .cycles = null_if_zero(loop->cycles)});
}

void branch_history_deinit(struct branch_history *history)
{
    vector_deinit(&history->steps);
    vector_deinit(&history->loops);
    vector_deinit(&history->callers);
}
