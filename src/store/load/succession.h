// What a new profile takes over from a stored one that it replaces.
#pragma once

#include "store/load/load_state.h"

// Once the load's rows are written: passes on the old profile's labels and its name, and deletes
// it. Fails if the new one has lost function names or lines, as when a binary has gone.
MUST_CHECK struct error *load_succeed(struct load *load, int64_t old_id);

// Whether the name is other than the default, which is the last parts of the input's path.
bool profile_name_was_chosen(const char *name, const char *input_path);
