// All that unwinding knows of a processor. Registers go by their DWARF numbers.
#pragma once

#include "base/cursor.h"
#include "elf/arch.h"

enum {
    REGISTER_LIMIT = 33,
    NO_REGISTER = 0xff,
};

// For tables by register, where the kernel numbers them as DWARF does.
#define FIRST_32_IN_ORDER                                                                          \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,  \
        26, 27, 28, 29, 30, 31

// The instruction before a return address.
struct call_site {
    enum {
        CALL_NONE,
        CALL_INDIRECT,
        CALL_DIRECT,
    } kind;
    int64_t displacement; // of a direct call's target from the return address
};

// The code through which a signal handler returns, for where it has no CFI that can be trusted.
struct signal_return {
    struct span code;
    uint32_t context_offset;       // of the interrupted registers from the stack pointer
    uint32_t old_context_offset;   // the same for handlers without siginfo, or 0 if no different
    uint8_t slots[REGISTER_LIMIT]; // each register's word there
};

struct architecture {
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    uint8_t pc, sp, fp;
    uint8_t link;                         // NO_REGISTER where calls push the return address
    uint8_t sampled_bits[REGISTER_LIMIT]; // each register's bit in sample_regs_user

    // A frame record is the caller's frame pointer, then the return address.
    int8_t record_offset;   // from the frame pointer
    bool record_ends_frame; // so that it also gives the caller's stack pointer

    // The widths that user addresses may have, widest first, then 0. A return address can carry a
    // signature in the bits above.
    uint8_t address_bits[4];

    struct signal_return signal_return;

    // `code` ends at the return address.
    struct call_site (*call_before)(struct span code);
    // The bytes that a PLT has pushed when it is at `offset`; NULL if it never pushes.
    uint32_t (*pushed_by_stub)(struct span section, size_t offset, uint32_t word_size);
};

extern const struct architecture architecture_x86_64, architecture_i386, architecture_aarch64,
    architecture_riscv64;

// For a task on a `kernel`, by the PERF_SAMPLE_REGS_ABI_* of its sample. NULL if there is no table.
const struct architecture *architecture_of_task(enum cpu_arch kernel, uint64_t register_abi);

// Instructions are little-endian on all these processors, whatever the order of their data.
static inline uint32_t instruction_at(const uint8_t *bytes, size_t size)
{
    uint32_t instruction = 0;
    while (size--)
        instruction = instruction << 8 | bytes[size];
    return instruction;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline uint64_t low_bits(uint64_t value, unsigned bits)
{
    return value & UINT64_MAX >> (64 - bits);
}
