#include "import/profile_fingerprint.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

// This encoding is frozen. It looks like profiles.filters, but that is for people and may change. A
// new option goes at the end, and adds nothing while it has its default.
static void encode_options(const struct conversion_options *options, struct buffer *code)
{
    static const struct {
        enum filter_kind kind;
        const char *tag;
    } filters[] = {{FILTER_COMMS, " --comms"},
                   {FILTER_DSOS, " --dsos"},
                   {FILTER_SYMBOLS, " --symbols"},
                   {FILTER_EVENT, " --event"},
                   {FILTER_PID, " --pid"},
                   {FILTER_TID, " --tid"},
                   {FILTER_CPU, " --cpu"},
                   {FILTER_TIME, " --time"},
                   {FILTER_HOST_ONLY, " --host-only"},
                   {FILTER_GUEST_ONLY, " --guest-only"}};
    _Static_assert(COUNT_OF(filters) == FILTER_KIND_COUNT, "a new filter needs a tag");
    if (options->no_inline)
        buffer_append_text(code, " --no-inline");
    if (options->stacks.branch_history)
        buffer_append_text(code, " --branch-history");
    if (options->stacks.max_depth != SIZE_MAX)
        buffer_printf(code, " --max-stack %zu", options->stacks.max_depth);
    itrace_describe(&options->itrace, code);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        const struct filter *filter = &options->filters.of[filters[i].kind];
        if (!filter->is_set)
            continue;
        buffer_append_text(code, filters[i].tag);
        filter_append_items(filter, filters[i].kind == FILTER_TIME ? ' ' : ',', code);
    }
}

void profile_fingerprint(const struct recording *recording,
                         const struct conversion_options *options,
                         char fingerprint[FINGERPRINT_LENGTH + 1])
{
    SCOPED(buffer_deinit) struct buffer code = {0};
    encode_options(options, &code);
    uint64_t head[2], salt = XXH3_64bits(buffer_text(&code), code.size);
    recording_head_hash(recording, head);
    snprintf(fingerprint, FINGERPRINT_LENGTH + 1, "%016" PRIx64 "%016" PRIx64,
             hash_pair(head[0], salt), hash_pair(head[1], salt));
}
