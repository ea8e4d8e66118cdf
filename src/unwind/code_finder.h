// How unwinding learns what a process has mapped at a run-time address.
#pragma once

#include "search/binary.h"

struct code_finder {
    void *context;
    uint32_t generation; // not 0; finders of the same generation give the same answers

    // A small number that always stands for the same byte of the same binary or JIT code. It is
    // called once a frame. 0 if no code is mapped there.
    uint32_t (*locate)(void *context, uint64_t address);

    // Looks at an address that may be junk, without giving it a number. False if no code is mapped
    // there; `binary` is NULL for code without an ELF file.
    bool (*inspect)(void *context, uint64_t address, struct binary **binary, uint64_t *file_offset);
};
