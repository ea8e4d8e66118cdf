// Relates a recording's file offsets and mappings to an ELF file's addresses.
#pragma once

#include "elf/elf_file.h"
#include "search/identity.h"

// Through the program headers of the file that ran, or its section headers where those say nothing.
bool address_of_offset(const struct elf_file *runtime, uint64_t file_offset, uint64_t *address);

// Whether the recorded mapping is just what a loader makes of one of the file's code segments.
bool mapping_fits_exactly(const struct elf_file *runtime, const struct dso_identity *identity);
// Whether it could at least be a part of the file that holds code.
bool mapping_is_possible(const struct elf_file *runtime, const struct dso_identity *identity);

// A debug file keeps its segments' addresses and sizes, but not their offsets. If a code segment
// has the address of the recorded mapping, or only one has its size, gives it with its offset
// restored.
bool place_by_mapping(const struct elf_file *debug, const struct dso_identity *identity,
                      struct elf_segment *placed);

// Tools such as patchelf move code within a file and keep its build id, and a library can lie in a
// zip file. If the recorded mapping is of the same code at another offset than this file has it,
// gives that code with the recorded offset.
bool place_moved_code(const struct elf_file *runtime, const struct dso_identity *identity,
                      struct elf_segment *placed);

// Whether the recorded mapping is exactly this file's code, moved or not. Also true for one that is
// not a loader's usual mapping of a segment, and so says nothing against the file.
bool mapping_suits(const struct elf_file *runtime, const struct dso_identity *identity);

// False if the offset is not in the segment.
bool segment_address(const struct elf_segment *segment, uint64_t file_offset, uint64_t *address);
