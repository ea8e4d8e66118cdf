// A module is a relocatable file, and perf records only where its code starts. The kernel puts the
// code sections one after another from there, which is repeated here.
#pragma once

#include "elf/elf_file.h"

// Where the code starts in a placed file. Not 0, which DWARF uses for discarded code.
static const uint64_t module_code_address = 0x10000000;

// Gives every allocated section an address. Returns how many bytes from the start of the code are
// surely laid out as the kernel did it.
uint64_t module_place_sections(struct elf_file *file);
