#include "import/stacks/sample_stack.h"

#include "import/stacks/user_code.h"
#include "unwind/architecture.h"

enum {
    DEEPEST_LBR = 32,
    RED_ZONE_SIZE = 128,
};

void stack_builder_init(struct stack_builder *builder, struct code_map *code,
                        const struct recording_info *info, struct stack_options options)
{
    *builder = (struct stack_builder){.code = code, .info = info, .options = options};
}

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

// False if the stack has its greatest depth already.
static inline bool add_frame(struct stack_builder *builder, struct process *process,
                             enum cpu_mode mode, uint64_t address)
{
    struct stack *stack = &builder->stack;
    if (UNLIKELY(stack->locations.count >= builder->options.max_depth)) {
        builder->is_past_max_depth = true;
        return false;
    }
    vector_push(&stack->locations, code_map_locate(builder->code, process, mode, address));
    return true;
}

static struct unwinder *unwinder_of(struct stack_builder *builder)
{
    if (UNLIKELY(!builder->unwinder))
        builder->unwinder = unwinder_new(builder->arch, builder->info->is_swapped);
    return builder->unwinder;
}

// `leaf` is the index in the chain of its first user address.
static void add_leaf_caller(struct stack_builder *builder, const struct record *record,
                            struct process *process, size_t leaf)
{
    const struct sample *sample = &record->sample;
    uint64_t caller, next = leaf + 1 < sample->callchain_length ? sample->callchain[leaf + 1] : 0;
    struct user_code code = {builder->code, process};
    struct code_finder finder = user_code_finder(&code);
    enum leaf_caller found = unwinder_leaf_caller(unwinder_of(builder), record, &finder,
                                                  sample->callchain[leaf], next, &caller);
    if (found == LEAF_CALLER_FOUND)
        add_frame(builder, process, MODE_USER, caller - 1);
    if (found != LEAF_CALLER_UNKNOWN)
        return;
    builder->unknown_leaf_caller_count++;
    uint32_t location = code_map_locate_mapped(builder->code, process, sample->callchain[leaf]);
    if (location)
        builder->leaf_causes.counts[cause_of_missing_cfi(builder->code->locations, location)]++;
}

// POWER kernels follow a context's first address with the link register and the return address that
// was saved last, either of which may be stale. `position` is that of `entry` in its context.
static bool is_redundant_on_power(struct stack_builder *builder, const unaligned_u64 *entry,
                                  size_t position, enum cpu_mode mode)
{
    if (position != 1 && position != 2)
        return false;
    if (!*entry) // the kernel zeroes an entry that it knows to be stale
        return true;
    if (position == 1 || mode != MODE_USER)
        return false;
    builder->doubtful_leaf_caller_count += entry[0] != entry[-1];
    return entry[0] == entry[-1];
}

// Returns how many user addresses it took from the chain: no more than one if `stops_at_user`.
static size_t add_recorded_chain(struct stack_builder *builder, const struct record *record,
                                 struct process *process, bool stops_at_user)
{
    const struct sample *sample = &record->sample;
    struct stack *stack = &builder->stack;
    stack->ending = ENDING_AS_RECORDED;
    // The chain's first entry stands for the ip; with precise events it lies a little after it.
    bool repeats_ip = stack->locations.count > 0;
    // Stacks that come with a dump were unwound by their recorder.
    bool may_lack_leaf_caller = builder->arch == ARCH_AARCH64 && process &&
                                sample->user_registers &&
                                !(sample->fields & PERF_SAMPLE_STACK_USER);
    enum cpu_mode mode = MODE_USER;
    size_t address_count = 0, in_context = 0, context_start = 0;
    for (size_t i = 0; i < sample->callchain_length; i++) {
        uint64_t address = sample->callchain[i];
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            mode = mode_of_marker(address);
            in_context = 0;
            continue;
        }
        bool is_first = !in_context++;
        bool is_ip =
            !address_count++ && repeats_ip && (mode == record->mode || address == sample->ip);
        if (UNLIKELY(builder->arch == ARCH_PPC64) &&
            is_redundant_on_power(builder, &sample->callchain[i], in_context - 1, mode))
            continue;
        if (!is_ip && !add_frame(builder, process, mode, address - (!is_first && address)))
            return 0;
        if (is_first)
            context_start = stack->locations.count - 1;
        if (is_first && mode == MODE_USER && stops_at_user)
            return 1;
        if (is_first && mode == MODE_USER && may_lack_leaf_caller)
            add_leaf_caller(builder, record, process, i);
    }
    size_t user_count = mode == MODE_USER ? in_context : 0;
    struct recorded_chain chain = {stack->locations.items, stack->locations.count,
                                   user_count ? stack->locations.count - context_start : 0,
                                   address_count, sample_attr(record)->sample_max_stack};
    if (address_count)
        stack->ending = chain_quality_judge(&builder->chains, builder->code->locations, &chain,
                                            &builder->causes);
    return user_count;
}

// Each `from` is a call instruction, not a return address. The newest `to` is the entry of the
// running function, so it stands in for the leaf if the sample has no user address.
static void add_lbr_frames(struct stack_builder *builder, const struct record *record,
                           struct process *process, bool has_user_leaf)
{
    const struct sample *sample = &record->sample;
    builder->stack.ending =
        sample->branch_count == DEEPEST_LBR ? ENDING_DEPTH_LIMIT : ENDING_AS_RECORDED;
    builder->causes.counts[CAUSE_LBR_DEPTH] += sample->branch_count == DEEPEST_LBR;
    if (!has_user_leaf && sample->branches->to)
        add_frame(builder, process, MODE_USER, sample->branches->to);
    for (size_t i = 0; i < sample->branch_count && sample->branches[i].from; i++)
        add_frame(builder, process, MODE_USER, sample->branches[i].from);
}

static void note_cause(struct stack_builder *builder, const struct record *record,
                       const struct unwound_stack *unwound)
{
    uint64_t *counts = builder->causes.counts;
    if (unwound->ending == ENDING_DUMP_TOO_SMALL) {
        bool is_largest = unwound->missed_offset >= LARGEST_DUMP ||
                          sample_attr(record)->sample_stack_user >= LARGEST_DUMP;
        counts[is_largest ? CAUSE_LARGEST_DUMP : CAUSE_SMALL_DUMP]++;
    } else if (unwound->ending == ENDING_NOT_COPIED) {
        bool is_red_zone = unwound->missed_offset < 0 && unwound->missed_offset >= -RED_ZONE_SIZE;
        counts[is_red_zone ? CAUSE_RED_ZONE : CAUSE_OTHER_MEMORY]++;
    } else if (unwound->ending == ENDING_NO_CFI) {
        counts[cause_of_missing_cfi(builder->code->locations,
                                    unwound->locations[unwound->count - 1])]++;
    } else if (unwound->ending == ENDING_DEPTH_LIMIT) {
        builder->is_past_max_depth = true;
    }
}

static void add_unwound_frames(struct stack_builder *builder, const struct record *record,
                               struct process *process)
{
    struct stack *stack = &builder->stack;
    size_t known = record->mode == MODE_USER && stack->locations.count; // the ip is there
    size_t room = builder->options.max_depth - stack->locations.count + known;
    struct user_code code = {builder->code, process};
    struct code_finder finder = user_code_finder(&code);
    if (UNLIKELY(builder->arch == ARCH_UNKNOWN && !builder->info->arch))
        builder->arch = unwinder_infer_arch(record, &finder);
    struct unwound_stack unwound;
    if (builder->arch == ARCH_UNKNOWN ||
        !unwinder_walk(unwinder_of(builder), record, &finder, room, &unwound)) {
        builder->causes.counts[CAUSE_ARCHITECTURE]++;
        stack->ending = ENDING_NO_CFI;
        return;
    }
    builder->lacking_cfi_count += unwound.lacked_cfi;
    stack->ending = unwound.ending;
    note_cause(builder, record, &unwound);
    if (!unwound.count && !known)
        add_frame(builder, process, MODE_USER, unwound.pc);
    vector_reserve(&stack->locations, stack->locations.count + unwound.count);
    for (size_t i = known; i < unwound.count; i++)
        stack->locations.items[stack->locations.count++] = unwound.locations[i];
}

// A kernel thread has no user frames, and the registers of a guest's sample are its host's.
static void add_callers(struct stack_builder *builder, const struct record *record,
                        struct process *process)
{
    const struct sample *sample = &record->sample;
    bool is_host = record->mode == MODE_USER || record->mode == MODE_KERNEL;
    bool has_lbr = sample->branch_count && branches_are_call_stack(record) && is_host;
    bool has_chain = sample->fields & PERF_SAMPLE_CALLCHAIN;
    size_t user_count = has_chain ? add_recorded_chain(builder, record, process, has_lbr) : 0;
    // Frames that are joined to a cut chain would hide its gap.
    if (builder->is_past_max_depth || (has_chain && builder->stack.ending != ENDING_AS_RECORDED))
        return;

    bool has_user_leaf =
        user_count || (record->mode == MODE_USER && builder->stack.locations.count);
    if (has_lbr && (has_user_leaf || !has_chain || sample_attr(record)->exclude_callchain_user))
        add_lbr_frames(builder, record, process, has_user_leaf);
    else if (!user_count && sample->fields & PERF_SAMPLE_STACK_USER && sample->user_registers &&
             is_host && process)
        add_unwound_frames(builder, record, process);
}

static void add_history(struct stack_builder *builder, const struct record *record,
                        struct process *process)
{
    struct stack *stack = &builder->stack;
    builder->history.loops.count = 0;
    if (!(record->sample.fields & PERF_SAMPLE_BRANCH_STACK) || branches_are_call_stack(record) ||
        !stack->locations.count) {
        builder->no_history_count++;
        return;
    }
    branch_history_insert(&builder->history, builder->code, record, process, stack);
    if (stack->locations.count > builder->options.max_depth) {
        stack->locations.count = builder->options.max_depth;
        builder->is_past_max_depth = true;
    }
}

const struct stack *stack_builder_build(struct stack_builder *builder, const struct record *record,
                                        struct process *process)
{
    if (UNLIKELY(!builder->has_arch)) { // asked late, since a pipe tells it in a record
        builder->arch = cpu_arch_from_name(builder->info->arch);
        builder->has_arch = true;
    }
    struct stack *stack = &builder->stack;
    stack->locations.count = 0;
    stack->ending = ENDING_NO_CALLCHAIN;
    builder->is_past_max_depth = false;
    if (record->sample.fields & PERF_SAMPLE_IP)
        add_frame(builder, process, record->mode, record->sample.ip);
    add_callers(builder, record, process);
    if (builder->options.branch_history)
        add_history(builder, record, process);
    if (UNLIKELY(builder->is_past_max_depth)) {
        stack->ending = ENDING_DEPTH_LIMIT;
        builder->causes.counts[CAUSE_MAX_STACK_OPTION]++;
    }
    return stack;
}

void stack_builder_write_branches(struct stack_builder *builder, const struct record *record,
                                  struct process *process, uint32_t event_id, int64_t sample_id,
                                  struct load *load)
{
    branches_write(builder->code, record, process, event_id, sample_id, &builder->branch_costs,
                   load);
    branch_history_write_loops(&builder->history, sample_id, load);
}

void stack_builder_finish(struct stack_builder *builder, struct profile *profile)
{
    struct diagnostics *diagnostics = &profile->diagnostics;
    bool can_unwind_dumps =
        architecture_of_task(builder->arch, PERF_SAMPLE_REGS_ABI_64) || !builder->info->arch;
    chain_quality_finish(&builder->chains, profile, can_unwind_dumps, &builder->causes);
    ending_advice_give(profile, &builder->causes);
    diagnostics_add(
        diagnostics, SEVERITY_NOTE, "stacks_by_frame_pointer", builder->lacking_cfi_count,
        "stacks pass through code without unwind tables, such as JIT code, by its frame pointers");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "stacks_not_unwound",
                    builder->causes.counts[CAUSE_ARCHITECTURE],
                    "stack dumps cannot be unwound, as they are not from x86-64, i386, AArch64 or "
                    "RISC-V 64, or lack the pc: record with --call-graph fp");
    const char *remedy = cut_causes_remedy(&builder->leaf_causes, ENDING_NO_CFI, &profile->text);
    diagnostics_add(diagnostics, SEVERITY_NOTE, "leaf_callers_unknown",
                    builder->unknown_leaf_caller_count,
                    "stacks may lack the caller of their innermost function, which has no unwind "
                    "tables%s%s",
                    remedy ? ": " : "", remedy ? remedy : "");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "leaf_callers_doubtful",
                    builder->doubtful_leaf_caller_count,
                    "stacks from POWER may have one stale frame among the two innermost user "
                    "callers: self costs are right, but call edges and totals may not be");
    diagnostics_add(diagnostics, SEVERITY_WARNING, "no_branch_history", builder->no_history_count,
                    "samples have no branches for --branch-history: record with -b");
}

void stack_builder_deinit(struct stack_builder *builder)
{
    unwinder_free(builder->unwinder);
    chain_quality_deinit(&builder->chains);
    branch_costs_deinit(&builder->branch_costs);
    branch_history_deinit(&builder->history);
    vector_deinit(&builder->stack.locations);
}
