// Reads a file's relocations, and applies them where its bytes are not complete without them.
#pragma once

#include "elf/elf_file.h"

struct relocation {
    uint64_t offset, addend; // the addend is 0 in a table of type SHT_REL
    uint32_t type, symbol;
};

// How many entries the section has; 0 unless it holds relocations.
size_t relocation_count(const struct elf_file *file, const struct elf_section *table);
struct relocation relocation_at(const struct elf_file *file, const struct elf_section *table,
                                size_t index);

// The DWARF of a relocatable file, such as a kernel module, needs its relocations. Applies those of
// `section` to `content`, its inflated copy. One of an unknown type is left out, which loses what
// it points to and nothing else.
void relocate_debug_section(const struct elf_file *file, const struct elf_section *section,
                            uint8_t *content, size_t size);

// The pointer at `address`, as it is once the file is loaded at its own addresses. Some linkers
// store it only in a relocation. Both functions may go through all of those, so they are slow.
uint64_t elf_read_pointer(const struct elf_file *file, uint64_t address);
// Where in the file's writable data these two pointers follow each other; 0 if nowhere.
uint64_t elf_find_pointer_pair(const struct elf_file *file, uint64_t first, uint64_t second);
