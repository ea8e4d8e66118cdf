// The options of the commands that write stacks: flamegraph and export.
#pragma once

#include "cli/command.h"

struct stack_output {
    bool by_line, by_thread;
};

extern const struct option_spec stack_option_specs[];

// An error is wrong usage.
MUST_CHECK struct error *stack_options_parse(const struct arguments *arguments,
                                             struct stack_output *output);
