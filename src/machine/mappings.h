// Turns mapping records into dsos and address spaces, and finds the mapping of an address.
#pragma once

#include "machine/machine.h"

void mappings_apply_mmap(struct machine *machine, const struct record *record);
void mappings_apply_ksymbol(struct machine *machine, const struct record *record);

// The executable mapping that holds `address`, or NULL. `process` may be NULL; for a guest it is
// the guest's own process if the recording knows it, and else the host's that runs the guest.
const struct mapping *machine_find_code(const struct machine *machine,
                                        const struct process *process, enum cpu_mode mode,
                                        uint64_t address);

// The dso for this process's JIT code that no jitdump describes. A forked child does not share its
// parent's: from the fork on, each puts other code at the same addresses.
struct dso *machine_perf_map(struct machine *machine, struct process *process);
