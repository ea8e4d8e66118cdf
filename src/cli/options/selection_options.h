// The options with which query, flamegraph and export choose what to report on.
#pragma once

#include "cli/command.h"
#include "report/output_file.h"
#include "report/stack_source.h"

extern const struct option_spec selection_option_specs[];
extern const struct option_spec base_option_specs[];
extern const struct option_spec stack_option_specs[];

// An error is wrong usage. Deinitialise the request in any case.
MUST_CHECK struct error *selection_options_parse(const struct arguments *arguments,
                                                 struct selection_request *request);
void selection_request_deinit(struct selection_request *request);
// Tells the user what was chosen, unless there was nothing else to choose.
void selection_announce(const struct selection *selection);

// What flamegraph and export share.
struct stack_report {
    const struct arguments *arguments;
    struct selection_request request;
    bool by_line;
    MUST_CHECK struct error *(*write)(const struct stack_report *report,
                                      struct stack_source *source, FILE *out);
};

// Set `arguments` and `write`, and zero the rest. Reads the other options, and writes the file.
enum exit_status stack_report_run(struct stack_report *report);
