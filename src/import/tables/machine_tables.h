// Gives the profile its processes and threads, and writes mappings, cgroups and namespaces, once
// their lifetimes are known.
#pragma once

#include "machine/machine.h"
#include "profile/profile.h"
#include "store/load/load.h"

void machine_tables_write(const struct machine *machine, struct profile *profile,
                          struct load *load);

// For a pid, tid or cpu.
static inline int64_t null_if_unknown(int32_t id)
{
    return id == UNKNOWN_ID ? SQL_NULL : id;
}
