#include "perfdata/cpu_mode.h"

#include <stddef.h>

const char *cpu_mode_name(enum cpu_mode mode)
{
    static const char *const names[MODE_COUNT] = {
        [MODE_KERNEL] = "kernel",         [MODE_USER] = "user",
        [MODE_HYPERVISOR] = "hypervisor", [MODE_GUEST_KERNEL] = "guest kernel",
        [MODE_GUEST_USER] = "guest user",
    };
    return mode < MODE_COUNT ? names[mode] : NULL;
}
