// libdw sizes its table of registers by the highest number that an entry names, so a few damaged
// bytes make each look-up fill gigabytes. Such entries are blanked before libdw sees them.
#pragma once

#include "base/cursor.h"

#include <libelf.h>

enum cfi_section {
    EH_FRAME,
    DEBUG_FRAME,
};

// `elf` reads `file`. NULL if the section is sound or absent; else a copy of `file`, for the caller
// to free, in which the damaged entries cover no address.
uint8_t *cfi_screen(Elf *elf, struct span file, enum cfi_section section);
