#include "unwind/unwinder.h"

#include "search/binary_files.h"
#include "unwind/frame_pointer.h"

enum {
    // Each caller takes at least one word of the dump. A walk that finds this many more frames than
    // the dump has words is in a loop, caused by signal frames or damaged CFI.
    SPARE_FRAMES = 8,
    SEEN_FRAME_COUNT = 1024,
    STACK_ALIGNMENT = 16,
    THREAD_SLOTS = 64,
    CACHE_LINE_SIZE = 64,
    LARGEST_PREFETCH = 8192,
};

// The frame that last stood at some stack address. Outer frames seldom change, so this small table
// spares most look-ups in the large ones.
struct seen_frame {
    uint64_t address;
    uint32_t generation, location;
    const struct frame_rule *rule;
};

// The caches for either the 32-bit or the 64-bit tasks.
struct task_code {
    struct rule_cache rules;
    struct gap_finder gaps;
    struct seen_frame seen[SEEN_FRAME_COUNT];
};

struct unwinder {
    bool is_swapped;
    struct task_code abi_32, abi_64;
    VECTOR(uint32_t) locations;
    uint64_t stack_tops[THREAD_SLOTS]; // where the last walks ended, by tid
};

enum cpu_arch unwinder_infer_arch(const struct record *record, const struct code_finder *finder)
{
    uint64_t mask = sample_attr(record)->sample_regs_user;
    enum cpu_arch guess = mask == 0xffff       ? ARCH_I386
                          : mask == 0xffffffff ? ARCH_RISCV64
                                               : ARCH_UNKNOWN;
    const struct architecture *arch = architecture_of_task(guess, record->sample.register_abi);
    if (!arch)
        return ARCH_UNKNOWN;
    uint64_t pc = record->sample.user_registers[arch->perf_regs[arch->pc]];
    struct mapped_code code;
    if (!finder->inspect(finder->context, pc, &code) || !code.binary)
        return ARCH_UNKNOWN;
    const struct elf_file *file = binary_runtime_file(code.binary).file;
    return file && file->machine == arch->elf_machine ? guess : ARCH_UNKNOWN;
}

struct unwinder *unwinder_new(enum cpu_arch arch, bool is_swapped)
{
    struct unwinder *unwinder = xcalloc(1, sizeof *unwinder);
    unwinder->is_swapped = is_swapped;
    unwinder->abi_32.rules.arch = architecture_of_task(arch, PERF_SAMPLE_REGS_ABI_32);
    unwinder->abi_64.rules.arch = architecture_of_task(arch, PERF_SAMPLE_REGS_ABI_64);
    return unwinder;
}

static void task_code_deinit(struct task_code *code)
{
    rule_cache_deinit(&code->rules);
    gap_finder_deinit(&code->gaps);
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    task_code_deinit(&unwinder->abi_32);
    task_code_deinit(&unwinder->abi_64);
    vector_deinit(&unwinder->locations);
    free(unwinder);
}

// NULL if the task's architecture has no table.
static struct task_code *begin(struct unwinder *unwinder, const struct record *record,
                               struct unwind_frame *frame)
{
    bool is_64_bit = record->sample.register_abi == PERF_SAMPLE_REGS_ABI_64;
    struct task_code *code = is_64_bit ? &unwinder->abi_64 : &unwinder->abi_32;
    if (!code->rules.arch)
        return NULL;
    frame_init(frame, code->rules.arch, &record->sample, sample_attr(record)->sample_regs_user,
               unwinder->is_swapped);
    return code;
}

// The location of `*pc - adjustment`, or 0. Strips the PAC from `pc`.
static inline uint32_t locate(const struct architecture *arch, const struct code_finder *finder,
                              uint64_t *pc, uint64_t adjustment)
{
    for (const uint8_t *bits = arch->va_bits; *bits; bits++) {
        uint64_t address = low_bits(*pc, *bits);
        uint32_t location = finder->locate(finder->context, address - adjustment);
        if (LIKELY(location)) {
            *pc = address;
            return location;
        }
    }
    return 0;
}

// Finds the location and rule of `frame`. Returns false, and sets its ending, if it is no frame.
static bool identify(struct task_code *code, const struct code_finder *finder,
                     struct unwind_frame *frame, struct seen_frame *seen)
{
    uint64_t *pc = &frame->registers[frame->arch->pc], adjustment = !frame->is_interrupted;
    uint64_t address_with_pac = *pc - adjustment;
    uint32_t location = locate(frame->arch, finder, pc, adjustment);
    if (!location)
        return frame_fail(frame, ENDING_NO_MAPPING);
    const struct frame_rule *rule =
        rule_cache_get(&code->rules, finder, location, *pc - adjustment);

    // Wrong CFI, as in the middle of a stack switch, can yield any word as the return address. So
    // it is checked that a call comes before it.
    enum return_kind kind = RETURN_AFTER_CALL;
    if (adjustment && rule->kind != RULE_SIGNAL && rule->kind != RULE_ROOT)
        kind = rule_cache_return_kind(&code->rules, finder, location, *pc);
    if (kind == RETURN_WITHOUT_CALL)
        return frame_fail(frame, ENDING_BAD_FRAME);
    static const struct frame_rule root = {.kind = RULE_ROOT};
    if (kind == RETURN_TO_COROUTINE_START)
        rule = &root;

    // No call precedes these trampolines, so their location is the return address itself.
    bool is_trampoline = rule->kind == RULE_SIGNAL || rule == &root;
    uint32_t exact = is_trampoline ? locate(frame->arch, finder, pc, 0) : 0;
    *seen = (struct seen_frame){.address = address_with_pac,
                                .generation = is_trampoline ? 0 : finder->generation,
                                .location = exact ? exact : location,
                                .rule = rule};
    return true;
}

static enum stack_ending walk(struct task_code *code, const struct code_finder *finder,
                              struct unwind_frame *frame, uint32_t *locations, size_t limit,
                              struct unwound_stack *stack)
{
    const uint64_t *pc = &frame->registers[frame->arch->pc];
    const uint64_t *sp = &frame->registers[frame->arch->sp];
    while (stack->count < limit) {
        struct seen_frame *seen = &code->seen[*sp / STACK_ALIGNMENT % SEEN_FRAME_COUNT];
        bool is_seen =
            seen->address == *pc - !frame->is_interrupted && seen->generation == finder->generation;
        if (!is_seen && !identify(code, finder, frame, seen)) {
            // Some runtimes mark their outermost frame by returning to 0. A leaf that seems to is
            // more likely in the middle of a stack switch.
            bool returns_to_zero = !frame->is_interrupted && !*pc && stack->count > 1;
            return returns_to_zero ? ENDING_ROOT : frame->ending;
        }
        locations[stack->count++] = seen->location;

        const struct frame_rule *rule = seen->rule;
        if (LIKELY(rule->kind == RULE_NORMAL || rule->kind == RULE_SIGNAL)) {
            if (UNLIKELY(!frame_step(frame, rule)))
                return frame->ending;
        } else if (rule->kind == RULE_MISSING) {
            if (!frame_step_without_cfi(frame, seen->location, &code->rules, &code->gaps, finder))
                return frame->ending;
            stack->lacked_cfi = true;
        } else {
            return rule->kind == RULE_ROOT           ? ENDING_ROOT
                   : rule->kind == RULE_STACK_SWITCH ? ENDING_STACK_SWITCH
                                                     : ENDING_BAD_FRAME;
        }
    }
    return ENDING_DEPTH_LIMIT;
}

// A dump is not in the CPU's cache, and each read of a walk depends on the one before. So the part
// that the walk will cross is prefetched, with a non-temporal hint so that it evicts little.
static void prefetch_dump(const struct unwind_frame *frame, uint64_t stack_top)
{
    if (stack_top - frame->dump_address >= 2 * frame->readable)
        return; // that was another stack
    size_t size = MIN_OF(stack_top - frame->dump_address, frame->readable);
    for (size_t offset = 0; offset < size && offset < LARGEST_PREFETCH; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(frame->dump + offset, 0, 0);
}

bool unwinder_walk(struct unwinder *unwinder, const struct record *record,
                   const struct code_finder *finder, size_t max_depth, struct unwound_stack *stack)
{
    struct unwind_frame frame;
    struct task_code *code = begin(unwinder, record, &frame);
    if (!code || !frame_has(&frame, frame.arch->pc))
        return false;

    size_t limit = record->sample.user_stack.size / frame.arch->word_size + SPARE_FRAMES;
    vector_reserve(&unwinder->locations, limit);
    uint64_t *stack_top = &unwinder->stack_tops[(uint32_t)record->tid % THREAD_SLOTS];
    prefetch_dump(&frame, *stack_top);
    *stack = (struct unwound_stack){.locations = unwinder->locations.items,
                                    .pc = frame.registers[frame.arch->pc]};
    stack->ending =
        walk(code, finder, &frame, unwinder->locations.items, MIN_OF(limit, max_depth), stack);
    stack->missed_offset = frame.missed_offset;
    if (frame.may_have_gap && stack->ending == ENDING_ROOT)
        stack->ending = ENDING_POSSIBLE_GAP;
    *stack_top = frame.registers[frame.arch->sp];
    if (stack->count == limit)
        stack->ending = ENDING_BAD_FRAME;
    return true;
}

enum leaf_caller unwinder_leaf_caller(struct unwinder *unwinder, const struct record *record,
                                      const struct code_finder *finder, uint64_t leaf,
                                      uint64_t next, uint64_t *caller)
{
    struct unwind_frame frame;
    struct task_code *code = begin(unwinder, record, &frame);
    // RISC-V kernels put the link register into the chain themselves.
    if (!code || frame.arch != &architecture_aarch64 || !frame_has(&frame, frame.arch->link))
        return LEAF_CALLER_IN_CHAIN;

    uint32_t leaf_location = finder->locate(finder->context, leaf);
    const struct frame_rule *rule =
        leaf_location ? rule_cache_get(&code->rules, finder, leaf_location, leaf) : NULL;
    if (!rule || rule->kind == RULE_MISSING || rule->kind == RULE_DAMAGED)
        return LEAF_CALLER_UNKNOWN;
    if (rule->kind != RULE_NORMAL || rule->return_address.kind != REGISTER_PLUS ||
        rule->return_address.base != frame.arch->link)
        return LEAF_CALLER_IN_CHAIN;

    // Some compilers describe a prologue only at its end, after the frame record is pushed.
    *caller = frame.registers[frame.arch->link];
    if (!locate(frame.arch, finder, caller, 1))
        return LEAF_CALLER_UNKNOWN;
    return *caller == next ? LEAF_CALLER_IN_CHAIN : LEAF_CALLER_FOUND;
}
