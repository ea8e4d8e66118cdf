// Reads the clock that stamps perf's records unless `perf record -k` chooses another. It is the
// scheduler's clock, which no system call gives, and it can be seconds off CLOCK_MONOTONIC.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct perf_clock_reading {
    uint64_t time_ns;
    uint64_t event_id;  // the kernel numbers its events from 1 at each boot, and this is the latest
    uint64_t time_zero; // as in a TIME_CONV record; 0 if the clock is not made from the TSC
};

// The first event that a machine opens can take tens of milliseconds. This gets that done in the
// background.
void perf_clock_prepare(void);
// False if this process may not open a perf event.
bool perf_clock_read(struct perf_clock_reading *reading);
