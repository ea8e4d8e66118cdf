// What can be settled about the names of JIT code only when the whole profile is known.
#pragma once

#include "import/stacks/locations.h"
#include "machine/machine.h"

// Notes for each perf map and jitdump when the last process that could write to it ended, if the
// recording shows that. `wall_offset_ns` turns a recorded time into a wall time; it may be too
// large, but not too small.
void jit_names_date_files(struct machine *machine, int64_t wall_offset_ns);

// Drops the names from files that another process has written to since, and tells namesakes apart.
void jit_names_settle(const struct locations *locations, struct resolved *resolved);
