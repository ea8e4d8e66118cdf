#include "elf/arch.h"

#include "base/memory.h"

#include <fnmatch.h>

enum cpu_arch cpu_arch_from_name(const char *name)
{
    static const struct {
        const char *pattern;
        enum cpu_arch arch;
    } names[] = {
        {"x86_64", ARCH_X86_64}, {"i[3-6]86", ARCH_I386}, {"aarch64*", ARCH_AARCH64},
        {"arm64", ARCH_AARCH64}, {"arm*", ARCH_ARM},      {"riscv64", ARCH_RISCV64},
        {"ppc64*", ARCH_PPC64},  {"s390x", ARCH_S390X},
    };
    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (fnmatch(names[i].pattern, name, 0) == 0)
            return names[i].arch;
    return ARCH_UNKNOWN;
}
