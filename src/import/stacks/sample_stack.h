// Works out a sample's stack from whatever was recorded with it.
#pragma once

#include "import/stacks/branch_history.h"
#include "import/stacks/chain_quality.h"
#include "perfdata/recording.h"
#include "profile/rollups/branch_costs.h"
#include "unwind/unwinder.h"

struct stack_options {
    size_t max_depth; // --max-stack; SIZE_MAX for none
    bool branch_history;
};

struct stack_builder {
    struct code_map *code;
    const struct recording_info *info;
    struct stack_options options;

    bool has_arch;
    enum cpu_arch arch;
    struct stack stack;
    bool is_past_max_depth;
    struct unwinder *unwinder;
    struct branch_history history;
    struct branch_costs branch_costs;

    struct chain_quality chains;
    struct cut_causes causes, leaf_causes;
    uint64_t lacking_cfi_count, no_history_count;
    uint64_t unknown_leaf_caller_count, doubtful_leaf_caller_count;
};

// `code` and `info` must outlive the builder.
void stack_builder_init(struct stack_builder *builder, struct code_map *code,
                        const struct recording_info *info, struct stack_options options);

// Valid until the next call. Its innermost location is that of the sample's ip. `process` may be
// NULL.
const struct stack *stack_builder_build(struct stack_builder *builder, const struct record *record,
                                        struct process *process);

// Adds the rows of `branches` and `branch_loops` for the record whose stack was built last.
void stack_builder_write_branches(struct stack_builder *builder, const struct record *record,
                                  struct process *process, uint32_t event_id, int64_t sample_id,
                                  struct load *load);

// After the last sample, once the profile has its totals: settles the endings of its stacks, and
// gives it their remedies and diagnostics.
void stack_builder_finish(struct stack_builder *builder, struct profile *profile);
void stack_builder_deinit(struct stack_builder *builder);
