// libdw sizes its table of registers by the highest number that an entry names, so a few damaged
// bytes make each look-up fill gigabytes. Such entries are blanked before libdw sees them.
#pragma once

#include "base/cursor.h"

#include <libelf.h>

enum cfi_section {
    EH_FRAME,
    DEBUG_FRAME,
};

// Returns a copy of `file` in which the section's damaged CIEs and FDEs are blank, for the caller
// to free, or NULL if none is damaged. `elf` is libelf's handle of `file`.
uint8_t *cfi_without_damage(Elf *elf, struct span file, enum cfi_section section);
