// Some programs copy their code to anonymous memory at the same address, to get huge pages. The
// kernel then reports that memory like a JIT's, but the code in it is still the file's.
#pragma once

#include "machine/machine.h"

// Sets `mapping->moved_from` if the mapping, which is anonymous and not yet in the process, takes
// the place of a file's code.
void moved_code_note(const struct process *process, struct mapping *mapping);

// The file's mapping by which an address in an anonymous mapping is to be read, or NULL. The
// address need not lie within it.
const struct mapping *moved_code_find(const struct process *process, const struct mapping *mapping,
                                      uint64_t address);
