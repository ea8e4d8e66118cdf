// What the unwinder knows about a processor. Registers go by their DWARF numbers.
#pragma once

#include "base/cursor.h"
#include "elf/arch.h"

enum {
    REGISTER_LIMIT = 33,
    NO_REGISTER = 0xff,
};

// Fills a table by register where the kernel's numbers equal DWARF's.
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

// The sigreturn trampoline, through which a signal handler returns. Its CFI is not reliable.
struct sigreturn {
    struct span code;
    uint32_t context_offset;       // from the stack pointer to the saved sigcontext
    uint32_t old_context_offset;   // the same without SA_SIGINFO, or 0 if no different
    uint8_t slots[REGISTER_LIMIT]; // each register's index in the sigcontext
};

struct architecture {
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    uint8_t pc, sp, fp;
    uint8_t link;                      // NO_REGISTER where calls push the return address
    uint8_t perf_regs[REGISTER_LIMIT]; // each register's bit in sample_regs_user

    // A frame record is the caller's frame pointer, then the return address.
    int8_t frame_record_offset; // from the frame pointer
    bool frame_record_gives_sp; // the caller's stack pointer is right above it

    // The widths that user addresses may have, widest first, then 0. With pointer authentication,
    // a return address has a PAC in the bits above.
    uint8_t va_bits[7];

    // The number of SVE's VG register, in both DWARF and perf, or 0. Frames that hold vectors have
    // a size that depends on it.
    uint8_t vector_granule;

    struct sigreturn sigreturn;
    // The first instructions of glibc's __start_context, to which makecontext makes a coroutine
    // return. Empty where its CFI says that it has no caller.
    struct span start_context;
    // In glibc's swapcontext, the CFI is wrong from the end of the first code to that of the
    // second.
    struct span swapcontext_begin, swapcontext_end;

    // `code` ends at the return address.
    struct call_site (*call_before)(struct span code);
    // The bytes that the PLT entry at `offset` has pushed so far. NULL if PLT entries never push.
    uint32_t (*pushed_by_plt)(struct span section, size_t offset, uint32_t word_size);
};

extern const struct architecture architecture_x86_64, architecture_i386, architecture_aarch64,
    architecture_riscv64;

// `register_abi` is the sample's PERF_SAMPLE_REGS_ABI_*. NULL if such tasks cannot be unwound.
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
