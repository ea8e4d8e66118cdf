#include "unwind/frame_gap.h"

#include "unwind/return_site.h"

enum {
    MAX_SKIPPED_FRAMES = 16,
    FIRST_CODE_ADDRESS = 4096,
    NEIGHBOURHOOD_SIZE = 128,
    REGION_SIZE = 64 << 10,
    ENTRY_ALIGNMENT = 32, // of the functions of HotSpot and V8, whose frames hold pointers to them
    LARGE_FUNCTION_SIZE = 4096,
};

// What lies between the stack pointer and the frame record.
struct findings {
    bool has_skipped_caller; // a return address from which the CFI leads to the record's caller
    bool has_nearer_call;    // one whose call leads closer to the pc than the record's call does
    bool has_other_code;     // what may be a return address into code without CFI
    bool has_fitting_frame;  // such an address, above which its function's frame would fit exactly
    uint64_t top;            // such an address at the very top of an interrupted frame, or 0
};

static bool cfi_leads_to_caller(const struct fp_step *step, uint64_t slot, uint64_t return_address)
{
    struct unwind_frame frame = *step->frame;
    const struct architecture *arch = frame.arch;
    const uint64_t *wanted = step->caller->registers;
    uint64_t *pc = &frame.registers[arch->pc], *sp = &frame.registers[arch->sp];
    *pc = return_address;
    *sp = slot + arch->word_size;
    frame.is_interrupted = false;
    frame.is_from_fp = true;
    struct unwind_place place;
    for (int count = 0; count < MAX_SKIPPED_FRAMES; count++) {
        if (return_site_of(step->rules, step->finder, pc, &place) == SITE_NO_CALL)
            return false;
        if (*sp >= wanted[arch->sp])
            return *pc == wanted[arch->pc];
        const struct frame_rule *rule = rule_cache_get_by_place(step->rules, &place);
        if (rule->kind != RULE_NORMAL || !frame_step(&frame, rule))
            return false;
    }
    return false;
}

// How far before `pc` the call at `site` leads. UINT64_MAX if it is not known to be a direct one.
static uint64_t distance_from_target(const struct unwind_place *site, uint64_t return_address,
                                     uint64_t pc)
{
    struct call_site call;
    if (!site->image || !code_image_call_at(site->image, site->address, &call) ||
        call.kind != CALL_DIRECT)
        return UINT64_MAX;
    return pc - (return_address + (uint64_t)call.displacement);
}

static struct findings search_frame(const struct gap_finder *gaps, const struct fp_step *step)
{
    struct unwind_frame *frame = step->frame;
    const struct architecture *arch = frame->arch;
    uint64_t sp = frame->registers[arch->sp], word = 0;
    uint64_t pc = frame->registers[arch->pc];
    uint64_t distance =
        distance_from_target(step->caller_place, step->caller->registers[arch->pc], pc);
    struct findings found = {0};
    for (uint64_t slot = sp; slot < step->record && frame_read(frame, slot, &word);
         slot += arch->word_size) {
        struct unwind_place place;
        if (word < FIRST_CODE_ADDRESS || word - frame->dump_address < frame->readable)
            continue;
        enum return_site site = return_site_of(step->rules, step->finder, &word, &place);
        if (!return_site_is_possible(site))
            continue;
        if (distance != UINT64_MAX)
            found.has_nearer_call |=
                distance_from_target(&place, word, pc) < MIN_OF(distance, LARGE_FUNCTION_SIZE);
        if (rule_cache_has_cfi(step->rules, &place)) {
            found.has_skipped_caller |= cfi_leads_to_caller(step, slot, word);
            continue;
        }
        if (slot == sp && frame->is_interrupted && arch->link == NO_REGISTER)
            found.top = word;
        uint32_t rest = (uint32_t)(step->record - slot - arch->word_size);
        found.has_fitting_frame |=
            hash_map_get(&gaps->nearby_sizes, word / NEIGHBOURHOOD_SIZE, rest) != 0;
        found.has_other_code |= site == SITE_PLAUSIBLE || word % ENTRY_ALIGNMENT;
    }
    return found;
}

// After a call has returned, the link register points into the function that made it.
static bool has_other_caller_in_link_register(const struct fp_step *step)
{
    const struct unwind_frame *frame = step->frame;
    const struct architecture *arch = frame->arch;
    if (!frame_has(frame, arch->link) || !frame->is_interrupted)
        return false;
    uint64_t link = frame->registers[arch->link];
    struct unwind_place place;
    return return_site_is_possible(return_site_of(step->rules, step->finder, &link, &place)) &&
           link != step->caller->registers[arch->pc] &&
           link - frame->registers[arch->pc] + LARGE_FUNCTION_SIZE > 2ULL * LARGE_FUNCTION_SIZE;
}

static enum frame_gap judge(struct gap_finder *gaps, const struct fp_step *step)
{
    const struct unwind_frame *frame = step->frame;
    const struct architecture *arch = frame->arch;
    uint64_t pc = frame->registers[arch->pc], size = step->record - frame->registers[arch->sp];
    struct unwind_place place;
    // The kernel builds the vdso with frame pointers.
    if (rule_cache_place(step->rules, step->finder, pc, &place) && place.is_in_vdso)
        return GAP_NONE;

    struct findings found = search_frame(gaps, step);
    if (found.has_skipped_caller && rule_cache_has_cfi(step->rules, step->caller_place))
        return GAP_LIKELY;
    // The top of the stack may hold a stale return address. It is a live one if the rest of the
    // frame has exactly the size that its function's frame was seen to have at that call.
    if (found.top && hash_map_get(&gaps->frame_sizes, found.top, 0) == size - arch->word_size + 1)
        return GAP_BEFORE_PROLOGUE;
    if (found.has_nearer_call)
        return GAP_LIKELY;
    if (found.top || found.has_fitting_frame || has_other_caller_in_link_register(step))
        return GAP_POSSIBLE;
    if (found.has_skipped_caller || found.has_other_code) {
        if (place.is_in_file || !hash_map_get(&gaps->proven_regions, pc / REGION_SIZE, 0))
            return GAP_POSSIBLE;
    } else if (!place.is_in_file) {
        *hash_map_at(&gaps->proven_regions, pc / REGION_SIZE, 0) = true;
        *hash_map_at(&gaps->nearby_sizes, pc / NEIGHBOURHOOD_SIZE, (uint32_t)size) = true;
    }
    if (!frame->is_interrupted)
        *hash_map_at(&gaps->frame_sizes, pc, 0) = (uint32_t)size + 1;
    return GAP_NONE;
}

enum frame_gap gap_finder_judge(struct gap_finder *gaps, const struct fp_step *step)
{
    while (gaps->has_no_gap.count <= step->location)
        vector_push(&gaps->has_no_gap, false);
    if (gaps->has_no_gap.items[step->location])
        return GAP_NONE;
    enum frame_gap gap = judge(gaps, step);
    gaps->has_no_gap.items[step->location] = gap == GAP_NONE;
    return gap;
}

void gap_finder_deinit(struct gap_finder *gaps)
{
    vector_deinit(&gaps->has_no_gap);
    hash_map_deinit(&gaps->proven_regions);
    hash_map_deinit(&gaps->nearby_sizes);
    hash_map_deinit(&gaps->frame_sizes);
}
