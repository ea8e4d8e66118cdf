// Works out a sample's stack from whatever was recorded with it.
#pragma once

#include "base/diagnostics.h"
#include "convert/call_tree.h"
#include "convert/code_map.h"
#include "perfdata/recording.h"

struct stack_options {
    size_t max_depth; // --max-stack; SIZE_MAX for none
    bool branch_history;
};

// Set the first three members and zero the rest.
struct stack_builder {
    struct code_map *code;
    const struct recording_info *info;
    struct stack_options options;

    struct stack stack;
    uint64_t user_chain_count, broken_chain_count;
};

// Valid until the next call. Its innermost location is that of the sample's ip. `process` may be
// NULL.
const struct stack *stack_builder_build(struct stack_builder *builder, const struct record *record,
                                        struct process *process);

void stack_builder_report(const struct stack_builder *builder, struct diagnostics *diagnostics);
void stack_builder_deinit(struct stack_builder *builder);
