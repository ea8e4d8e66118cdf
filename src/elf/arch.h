// The processor architecture that a recording or binary is for.
#pragma once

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

// From the name that `uname -m` gives, or NULL.
enum cpu_arch cpu_arch_from_name(const char *name);
