// How unwinding learns what a process has mapped at a run-time address.
#pragma once

#include "search/binary.h"
#include "search/identity.h"

struct mapped_code {
    enum dso_kind kind;
    struct binary *binary; // NULL for code without an ELF file, or if that was not found
    uint64_t file_offset;
    // For a function of JIT code; see struct jit_code.
    struct span eh_frame, dotnet_method;
    bool is_python_trampoline;
    uint64_t code_offset, code_size; // the place of its machine code in the file
    uint32_t dso_id;
};

struct code_finder {
    void *context;
    uint32_t generation; // not 0; finders of the same generation give the same answers

    // A small number that always stands for the same byte of the same binary or JIT code. It is
    // called once a frame. 0 if no code is mapped there.
    uint32_t (*locate)(void *context, uint64_t address);

    // Looks at an address that may be junk, without giving it a number. False if no code is mapped
    // there.
    bool (*inspect)(void *context, uint64_t address, struct mapped_code *found);
};
