#include "convert/sample_stack.h"

enum {
    KERNEL_DEFAULT_MAX_STACK = 127,
    // Even well-built programs have a few broken stacks, from start-up and from within libc.
    BROKEN_PERCENT_WORTH_ADVICE = 20,
};

static enum cpu_mode mode_of_marker(uint64_t marker)
{
    switch (marker) {
    case (uint64_t)PERF_CONTEXT_KERNEL:
        return MODE_KERNEL;
    case (uint64_t)PERF_CONTEXT_USER:
        return MODE_USER;
    case (uint64_t)PERF_CONTEXT_HV:
        return MODE_HYPERVISOR;
    case (uint64_t)PERF_CONTEXT_GUEST_KERNEL:
        return MODE_GUEST_KERNEL;
    case (uint64_t)PERF_CONTEXT_GUEST_USER:
        return MODE_GUEST_USER;
    default:
        return MODE_UNKNOWN;
    }
}

// Without frame pointers the kernel's walk stops at once, or strays out of all code.
static void judge_user_chain(struct stack_builder *builder, size_t user_frame_count)
{
    const struct stack *stack = &builder->stack;
    uint32_t outermost = stack->locations.items[stack->locations.count - 1];
    builder->user_chain_count++;
    builder->broken_chain_count +=
        user_frame_count == 1 || !locations_at(builder->code->locations, outermost)->dso_id;
}

// Returns how many addresses the chain holds.
static size_t add_recorded_chain(struct stack_builder *builder, const struct record *record,
                                 struct process *process)
{
    const struct sample *sample = &record->sample;
    struct stack *stack = &builder->stack;
    vector_reserve(&stack->locations, stack->locations.count + sample->callchain_length);
    // The chain's first entry stands for the ip; with precise events it lies a little after it.
    bool repeats_ip = stack->locations.count > 0;
    enum cpu_mode mode = MODE_USER;
    size_t address_count = 0, in_context = 0;
    for (size_t i = 0; i < sample->callchain_length; i++) {
        uint64_t address = sample->callchain[i];
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            mode = mode_of_marker(address);
            in_context = 0;
            continue;
        }
        bool is_return_address = in_context++ && address;
        if (!address_count++ && repeats_ip && (mode == record->mode || address == sample->ip))
            continue;
        if (stack->locations.count == builder->options.max_depth) {
            stack->ending = ENDING_DEPTH_LIMIT;
            return address_count;
        }
        stack->locations.items[stack->locations.count++] =
            code_map_locate(builder->code, process, mode, address - is_return_address);
    }
    if (mode == MODE_USER && in_context)
        judge_user_chain(builder, in_context);
    return address_count;
}

const struct stack *stack_builder_build(struct stack_builder *builder, const struct record *record,
                                        struct process *process)
{
    const struct sample *sample = &record->sample;
    struct stack *stack = &builder->stack;
    stack->locations.count = 0;
    stack->ending = ENDING_NO_CALLCHAIN;
    if (sample->fields & PERF_SAMPLE_IP)
        vector_push(&stack->locations,
                    code_map_locate(builder->code, process, record->mode, sample->ip));
    if (sample->fields & PERF_SAMPLE_CALLCHAIN) {
        stack->ending = ENDING_AS_RECORDED;
        size_t limit = record->event->attr.sample_max_stack;
        if (add_recorded_chain(builder, record, process) ==
            (limit ? limit : KERNEL_DEFAULT_MAX_STACK))
            stack->ending = ENDING_DEPTH_LIMIT;
    }
    return stack;
}

void stack_builder_report(const struct stack_builder *builder, struct diagnostics *diagnostics)
{
    bool is_common =
        builder->broken_chain_count * 100 > builder->user_chain_count * BROKEN_PERCENT_WORTH_ADVICE;
    diagnostics_add(diagnostics, is_common ? SEVERITY_WARNING : SEVERITY_NOTE, "broken_stacks",
                    builder->broken_chain_count,
                    "stacks look broken by code without frame pointers: record with "
                    "--call-graph dwarf, or build with -fno-omit-frame-pointer");
}

void stack_builder_deinit(struct stack_builder *builder)
{
    vector_deinit(&builder->stack.locations);
}
