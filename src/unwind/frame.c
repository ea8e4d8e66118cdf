#include "unwind/frame.h"

#include "unwind/expression.h"

enum {
    LARGEST_STACK = 8 << 20, // the usual limit: what lies further up is on another stack
};

void frame_init(struct unwind_frame *frame, const struct architecture *arch,
                const struct sample *sample, uint64_t regs_mask, bool is_swapped)
{
    uint8_t positions[64], count = 0;
    for (uint64_t left = regs_mask; left; left &= left - 1)
        positions[__builtin_ctzll(left)] = count++;

    frame->arch = arch;
    frame->known = frame->registers[arch->sp] = 0;
    for (unsigned number = 0; number < arch->register_count; number++) {
        unsigned bit = arch->perf_regs[number];
        if (regs_mask >> bit & 1)
            frame_set(frame, number,
                      low_bits(sample->user_registers[positions[bit]], arch->word_size * 8U));
    }
    bool has_granule = arch->vector_granule && regs_mask >> arch->vector_granule & 1;
    frame->vector_granule =
        has_granule ? sample->user_registers[positions[arch->vector_granule]] : 0;
    frame->is_interrupted = true;
    frame->is_from_fp = frame->may_have_gap = false;
    frame->missed_offset = 0;

    size_t size = sample->user_stack.size;
    bool has_dump = frame_has(frame, arch->sp) && size >= arch->word_size;
    frame->dump = sample->user_stack.bytes;
    frame->dump_address = frame->registers[arch->sp];
    frame->readable = has_dump ? size - arch->word_size + 1 : 0;
    frame->is_swapped = is_swapped;
    frame->is_dump_full = has_dump && size >= sample->user_stack_capacity;
}

bool frame_miss(struct unwind_frame *frame, uint64_t address)
{
    uint64_t offset = address - frame->dump_address;
    // Code that a signal interrupted is near its handler, unless that has an alternate stack.
    bool has_left_signal_stack =
        frame->is_interrupted &&
        frame->registers[frame->arch->sp] - frame->dump_address >= LARGEST_DUMP;
    bool is_further_up = offset < LARGEST_STACK && !has_left_signal_stack;
    frame->missed_offset = (int64_t)offset;
    return frame_fail(frame, is_further_up && frame->is_dump_full ? ENDING_DUMP_TOO_SMALL
                                                                  : ENDING_NOT_COPIED);
}

// `cfa` is NULL while the CFA itself is computed, whose rule is REGISTER_PLUS or EXPRESSION.
__attribute__((always_inline)) static inline bool evaluate(struct unwind_frame *frame,
                                                           const struct value_rule *rule,
                                                           const uint64_t *cfa, uint64_t *value)
{
    if (rule->kind == REGISTER_PLUS) {
        if (!frame_register(frame, rule->base, value))
            return false;
        *value += (uint64_t)rule->offset;
        return true;
    }
    if (cfa && rule->kind == SAVED_AT_CFA)
        return frame_read(frame, *cfa + (uint64_t)rule->offset, value);
    if (cfa && rule->kind == CFA_PLUS) {
        *value = *cfa + (uint64_t)rule->offset;
        return true;
    }
    return expression_evaluate(frame, rule->operations, rule->operation_count, cfa, value) &&
           (rule->kind == EXPRESSION || frame_read(frame, *value, value));
}

// After a step by frame pointer on AArch64, the stack pointer is only a lower bound. But the frame
// pointer points at the caller's saved one, and the rule gives that slot's offset from the CFA.
static bool find_cfa_by_frame_pointer(struct unwind_frame *frame, const struct frame_rule *rule,
                                      uint64_t *cfa)
{
    for (size_t i = 0; i < rule->register_count; i++) {
        const struct value_rule *saved = &rule->registers[i];
        if (saved->target != frame->arch->fp || saved->kind != SAVED_AT_CFA)
            continue;
        *cfa = frame->registers[saved->target] - (uint64_t)saved->offset;
        return true;
    }
    return frame_fail(frame, ENDING_NO_CFI);
}

// The usual case, which needs no copy of the old registers.
static inline void restore_saved(struct unwind_frame *frame, const struct frame_rule *rule,
                                 uint64_t cfa)
{
    uint64_t old_sp = frame->registers[frame->arch->sp];
    frame->registers[frame->arch->sp] = cfa;
    for (size_t i = 0; i < rule->register_count; i++) {
        const struct value_rule *saved = &rule->registers[i];
        uint64_t address = cfa + (uint64_t)saved->offset, value = 0;
        if (UNLIKELY(address < old_sp))
            continue; // an epilogue has popped it already
        if (LIKELY(frame_read(frame, address, &value)))
            frame_set(frame, saved->target, value);
        else
            frame->known &= ~(1ULL << saved->target);
    }
}

// GCC leaves rules of the form "saved at the frame pointer" in force after an epilogue has popped
// the frame pointer, and they then point outside the frame.
static bool is_popped(struct unwind_frame *frame, const struct value_rule *rule, uint64_t cfa)
{
    uint64_t address = cfa + (uint64_t)rule->offset, sp = frame->registers[frame->arch->sp];
    if (rule->kind == SAVED_AT_CFA)
        return address < sp;
    return rule->kind == SAVED_AT_EXPRESSION &&
           expression_evaluate(frame, rule->operations, rule->operation_count, &cfa, &address) &&
           (address < sp || address >= cfa);
}

static void restore_any(struct unwind_frame *frame, const struct frame_rule *rule, uint64_t cfa)
{
    struct unwind_frame old = *frame;
    frame->registers[frame->arch->sp] = cfa;
    for (size_t i = 0; i < rule->register_count; i++) {
        const struct value_rule *restored = &rule->registers[i];
        if (rule->kind == RULE_NORMAL && is_popped(&old, restored, cfa))
            continue;
        uint64_t value;
        if (evaluate(&old, restored, &cfa, &value))
            frame_set(frame, restored->target, value);
        else
            frame->known &= ~(1ULL << restored->target);
    }
}

bool frame_step(struct unwind_frame *frame, const struct frame_rule *rule)
{
    const struct architecture *arch = frame->arch;
    uint64_t old_sp, cfa, return_address;
    bool is_sp_inexact = UNLIKELY(frame->is_from_fp) && !arch->frame_record_gives_sp;
    if (!frame_register(frame, arch->sp, &old_sp) ||
        !(is_sp_inexact ? find_cfa_by_frame_pointer(frame, rule, &cfa)
                        : evaluate(frame, &rule->cfa, NULL, &cfa)))
        return false;

    // Stacks grow down. Only a frame that has made no call can be empty.
    bool is_signal = rule->kind == RULE_SIGNAL;
    if (UNLIKELY(cfa <= old_sp) && !is_signal && !(cfa == old_sp && frame->is_interrupted))
        return frame_fail(frame, ENDING_BAD_FRAME);
    if (!evaluate(frame, &rule->return_address, &cfa, &return_address))
        return false;

    if (LIKELY(rule->is_all_saved))
        restore_saved(frame, rule, cfa);
    else
        restore_any(frame, rule, cfa);
    frame->registers[arch->pc] = return_address;
    if (arch->link != NO_REGISTER && !is_signal)
        frame->known &= ~(1ULL << arch->link); // the call overwrote it
    frame->is_interrupted = is_signal;
    frame->is_from_fp = false;
    return true;
}
