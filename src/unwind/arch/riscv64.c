#include "unwind/architecture.h"

#include <elf.h>

// The offset of a jal instruction, whose bits are stored in the order 20, 10-1, 11, 19-12.
static int64_t jump_offset(uint32_t instruction)
{
    return sign_extend((instruction >> 11 & 0x100000) | (instruction >> 20 & 0x7fe) |
                           (instruction >> 9 & 0x800) | (instruction & 0xff000),
                       21);
}

static struct call_site call_before(struct span code)
{
    uint32_t instruction = code.size >= 4 ? instruction_at(code.bytes + code.size - 4, 4) : 0;
    if ((instruction & 0xfff) == 0x0ef) // jal ra
        return (struct call_site){CALL_DIRECT, jump_offset(instruction) - 4};
    if ((instruction & 0x7fff) == 0x0e7 || (instruction >> 16 & 0xf07f) == 0x9002) // jalr, c.jalr
        return (struct call_site){.kind = CALL_INDIRECT};
    return (struct call_site){.kind = CALL_NONE};
}

// li a7, 139; ecall
static const uint8_t sigreturn_code[] = {0x93, 0x08, 0xb0, 0x08, 0x73, 0x00, 0x00, 0x00};

// pc x1-x31: like the kernel, we keep the pc in the place of x0, which is always zero.
const struct architecture architecture_riscv64 = {
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .register_count = 32,
    .pc = 0,
    .sp = 2,
    .fp = 8,
    .link = 1,
    .perf_regs = {FIRST_32_IN_ORDER},
    .frame_record_offset = -16,
    .frame_record_gives_sp = true,
    .va_bits = {64},
    // The registers follow the siginfo and the head of the ucontext.
    .sigreturn = {.code = {sigreturn_code, sizeof sigreturn_code},
                  .context_offset = 128 + 176,
                  .slots = {FIRST_32_IN_ORDER}},
    .call_before = call_before,
};
