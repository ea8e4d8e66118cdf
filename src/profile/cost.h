// What some samples of one event add up to.
#pragma once

#include <stdint.h>

struct cost {
    uint64_t samples, period;
};

static inline void cost_add(struct cost *sum, struct cost cost)
{
    sum->samples += cost.samples;
    sum->period += cost.period;
}
