// Wraps the .eh_frame of one piece of JIT code in an ELF image, since libdw reads nothing else.
#pragma once

#include "base/cursor.h"
#include "unwind/architecture.h"

// The code has address 0 in the image, which the caller frees. It is empty for a 32-bit task.
struct span jit_elf_build(const struct architecture *arch, uint64_t code_size,
                          struct span eh_frame);
