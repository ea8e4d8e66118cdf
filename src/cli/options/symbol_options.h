// The options of every command that looks for symbols.
#pragma once

#include "cli/command.h"
#include "symbolize/symbolizer.h"

extern const struct option_spec symbol_option_specs[];

// The options point into `arguments`. An error means that a named file or folder is not there.
MUST_CHECK struct error *symbol_options_init(struct symbolizer_options *options,
                                             const struct arguments *arguments);
void symbol_options_deinit(struct symbolizer_options *options);
