#include "cli/options/stack_options.h"

#include "base/text.h"

const struct option_spec stack_option_specs[] = {
    {"output", 'o', "FILE", "the file to write, or - for standard output"},
    {"by", 0, "function|line", "what a frame is (default: function)"},
    {"by-thread", 0, NULL, "keep threads of different names apart"},
    {0},
};

struct error *stack_options_parse(const struct arguments *arguments, struct stack_output *output)
{
    const char *by = arguments_value(arguments, "by");
    *output = (struct stack_output){text_equal(by, "line"), arguments_has(arguments, "by-thread")};
    if (arguments->operands.count != 1)
        return error_new("give one database or recording");
    if (by && !output->by_line && strcmp(by, "function") != 0)
        return error_new("--by takes function or line, not '%s'", by);
    return NULL;
}
