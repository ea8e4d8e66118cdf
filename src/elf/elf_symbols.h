// Reads the entries of an ELF file's .symtab, or else of its .dynsym.
#pragma once

#include "elf/elf_file.h"

struct elf_symbols {
    const struct elf_file *file;
    struct span entries, names, section_indexes;
    size_t count;
};

struct elf_symbol {
    const char *name; // never NULL
    uint64_t address, size;
    uint8_t type, binding, visibility; // STT_*, STB_*, STV_*
    const struct elf_section *section; // NULL if it is undefined, absolute or common
};

struct elf_symbols elf_symbols_of(const struct elf_file *file);
// The symbols that the entries of a relocation section refer to.
struct elf_symbols elf_symbols_for(const struct elf_file *file,
                                   const struct elf_section *relocations);
// All zero, with an empty name, past the end.
struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index);
