// Ties the clock of a recording without `perf record -k` to the wall clock. That clock counts from
// the boot, so it can be done only on the recorded machine, and only before that boots again.
#pragma once

#include "import/conversion.h"

// Call it early: it starts what wall_clock_offset would wait for.
void wall_clock_prepare(const struct recording_info *info);

// Sets what to add to a recorded time to get nanoseconds since 1970. False unless the recording
// shows that it was made during the present boot.
bool wall_clock_offset(const struct conversion *conversion, int64_t *offset_ns);
