// The options with which query, flamegraph, export and annotate choose what to report on.
#pragma once

#include "cli/command.h"
#include "profile/select/narrowing.h"
#include "report/selection/selection.h"

extern const struct option_spec selection_option_specs[];
extern const struct option_spec base_option_specs[];

// An error is wrong usage. Deinitialise both in any case.
MUST_CHECK struct error *selection_options_parse(const struct arguments *arguments,
                                                 struct selection_request *request,
                                                 struct narrowing *narrowing);
void selection_request_deinit(struct selection_request *request);

// Appends the narrowing options as they were given, each after a space.
void selection_options_describe(const struct arguments *arguments, struct buffer *out);
