// Turns readings of the processor's time stamp counter into times on the recording's clock.
#pragma once

#include <stdint.h>

// The fields of perf_event_mmap_page that start with time_. `mult` is 0 if they are unknown.
struct counter_clock {
    uint64_t shift, mult, zero;
    uint64_t cycles, mask; // for a counter that wraps; `mask` is 0 for others
};

static inline uint64_t counter_clock_duration(const struct counter_clock *clock, uint64_t ticks)
{
    unsigned shift = clock->shift & 63;
    uint64_t rest = ticks & ((UINT64_C(1) << shift) - 1);
    return (ticks >> shift) * clock->mult + (rest * clock->mult >> shift);
}

// 0 if the clock is unknown, or the time is one that no machine reaches.
static inline uint64_t counter_clock_time(const struct counter_clock *clock, uint64_t ticks)
{
    if (clock->mask)
        ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
    uint64_t time = clock->zero + counter_clock_duration(clock, ticks);
    return clock->mult && time < UINT64_C(1) << 62 ? time : 0;
}
