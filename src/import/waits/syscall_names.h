// Names system calls and their errors, as the recorded machine numbers them. Zero-initialised is
// ready. Equal names are the same pointer, which lasts until the end.
#pragma once

#include "base/interner.h"
#include "elf/arch.h"

#include <stdbool.h>

struct syscall_names {
    struct hash_map known; // by number and ABI, to the id in `texts` plus one
    struct interner texts;
};

// NULL if it is unknown. A 32-bit task on a 64-bit kernel has numbers of its own.
const char *syscall_name(struct syscall_names *names, enum cpu_arch arch, bool is_32_bit,
                         int64_t number);

// Such as ENOENT, or "errno 600" for one without a name. NULL if the result is no error.
const char *syscall_error_name(struct syscall_names *names, enum cpu_arch arch, int64_t result);

void syscall_names_deinit(struct syscall_names *names);
