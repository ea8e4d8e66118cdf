#include "import/stacks/chain_quality.h"

#include "profile/endings.h"

enum {
    KERNEL_DEFAULT_MAX_STACK = 127,
    LOWEST_LIKELY_MAX_STACK = 32,
    // Even well-built programs have a few broken stacks, from start-up and from within libc.
    BROKEN_PERCENT_WORTH_ADVICE = 20,
};

static uint32_t dso_of(const struct locations *locations, uint32_t location_id)
{
    return locations_at(locations, location_id)->dso_id;
}

// Without frame pointers the kernel's walk stops at once, or strays out of all code. If even the
// innermost address is not mapped, then mappings are missing, and the chain shows nothing.
static bool is_broken(struct chain_quality *quality, const struct locations *locations,
                      const struct recorded_chain *chain, bool is_long)
{
    const uint32_t *user = chain->locations + chain->location_count - chain->user_count;
    if (!chain->user_count || !dso_of(locations, user[0]))
        return false;
    quality->user_chain_count++;
    if (!is_long && chain->user_count > 1 && dso_of(locations, user[chain->user_count - 1]))
        return false;
    size_t mapped = 1;
    while (mapped < chain->user_count && dso_of(locations, user[mapped]))
        mapped++;
    if (mapped == chain->user_count && is_long)
        return false;
    enum dso_kind kind =
        locations->dsos->all.items[dso_of(locations, user[mapped - 1]) - 1]->identity.kind;
    quality->broken_count++;
    quality->broken_in_jit_count += kind == DSO_PERF_MAP || kind == DSO_JITDUMP;
    return true;
}

// Whether the chain's outermost location has been seen with a caller in some chain. It is then no
// entry point, so the chain was cut.
static bool ends_at_callee(struct chain_quality *quality, const struct locations *locations,
                           const struct recorded_chain *chain)
{
    while (quality->has_caller.count <= locations->profile->locations.count)
        vector_push(&quality->has_caller, false);
    for (size_t i = 0; i + 1 < chain->location_count; i++)
        quality->has_caller.items[chain->locations[i]] = true;
    return quality->has_caller.items[chain->locations[chain->location_count - 1]];
}

enum stack_ending chain_quality_judge(struct chain_quality *quality, struct locations *locations,
                                      const struct recorded_chain *chain, struct cut_causes *causes)
{
    size_t count = chain->address_count;
    if (!chain->event_limit)
        quality->longest = MAX_OF(quality->longest, count);
    bool may_be_cut = chain->event_limit
                          ? count == chain->event_limit
                          : count == quality->longest && count >= LOWEST_LIKELY_MAX_STACK;
    if (is_broken(quality, locations, chain, may_be_cut) || !may_be_cut)
        return ENDING_AS_RECORDED;
    if (chain->event_limit) {
        causes->counts[CAUSE_EVENT_DEPTH]++;
        return ENDING_DEPTH_LIMIT;
    }
    if (count == KERNEL_DEFAULT_MAX_STACK) {
        quality->default_depth_count++;
        return ENDING_UNDECIDED; // it was cut, unless some other chain turns out to be longer
    }
    if (!ends_at_callee(quality, locations, chain))
        return ENDING_AS_RECORDED;
    causes->counts[CAUSE_SYSCTL_DEPTH]++;
    return ENDING_DEPTH_LIMIT;
}

static const char *remedy_for_broken(const struct chain_quality *quality, bool can_unwind_dumps)
{
    if (2 * quality->broken_in_jit_count > quality->broken_count)
        return "have the JIT keep them (java -XX:+PreserveFramePointer)";
    return can_unwind_dumps
               ? "record with --call-graph dwarf, or build with -fno-omit-frame-pointer"
               : "build with -fno-omit-frame-pointer";
}

void chain_quality_finish(const struct chain_quality *quality, struct profile *profile,
                          bool can_unwind_dumps, struct cut_causes *causes)
{
    bool has_default_limit = quality->longest == KERNEL_DEFAULT_MAX_STACK;
    if (has_default_limit)
        causes->counts[CAUSE_SYSCTL_DEPTH] += quality->default_depth_count;
    vector_each (ending, &profile->tree.endings)
        if (*ending == ENDING_UNDECIDED)
            *ending = has_default_limit ? ENDING_DEPTH_LIMIT : ENDING_AS_RECORDED;

    bool is_common =
        quality->broken_count * 100 > quality->user_chain_count * BROKEN_PERCENT_WORTH_ADVICE;
    diagnostics_add(&profile->diagnostics, is_common ? SEVERITY_WARNING : SEVERITY_NOTE,
                    "broken_stacks", quality->broken_count,
                    "stacks look broken by code without frame pointers: %s",
                    remedy_for_broken(quality, can_unwind_dumps));
}

void chain_quality_deinit(struct chain_quality *quality)
{
    vector_deinit(&quality->has_caller);
}
