#include "unwind/frame_pointer.h"

#include "unwind/return_site.h"

enum {
    SMALL_FUNCTION_SIZE = 128
};

struct checker {
    struct rule_cache *rules;
    struct gap_finder *gaps;
    const struct code_finder *finder;
    uint32_t location; // of the frame that is being left
};

// Reads the place where a call leaves its return address.
static bool read_as_on_entry(struct unwind_frame *frame, uint64_t *value)
{
    const struct architecture *arch = frame->arch;
    if (!frame->is_interrupted)
        return false;
    return arch->link == NO_REGISTER ? frame_read(frame, frame->registers[arch->sp], value)
                                     : frame_register(frame, arch->link, value);
}

// Whether the call leads to just before `pc`, as in a prologue, or in glibc's clone, whose CFI
// stops short of its system call.
static bool calls_just_before(const struct unwind_place *place, uint64_t return_address,
                              uint64_t pc)
{
    struct call_site call;
    return code_image_call_at(place->image, place->address, &call) && call.kind == CALL_DIRECT &&
           pc - (return_address + (uint64_t)call.displacement) < SMALL_FUNCTION_SIZE;
}

static bool step_as_on_entry(struct unwind_frame *frame)
{
    struct frame_rule rule;
    frame_rule_at_entry(frame->arch, &rule);
    return frame_step(frame, &rule);
}

static bool read_saved(struct unwind_frame *frame, uint32_t context_offset, uint8_t number,
                       uint64_t *value)
{
    const struct architecture *arch = frame->arch;
    uint64_t offset = context_offset + (uint64_t)arch->sigreturn.slots[number] * arch->word_size;
    return frame_read(frame, frame->registers[arch->sp] + offset, value);
}

// Whether a sigcontext lies at `offset` from the stack pointer, as it does in the sigreturn
// trampoline. The frame record is then the interrupted code's, or on AArch64 one that leads to it.
static bool has_signal_context(struct unwind_frame *frame, const struct checker *checker,
                               uint32_t offset, uint64_t caller_fp)
{
    const struct architecture *arch = frame->arch;
    uint64_t fp = 0, sp = 0, pc = 0;
    struct unwind_place place;
    return offset && read_saved(frame, offset, arch->fp, &fp) &&
           (fp == frame->registers[arch->fp] || fp == caller_fp) &&
           read_saved(frame, offset, arch->sp, &sp) && sp > frame->registers[arch->sp] + offset &&
           sp <= fp && read_saved(frame, offset, arch->pc, &pc) &&
           rule_cache_place(checker->rules, checker->finder, pc, &place);
}

static bool step_by_frame_pointer(struct unwind_frame *frame, const struct checker *checker,
                                  uint64_t entry_return)
{
    const struct architecture *arch = frame->arch;
    uint64_t record, caller_fp = 0, return_address = 0;
    if (!frame_register(frame, arch->fp, &record))
        return frame_fail(frame, ENDING_NO_CFI);
    record += (uint64_t)arch->frame_record_offset;
    if (record < frame->registers[arch->sp] || record % arch->word_size)
        return frame_fail(frame, ENDING_NO_CFI);
    // A pointer past the dump may be junk. It shows a small dump only if a frame record held it.
    if (!frame_read(frame, record, &caller_fp) ||
        !frame_read(frame, record + arch->word_size, &return_address))
        return frame_fail(frame, frame->is_from_fp ? frame->ending : ENDING_NO_CFI);

    // In the sigreturn trampoline, the frame record would skip the interrupted function. If the
    // vdso or C library was not found, only the stack shows that this is the trampoline.
    const struct sigreturn *signal = &arch->sigreturn;
    if (has_signal_context(frame, checker, signal->context_offset, caller_fp) ||
        has_signal_context(frame, checker, signal->old_context_offset, caller_fp))
        return frame_fail(frame, ENDING_NO_CFI);

    struct unwind_place place;
    enum return_site site =
        return_site_of(checker->rules, checker->finder, &return_address, &place);
    if (!return_site_is_possible(site) || (entry_return && entry_return != return_address))
        return frame_fail(frame, ENDING_NO_CFI);

    struct unwind_frame caller = *frame;
    caller.known = 0;
    frame_set(&caller, arch->pc, return_address);
    frame_set(&caller, arch->sp, record + 2 * (uint64_t)arch->word_size);
    frame_set(&caller, arch->fp, caller_fp);
    caller.is_interrupted = false;
    caller.is_from_fp = true;
    enum frame_gap gap = gap_finder_judge(
        checker->gaps, &(struct fp_step){checker->rules, checker->finder, checker->location, frame,
                                         record, &caller, &place});
    if (gap == GAP_LIKELY)
        return frame_fail(frame, ENDING_NO_CFI);
    if (gap == GAP_BEFORE_PROLOGUE)
        return step_as_on_entry(frame);
    caller.may_have_gap |= gap == GAP_POSSIBLE;
    *frame = caller;
    return true;
}

bool frame_step_without_cfi(struct unwind_frame *frame, uint32_t location, struct rule_cache *rules,
                            struct gap_finder *gaps, const struct code_finder *finder)
{
    const struct architecture *arch = frame->arch;
    const struct checker checker = {rules, gaps, finder, location};
    if (!frame_has(frame, arch->sp))
        return frame_fail(frame, ENDING_NO_CFI);

    // An interrupted function may have made no frame record. Its return address is then where the
    // call left it, and the record is its caller's: following that would skip the caller.
    uint64_t entry_return = 0;
    struct unwind_place place;
    enum return_site site = read_as_on_entry(frame, &entry_return)
                                ? return_site_of(rules, finder, &entry_return, &place)
                                : SITE_NO_CALL;
    // With a link register, nothing shows that the stack pointer too is as it was on entry.
    if (arch->link == NO_REGISTER && (site == SITE_PLAUSIBLE || site == SITE_FOREIGN) &&
        calls_just_before(&place, entry_return, frame->registers[arch->pc]))
        return step_as_on_entry(frame);
    bool may_be_frameless = site == SITE_PLAUSIBLE && rule_cache_has_cfi(rules, &place);
    return step_by_frame_pointer(frame, &checker, may_be_frameless ? entry_return : 0);
}
