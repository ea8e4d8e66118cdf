#include "import/stacks/ending_advice.h"

enum {
    CUT_PERCENT_WORTH_ADVICE = 1
};

static const struct {
    const char *diagnostic, *cause, *remedy; // NULL where nothing is wrong
} endings[ENDING_COUNT] = {
    [ENDING_DUMP_TOO_SMALL] = {"stacks_dump_too_small", "are deeper than the recorded stack dump",
                               "record with a larger one, up to --call-graph dwarf,65528"},
    [ENDING_NOT_COPIED] = {"stacks_not_copied",
                           "go on in memory that the kernel did not copy, as at a page fault on "
                           "the stack, at exit or on an alternate signal stack",
                           "record with --call-graph fp, if the code has frame pointers"},
    [ENDING_DEPTH_LIMIT] = {"stacks_depth_limit", "were cut at a depth limit",
                            "leave out --max-stack, or raise sysctl kernel.perf_event_max_stack "
                            "before recording; LBR holds no more than 32 calls"},
    [ENDING_NO_CFI] = {"stacks_no_cfi", "end in code without unwind tables",
                       "import again with the binaries at hand (--debug-dir), or build with "
                       "-fasynchronous-unwind-tables"},
    [ENDING_NO_MAPPING] = {"stacks_no_mapping", "end at an address that is not mapped",
                           "if records were lost, raise --mmap-pages"},
    [ENDING_BAD_FRAME] = {"stacks_bad_frame", "end at a frame that makes no sense",
                          "check the unwind tables of the outermost function"},
    [ENDING_NO_CALLCHAIN] = {.remedy = "record with --call-graph dwarf, or -g"},
};

void ending_advice_give(struct profile *profile)
{
    uint64_t samples[ENDING_COUNT], all_samples = (uint64_t)profile->header.sample_count;
    profile_count_endings(profile, samples);
    for (size_t ending = 0; ending < ENDING_COUNT; ending++) {
        profile->ending_remedies[ending] = endings[ending].remedy;
        bool is_common = samples[ending] * 100 > all_samples * CUT_PERCENT_WORTH_ADVICE;
        if (endings[ending].diagnostic)
            diagnostics_add(&profile->diagnostics, is_common ? SEVERITY_WARNING : SEVERITY_NOTE,
                            endings[ending].diagnostic, samples[ending], "stacks %s: %s",
                            endings[ending].cause, endings[ending].remedy);
    }
}
