// The options of every command that opens a database.
#pragma once

#include "cli/command.h"
#include "store/store.h"

extern const struct option_spec target_option_specs[];

struct store_options target_options(const struct arguments *arguments, const char *target,
                                    enum store_access access);

// Opens the first operand, which must be there.
MUST_CHECK struct error *target_open(const struct arguments *arguments, enum store_access access,
                                     struct store **store);
