// The processor that a recording or binary is for, and the privilege level that code ran at.
#pragma once

#include <stdbool.h>

enum cpu_arch {
    ARCH_UNKNOWN,
    ARCH_X86_64,
    ARCH_I386,
    ARCH_AARCH64,
    ARCH_ARM,
    ARCH_RISCV64,
    ARCH_PPC64,
    ARCH_S390X,
};

// The values are perf's cpumode.
enum cpu_mode {
    MODE_UNKNOWN,
    MODE_KERNEL,
    MODE_USER,
    MODE_HYPERVISOR,
    MODE_GUEST_KERNEL,
    MODE_GUEST_USER,
    MODE_COUNT,
};

// From the name that `uname -m` gives, or NULL.
enum cpu_arch cpu_arch_from_name(const char *name);
// NULL for an unknown mode.
static inline bool cpu_mode_is_guest(enum cpu_mode mode)
{
    return mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER;
}

const char *cpu_mode_name(enum cpu_mode mode);
