// What a new profile takes over from a stored one that it replaces.
#pragma once

#include "store/load/load_state.h"

// Once the load's rows are written: deletes the old profile, whose labels and name the new one may
// inherit. Fails if the new one has lost function names or lines, as when a binary has gone.
MUST_CHECK struct error *load_succeed(struct load *load, int64_t old_id, bool inherits);

// Whether the name is other than the default, which is the last parts of the input's path.
bool profile_name_was_chosen(const char *name, const char *input_path);
