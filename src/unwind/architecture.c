#include "unwind/architecture.h"

#include <linux/perf_event.h>

const struct architecture *architecture_of_task(enum cpu_arch kernel, uint64_t register_abi)
{
    bool is_64_bit = register_abi == PERF_SAMPLE_REGS_ABI_64;
    switch (kernel) {
    case ARCH_X86_64:
    case ARCH_I386: // also what a 32-bit recorder on a 64-bit kernel may report
        return is_64_bit ? &architecture_x86_64 : &architecture_i386;
    case ARCH_AARCH64:
        return is_64_bit ? &architecture_aarch64 : NULL;
    case ARCH_RISCV64:
        return is_64_bit ? &architecture_riscv64 : NULL;
    default:
        return NULL;
    }
}
