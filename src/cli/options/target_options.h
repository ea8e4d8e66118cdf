// The options of every command that opens a database.
#pragma once

#include "cli/command.h"
#include "store/store.h"

extern const struct option_spec target_option_specs[];

void target_note_waiting(const char *name, const char *state); // for store_options.on_wait

// Opens the first operand, which must be there.
MUST_CHECK struct error *target_open(const struct arguments *arguments, enum store_access access,
                                     struct store **store);
