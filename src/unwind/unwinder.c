#include "unwind/unwinder.h"

#include "unwind/frame_pointer.h"

enum {
    // Every frame but an interrupted one takes stack, so only a loop of signal frames or damaged
    // CFI gives more frames than this plus the words of the dump.
    SPARE_FRAMES = 8,
};

// What is known of the code that tasks of one word size run.
struct task_code {
    struct rule_cache rules;
    struct return_site_cache sites;
};

struct unwinder {
    bool is_swapped;
    struct task_code narrow, wide;
    VECTOR(uint32_t) locations;
};

struct unwinder *unwinder_new(enum cpu_arch arch, bool is_swapped)
{
    struct unwinder *unwinder = xcalloc(1, sizeof *unwinder);
    unwinder->is_swapped = is_swapped;
    unwinder->narrow.rules.arch = architecture_of_task(arch, PERF_SAMPLE_REGS_ABI_32);
    unwinder->wide.rules.arch = architecture_of_task(arch, PERF_SAMPLE_REGS_ABI_64);
    return unwinder;
}

static void task_code_deinit(struct task_code *code)
{
    rule_cache_deinit(&code->rules);
    return_site_cache_deinit(&code->sites);
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    task_code_deinit(&unwinder->narrow);
    task_code_deinit(&unwinder->wide);
    vector_deinit(&unwinder->locations);
    free(unwinder);
}

// NULL if the task's architecture has no table.
static struct task_code *begin(struct unwinder *unwinder, const struct record *record,
                               struct frame *frame)
{
    bool is_wide = record->sample.register_abi == PERF_SAMPLE_REGS_ABI_64;
    struct task_code *code = is_wide ? &unwinder->wide : &unwinder->narrow;
    if (!code->rules.arch)
        return NULL;
    frame_init(frame, code->rules.arch, &record->sample, record->event->attr.sample_regs_user,
               unwinder->is_swapped);
    return code;
}

// The location of `*pc - adjustment`, or 0. Removes a signature from `pc`.
static inline uint32_t locate(const struct architecture *arch, const struct code_finder *finder,
                              uint64_t *pc, uint64_t adjustment)
{
    for (const uint8_t *bits = arch->address_bits; *bits; bits++) {
        uint64_t address = low_bits(*pc, *bits);
        uint32_t location = finder->locate(finder->context, address - adjustment);
        if (LIKELY(location)) {
            *pc = address;
            return location;
        }
    }
    return 0;
}

static enum stack_ending walk(struct task_code *code, const struct code_finder *finder,
                              struct frame *frame, uint32_t *locations, size_t limit,
                              struct unwound_stack *stack)
{
    uint64_t *pc = &frame->registers[frame->arch->pc];
    while (stack->count < limit) {
        uint64_t adjustment = !frame->is_interrupted;
        uint32_t location = locate(frame->arch, finder, pc, adjustment);
        if (UNLIKELY(!location)) // some runtimes mark their outermost frame by returning to 0
            return adjustment && !*pc ? ENDING_ROOT : ENDING_NO_MAPPING;
        const struct frame_rule *rule =
            rule_cache_get(&code->rules, finder, location, *pc - adjustment);

        // A signal handler returns to code that made no call.
        uint32_t exact =
            UNLIKELY(rule->kind == RULE_SIGNAL) ? locate(frame->arch, finder, pc, 0) : 0;
        locations[stack->count++] = exact ? exact : location;

        if (LIKELY(rule->kind == RULE_CALLED || rule->kind == RULE_SIGNAL)) {
            if (UNLIKELY(!frame_step(frame, rule)))
                return frame->ending;
        } else if (rule->kind == RULE_MISSING) {
            if (!frame_step_without_cfi(frame, &code->rules, &code->sites, finder))
                return frame->ending;
            stack->lacked_cfi = true;
        } else {
            return rule->kind == RULE_ROOT ? ENDING_ROOT : ENDING_BAD_FRAME;
        }
    }
    return ENDING_DEPTH_LIMIT;
}

bool unwinder_walk(struct unwinder *unwinder, const struct record *record,
                   const struct code_finder *finder, size_t max_depth, struct unwound_stack *stack)
{
    struct frame frame;
    struct task_code *code = begin(unwinder, record, &frame);
    if (!code || !frame_has(&frame, frame.arch->pc))
        return false;

    size_t limit = record->sample.user_stack.size / frame.arch->word_size + SPARE_FRAMES;
    vector_reserve(&unwinder->locations, limit);
    *stack = (struct unwound_stack){.locations = unwinder->locations.items,
                                    .pc = frame.registers[frame.arch->pc]};
    stack->ending =
        walk(code, finder, &frame, unwinder->locations.items, MIN_OF(limit, max_depth), stack);
    if (stack->count == limit)
        stack->ending = ENDING_BAD_FRAME;
    return true;
}

enum leaf_caller unwinder_leaf_caller(struct unwinder *unwinder, const struct record *record,
                                      const struct code_finder *finder, uint64_t leaf,
                                      uint64_t next, uint64_t *caller)
{
    struct frame frame;
    struct task_code *code = begin(unwinder, record, &frame);
    // RISC-V kernels put the link register into the chain themselves.
    if (!code || frame.arch != &architecture_aarch64 || !frame_has(&frame, frame.arch->link))
        return LEAF_CALLER_IN_CHAIN;

    uint32_t leaf_location = finder->locate(finder->context, leaf);
    const struct frame_rule *rule =
        leaf_location ? rule_cache_get(&code->rules, finder, leaf_location, leaf) : NULL;
    if (!rule || rule->kind == RULE_MISSING || rule->kind == RULE_DAMAGED)
        return LEAF_CALLER_UNKNOWN;
    if (rule->kind != RULE_CALLED || rule->return_address.source != REGISTER_PLUS ||
        rule->return_address.base != frame.arch->link)
        return LEAF_CALLER_IN_CHAIN;

    // Some compilers describe a prologue only at its end, when the record has long been made.
    *caller = frame.registers[frame.arch->link];
    if (!locate(frame.arch, finder, caller, 1))
        return LEAF_CALLER_UNKNOWN;
    return *caller == next ? LEAF_CALLER_IN_CHAIN : LEAF_CALLER_FOUND;
}
