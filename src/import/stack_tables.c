#include "import/stack_tables.h"

enum {
    CUT_PERCENT_WORTH_ADVICE = 1
};

static const struct {
    const char *reason;
    const char *diagnostic, *cause, *remedy; // NULL where nothing is wrong
} endings[ENDING_COUNT] = {
    [ENDING_ROOT] = {.reason = "root"},
    [ENDING_DUMP_TOO_SMALL] = {"dump_too_small", "stacks_dump_too_small",
                               "are deeper than the recorded stack dump",
                               "record with a larger one, up to --call-graph dwarf,65528"},
    [ENDING_NOT_COPIED] = {"not_copied", "stacks_not_copied",
                           "go on in memory that the kernel did not copy, as at a page fault on "
                           "the stack, at exit or on an alternate signal stack",
                           "record with --call-graph fp, if the code has frame pointers"},
    [ENDING_DEPTH_LIMIT] = {"depth_limit", "stacks_depth_limit", "were cut at a depth limit",
                            "leave out --max-stack, or raise sysctl kernel.perf_event_max_stack "
                            "before recording; LBR holds no more than 32 calls"},
    [ENDING_NO_CFI] = {"no_cfi", "stacks_no_cfi", "end in code without unwind tables",
                       "import again with the binaries at hand (--debug-dir), or build with "
                       "-fasynchronous-unwind-tables"},
    [ENDING_NO_MAPPING] = {"no_mapping", "stacks_no_mapping",
                           "end at an address that is not mapped",
                           "if records were lost, raise --mmap-pages"},
    [ENDING_BAD_FRAME] = {"bad_frame", "stacks_bad_frame", "end at a frame that makes no sense",
                          "check the unwind tables of the outermost function"},
    [ENDING_AS_RECORDED] = {.reason = "as_recorded"},
    [ENDING_NO_CALLCHAIN] = {.reason = "no_callchain",
                             .remedy = "record with --call-graph dwarf, or -g"},
};

void stack_tables_write(const struct call_tree *tree, const struct cost_table *stack_costs,
                        struct load *load, struct diagnostics *diagnostics)
{
    uint64_t samples[ENDING_COUNT] = {0}, all_samples = 0;
    vector_each (entry, &stack_costs->entries) {
        if (entry->item_id)
            samples[tree->endings.items[entry->item_id - 1]] += entry->cost.samples;
        all_samples += entry->cost.samples;
        load_add(load, &(struct stack_rollups_row){.event_id = entry->event_id,
                                                   .stack_id = entry->item_id,
                                                   .samples = (int64_t)entry->cost.samples,
                                                   .period = (int64_t)entry->cost.period});
    }

    int64_t ending_ids[ENDING_COUNT] = {0};
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint8_t ending = tree->endings.items[i];
        if (!ending_ids[ending])
            ending_ids[ending] =
                load_add(load, &(struct stack_endings_row){.reason = endings[ending].reason,
                                                           .sample_count = (int64_t)samples[ending],
                                                           .remedy = endings[ending].remedy});
        load_add(load, &(struct stacks_row){.parent_id = tree->nodes.items[i].parent_id,
                                            .location_id = tree->nodes.items[i].location_id,
                                            .ending_id = ending_ids[ending]});
    }

    for (size_t ending = 0; ending < ENDING_COUNT; ending++) {
        bool is_common = samples[ending] * 100 > all_samples * CUT_PERCENT_WORTH_ADVICE;
        if (endings[ending].diagnostic)
            diagnostics_add(diagnostics, is_common ? SEVERITY_WARNING : SEVERITY_NOTE,
                            endings[ending].diagnostic, samples[ending], "stacks %s: %s",
                            endings[ending].cause, endings[ending].remedy);
    }
}
