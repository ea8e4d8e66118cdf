// The privilege level that code ran at. The values are perf's cpumode.
#pragma once

#include <stdbool.h>

enum cpu_mode {
    MODE_UNKNOWN,
    MODE_KERNEL,
    MODE_USER,
    MODE_HYPERVISOR,
    MODE_GUEST_KERNEL,
    MODE_GUEST_USER,
    MODE_COUNT,
};

static inline bool cpu_mode_is_guest(enum cpu_mode mode)
{
    return mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER;
}

// NULL for an unknown mode.
const char *cpu_mode_name(enum cpu_mode mode);
