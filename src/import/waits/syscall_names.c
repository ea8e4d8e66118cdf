#include "import/waits/syscall_names.h"

#include <seccomp.h>
#include <stdio.h>
#include <string.h>

enum {
    X32_SYSCALL_BIT = 0x40000000,
    MAX_ERRNO = 4095,
    FIRST_RESTART_ERRNO = 512,
};

// libseccomp's token for the ABI, or 0 if it has none.
static uint32_t abi_of(enum cpu_arch arch, bool is_32_bit, int64_t number)
{
    static const uint32_t abis[][2] = {
        [ARCH_X86_64] = {SCMP_ARCH_X86_64, SCMP_ARCH_X86},
        [ARCH_I386] = {SCMP_ARCH_X86, SCMP_ARCH_X86},
        [ARCH_AARCH64] = {SCMP_ARCH_AARCH64, SCMP_ARCH_ARM},
        [ARCH_ARM] = {SCMP_ARCH_ARM, SCMP_ARCH_ARM},
        [ARCH_RISCV64] = {SCMP_ARCH_RISCV64, 0},
        [ARCH_PPC64] = {SCMP_ARCH_PPC64, SCMP_ARCH_PPC},
        [ARCH_S390X] = {SCMP_ARCH_S390X, SCMP_ARCH_S390},
    };
    if (arch == ARCH_X86_64 && number & X32_SYSCALL_BIT)
        return SCMP_ARCH_X32;
    return (size_t)arch < COUNT_OF(abis) ? abis[arch][is_32_bit] : 0;
}

const char *syscall_name(struct syscall_names *names, enum cpu_arch arch, bool is_32_bit,
                         int64_t number)
{
    uint32_t abi = abi_of(arch, is_32_bit, number);
    if (!abi || number < 0 || number > INT32_MAX)
        return NULL;
    uint32_t *known = hash_map_at(&names->known, (uint64_t)number, abi);
    if (!*known) {
        char *name = seccomp_syscall_resolve_num_arch(abi, (int)number);
        *known = intern_text(&names->texts, name) + 1;
        free(name);
    }
    return interner_text(&names->texts, *known - 1);
}

// The architectures that perf2db knows share their errno numbers.
static const char *errno_name(int number)
{
    // Only tracers see these, so no header outside the kernel has them.
    static const char *const restarts[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                           "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};
    size_t index = (size_t)number - FIRST_RESTART_ERRNO;
    return index < COUNT_OF(restarts) ? restarts[index] : strerrorname_np(number);
}

const char *syscall_error_name(struct syscall_names *names, enum cpu_arch arch, int64_t result)
{
    if (result >= 0 || result < -MAX_ERRNO)
        return NULL;
    const char *name = arch == ARCH_UNKNOWN ? NULL : errno_name((int)-result);
    if (name)
        return name;
    char text[24];
    snprintf(text, sizeof text, "errno %d", (int)-result);
    return interner_keep(&names->texts, text);
}

void syscall_names_deinit(struct syscall_names *names)
{
    hash_map_deinit(&names->known);
    interner_deinit(&names->texts);
}
