// The DWARF of a relocatable file, such as a kernel module, is only complete with its relocations.
#pragma once

#include "elf/elf_file.h"

// Applies those of `section` to `content`, its inflated copy. False if one is of an unknown type.
bool relocate_debug_section(const struct elf_file *file, const struct elf_section *section,
                            uint8_t *content, size_t size);
