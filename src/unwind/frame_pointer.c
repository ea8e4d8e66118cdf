#include "unwind/frame_pointer.h"

enum {
    SMALL_FUNCTION_SIZE = 128
};

// The instruction before a supposed return address.
enum return_site {
    SITE_UNSEEN = 1, // unknown, since no file holds that code
    SITE_PLAUSIBLE,  // a call that may lead to code without CFI
    SITE_FOREIGN,    // a call of a function with CFI, so not of the function that is being left
    SITE_NO_CALL,
};

struct checker {
    struct rule_cache *rules;
    struct return_site_cache *sites;
    const struct code_finder *finder;
};

static enum rule_kind rule_kind_at(struct code_image *image, uint64_t address)
{
    struct frame_rule rule;
    code_image_rule(image, address, &rule);
    return rule.kind;
}

static enum return_site examine(struct code_image *image, uint64_t last_byte)
{
    struct call_site call;
    if (!code_image_call_at(image, last_byte, &call))
        return SITE_UNSEEN;
    if (call.kind == CALL_NONE) // the kernel calls signal handlers
        return rule_kind_at(image, last_byte) == RULE_SIGNAL ? SITE_PLAUSIBLE : SITE_NO_CALL;
    uint64_t target = last_byte + 1 + (uint64_t)call.displacement;
    return call.kind == CALL_INDIRECT || code_image_is_plt(image, target) ||
                   rule_kind_at(image, target) == RULE_MISSING
               ? SITE_PLAUSIBLE
               : SITE_FOREIGN;
}

// Also strips the PAC from `return_address`.
static enum return_site classify(const struct checker *checker, uint64_t *return_address,
                                 struct unwind_place *place)
{
    for (const uint8_t *bits = checker->rules->arch->va_bits; *bits; bits++) {
        uint64_t address = low_bits(*return_address, *bits);
        if (!rule_cache_place(checker->rules, checker->finder, address - 1, place))
            continue;
        *return_address = address;
        if (!place->image)
            return SITE_UNSEEN;
        uint32_t *site = hash_map_at(&checker->sites->kinds, place->address, place->image_number);
        if (!*site)
            *site = examine(place->image, place->address);
        return *site;
    }
    return SITE_NO_CALL;
}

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
    enum return_site site = classify(checker, &return_address, &place);
    if ((site != SITE_UNSEEN && site != SITE_PLAUSIBLE) ||
        (entry_return && entry_return != return_address))
        return frame_fail(frame, ENDING_NO_CFI);

    frame->known = 0;
    frame_set(frame, arch->pc, return_address);
    frame_set(frame, arch->sp, record + 2 * (uint64_t)arch->word_size);
    frame_set(frame, arch->fp, caller_fp);
    frame->is_interrupted = false;
    frame->is_from_fp = true;
    return true;
}

bool frame_step_without_cfi(struct unwind_frame *frame, struct rule_cache *rules,
                            struct return_site_cache *sites, const struct code_finder *finder)
{
    const struct architecture *arch = frame->arch;
    const struct checker checker = {rules, sites, finder};
    if (!frame_has(frame, arch->sp))
        return frame_fail(frame, ENDING_NO_CFI);

    // An interrupted function may have made no frame record. Its return address is then where the
    // call left it, and the record is its caller's: following that would skip the caller.
    uint64_t entry_return = 0;
    struct unwind_place place;
    enum return_site site = read_as_on_entry(frame, &entry_return)
                                ? classify(&checker, &entry_return, &place)
                                : SITE_NO_CALL;
    // With a link register, nothing shows that the stack pointer too is as it was on entry.
    if (arch->link == NO_REGISTER && (site == SITE_PLAUSIBLE || site == SITE_FOREIGN) &&
        calls_just_before(&place, entry_return, frame->registers[arch->pc]))
        return step_as_on_entry(frame);
    bool may_be_frameless =
        site == SITE_PLAUSIBLE && rule_kind_at(place.image, place.address) != RULE_MISSING;
    return step_by_frame_pointer(frame, &checker, may_be_frameless ? entry_return : 0);
}

void return_site_cache_deinit(struct return_site_cache *sites)
{
    hash_map_deinit(&sites->kinds);
}
