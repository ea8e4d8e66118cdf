#include "import/stacks/ending_advice.h"

#include "base/buffer.h"
#include "import/stacks/user_code.h"
#include "perfdata/read_stats.h"

enum {
    CUT_PERCENT_WORTH_ADVICE = 1,
    CAUSE_PERCENT_WORTH_NAMING = 10, // of the stacks with its ending
};

static const struct {
    enum stack_ending ending;
    const char *remedy;
} cause_remedies[CAUSE_COUNT] = {
    [CAUSE_SMALL_DUMP] = {ENDING_DUMP_TOO_SMALL,
                          "record with a larger one, up to --call-graph dwarf,65528"},
    [CAUSE_LARGEST_DUMP] = {ENDING_DUMP_TOO_SMALL, "where no dump is large enough, build with "
                                                   "-fno-omit-frame-pointer and record with -g"},
    [CAUSE_OTHER_MEMORY] = {ENDING_NOT_COPIED,
                            "record with --call-graph fp, if the code has frame pointers"},
    [CAUSE_RED_ZONE] = {ENDING_NOT_COPIED, "no option helps where assembly, such as OpenSSL's, "
                                           "keeps its frame's address below the stack pointer"},
    [CAUSE_MAX_STACK_OPTION] = {ENDING_DEPTH_LIMIT, "leave out --max-stack"},
    [CAUSE_EVENT_DEPTH] = {ENDING_DEPTH_LIMIT,
                           "record with a larger N in --call-graph fp,N, which sysctl "
                           "kernel.perf_event_max_stack must allow"},
    [CAUSE_SYSCTL_DEPTH] = {ENDING_DEPTH_LIMIT,
                            "raise sysctl kernel.perf_event_max_stack before recording"},
    [CAUSE_LBR_DEPTH] = {ENDING_DEPTH_LIMIT,
                         "LBR holds no more than 32 calls, so record with --call-graph dwarf"},
    [CAUSE_MISSING_BINARY] = {ENDING_NO_CFI, "import again with the missing binaries at hand "
                                             "(--debug-dir, or as dsos.remedy says)"},
    [CAUSE_BINARY_WITHOUT_CFI] = {ENDING_NO_CFI,
                                  "build that code with -fasynchronous-unwind-tables, and give "
                                  "assembly .cfi directives"},
    [CAUSE_JIT_CODE] = {ENDING_NO_CFI,
                        "have the JIT keep frame pointers (java -XX:+PreserveFramePointer) or put "
                        "unwind tables into a jitdump (python -X perf_jit)"},
    [CAUSE_ARCHITECTURE] = {ENDING_NO_CFI, "on this architecture, record with --call-graph fp"},
};

// A remedy here serves where no cause tells more.
static const struct {
    const char *diagnostic, *symptom, *remedy;
} endings[ENDING_COUNT] = {
    [ENDING_DUMP_TOO_SMALL] = {"stacks_dump_too_small", "are deeper than the recorded stack dump",
                               NULL},
    [ENDING_NOT_COPIED] = {"stacks_not_copied", "go on in memory that the kernel did not copy",
                           NULL},
    [ENDING_DEPTH_LIMIT] = {"stacks_depth_limit", "were cut at a depth limit", NULL},
    [ENDING_NO_CFI] = {"stacks_no_cfi", "end in code without unwind tables", NULL},
    [ENDING_NO_MAPPING] = {"stacks_no_mapping", "end at an address that is not mapped",
                           "no option helps, since no records were lost; it is usual during an "
                           "exec, and where code switches stacks"},
    [ENDING_BAD_FRAME] = {"stacks_bad_frame", "end at a frame that makes no sense",
                          "unless the outermost function starts a coroutine or switches stacks, "
                          "check its unwind tables"},
    [ENDING_NOT_TRACED] = {"stacks_not_traced",
                           "lack the callers that were entered before the trace or in a gap",
                           "trace the program from its start, and without losses"},
    [ENDING_NO_CALLCHAIN] = {.remedy = "record with --call-graph dwarf, or -g"},
    [ENDING_STACK_SWITCH] = {"stacks_stack_switch",
                             "end where the program switches stacks, and a dump holds only one",
                             "for Go, record with -g, which follows most of its switches"},
    [ENDING_POSSIBLE_GAP] =
        {"stacks_possible_gap",
         "reach their root, but may lack a caller of code without unwind tables",
         "only unwind tables for that code can settle it"},
};

enum cut_cause cause_of_missing_cfi(struct locations *locations, uint32_t location_id)
{
    const struct location *location = locations_at(locations, location_id);
    struct mapped_code code = user_code_at(locations, location);
    const char *path = locations->dsos->all.items[location->dso_id - 1]->identity.path;
    if ((code.kind != DSO_FILE && code.kind != DSO_VDSO) ||
        (code.binary && dso_is_injected_code(path)))
        return CAUSE_JIT_CODE;
    return code.binary && binary_runtime_image(code.binary).size ? CAUSE_BINARY_WITHOUT_CFI
                                                                 : CAUSE_MISSING_BINARY;
}

const char *cut_causes_remedy(const struct cut_causes *causes, enum stack_ending ending,
                              struct arena *arena)
{
    uint64_t total = 0;
    for (size_t i = 0; i < CAUSE_COUNT; i++)
        total += cause_remedies[i].ending == ending ? causes->counts[i] : 0;
    SCOPED(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < CAUSE_COUNT; i++)
        if (cause_remedies[i].ending == ending &&
            causes->counts[i] * 100 > total * CAUSE_PERCENT_WORTH_NAMING)
            buffer_printf(&text, "%s%s", text.size ? "; " : "", cause_remedies[i].remedy);
    return text.size ? arena_strdup(arena, buffer_text(&text)) : NULL;
}

void ending_advice_give(struct profile *profile, const struct cut_causes *causes)
{
    uint64_t samples[ENDING_COUNT], all_samples = (uint64_t)profile->header.sample_count;
    profile_count_endings(profile, samples);
    for (enum stack_ending ending = 0; ending < ENDING_COUNT; ending++) {
        const char *remedy = ending == ENDING_NO_MAPPING
                                 ? read_stats_remedy_for_lost_mappings(&profile->diagnostics)
                                 : cut_causes_remedy(causes, ending, &profile->text);
        remedy = profile->ending_remedies[ending] = remedy ? remedy : endings[ending].remedy;
        bool is_common = samples[ending] * 100 > all_samples * CUT_PERCENT_WORTH_ADVICE;
        if (endings[ending].diagnostic)
            diagnostics_add(&profile->diagnostics, is_common ? SEVERITY_WARNING : SEVERITY_NOTE,
                            endings[ending].diagnostic, samples[ending], "stacks %s: %s",
                            endings[ending].symptom, remedy);
    }
}
