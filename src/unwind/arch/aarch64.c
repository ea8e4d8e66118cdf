#include "unwind/architecture.h"

#include <elf.h>

static struct call_site call_before(struct span code)
{
    uint32_t instruction = code.size >= 4 ? instruction_at(code.bytes + code.size - 4, 4) : 0;
    if ((instruction & 0xfc000000) == 0x94000000) // bl
        return (struct call_site){CALL_DIRECT, sign_extend(instruction, 26) * 4 - 4};
    if ((instruction & 0xfefff000) == 0xd63f0000) // blr and its PAC forms
        return (struct call_site){.kind = CALL_INDIRECT};
    return (struct call_site){.kind = CALL_NONE};
}

// Only the PLT header, which does lazy binding, pushes anything.
static uint32_t pushed_by_plt(struct span section, size_t offset, uint32_t word_size)
{
    const uint32_t push_pair = 0xa9bf7bf0; // stp x16, x30, [sp, #-16]!
    const size_t header_size = 32;
    for (size_t done = 0; offset < header_size && done + 4 <= offset; done += 4)
        if (instruction_at(section.bytes + done, 4) == push_pair)
            return 2 * word_size;
    return 0;
}

// mov x8, #139; svc #0
static const uint8_t sigreturn_code[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};

// x0-x30 sp pc
const struct architecture architecture_aarch64 = {
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .register_count = 33,
    .pc = 32,
    .sp = 31,
    .fp = 29,
    .link = 30,
    .perf_regs = {FIRST_32_IN_ORDER, 32},
    .va_bits = {52, 48, 47, 42, 39, 36},
    .vector_granule = 46,
    // The registers follow the siginfo, the head of the ucontext and the fault address.
    .sigreturn = {.code = {sigreturn_code, sizeof sigreturn_code},
                  .context_offset = 128 + 176 + 8,
                  .slots = {FIRST_32_IN_ORDER, 32}},
    .call_before = call_before,
    .pushed_by_plt = pushed_by_plt,
};
