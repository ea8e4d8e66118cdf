// x86-64 and i386, which share their instruction encoding.
#include "unwind/architecture.h"

#include <elf.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_GROUP_5 = 0xff, // its ModRM byte selects the operation
    GROUP_5_CALL = 2,
    GROUP_5_PUSH = 6,
    DIRECT_CALL_SIZE = 5,
    LONGEST_INDIRECT_CALL = 7,
};

static bool is_group_5(const uint8_t *code, size_t size, unsigned operation)
{
    return size >= 2 && code[0] == OPCODE_GROUP_5 && (code[1] >> 3 & 7) == operation;
}

// From the ModRM byte, and the SIB byte if `size` leaves room for one.
static size_t group_5_size(const uint8_t *code, size_t size)
{
    unsigned mode = code[1] >> 6, base = code[1] & 7;
    if (mode == 3)
        return 2;
    size_t head = base == 4 ? 3 : 2;
    if (head == 3 && size >= head)
        base = code[2] & 7;
    return head + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static struct call_site call_before(struct span code)
{
    const uint8_t *end = code.bytes + code.size;
    if (code.size >= DIRECT_CALL_SIZE && end[-DIRECT_CALL_SIZE] == OPCODE_CALL)
        return (struct call_site){CALL_DIRECT, sign_extend(instruction_at(end - 4, 4), 32)};
    for (size_t size = 2; size <= LONGEST_INDIRECT_CALL && size <= code.size; size++)
        if (is_group_5(end - size, size, GROUP_5_CALL) && group_5_size(end - size, size) == size)
            return (struct call_site){.kind = CALL_INDIRECT};
    return (struct call_site){.kind = CALL_NONE};
}

// For lazy binding, a PLT entry pushes its index and jumps to the header, which pushes again.
static uint32_t pushed_by_plt(struct span section, size_t offset, uint32_t word_size)
{
    enum {
        HEADER_SIZE = 16
    };
    if (offset < HEADER_SIZE && is_group_5(section.bytes, section.size, GROUP_5_PUSH))
        return offset ? 2 * word_size : word_size;
    return section.bytes[offset] == OPCODE_JUMP ? word_size : 0;
}

// mov $15, %rax; syscall
static const uint8_t sigreturn_64[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

// mov %rbx, %rsp; mov (%rsp), %rdi
static const uint8_t start_context_64[] = {0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24};

// mov 0xa0(%rdx), %rsp
static const uint8_t loads_sp_64[] = {0x48, 0x8b, 0xa2, 0xa0, 0, 0, 0};
// mov 0xa8(%rdx), %rcx; push %rcx
static const uint8_t pushes_pc_64[] = {0x48, 0x8b, 0x8a, 0xa8, 0, 0, 0, 0x51};

// rax rdx rcx rbx rsi rdi rbp rsp r8-r15 rip
const struct architecture architecture_x86_64 = {
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .register_count = 17,
    .pc = 16,
    .sp = 7,
    .fp = 6,
    .link = NO_REGISTER,
    .perf_regs = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .frame_record_gives_sp = true,
    .va_bits = {64},
    .sigreturn = {.code = {sigreturn_64, sizeof sigreturn_64},
                  .context_offset = 40,
                  .slots = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16}},
    .start_context = {start_context_64, sizeof start_context_64},
    .swapcontext_begin = {loads_sp_64, sizeof loads_sp_64},
    .swapcontext_end = {pushes_pc_64, sizeof pushes_pc_64},
    .call_before = call_before,
    .pushed_by_plt = pushed_by_plt,
};

// mov $173, %eax; int $0x80
static const uint8_t sigreturn_32[] = {0xb8, 0xad, 0, 0, 0, 0xcd, 0x80};

// lea (%esp,%ebx,4), %esp
static const uint8_t start_context_32[] = {0x8d, 0x24, 0x9c};

// eax ecx edx ebx esp ebp esi edi eip
const struct architecture architecture_i386 = {
    .elf_machine = EM_386,
    .word_size = 4,
    .register_count = 9,
    .pc = 8,
    .sp = 4,
    .fp = 5,
    .link = NO_REGISTER,
    .perf_regs = {0, 2, 3, 1, 7, 6, 4, 5, 8},
    .frame_record_gives_sp = true,
    .va_bits = {32},
    // The registers follow the handler's arguments, the siginfo and the head of the ucontext.
    .sigreturn = {.code = {sigreturn_32, sizeof sigreturn_32},
                  .context_offset = 12 + 128 + 20,
                  .old_context_offset = 4,
                  .slots = {11, 10, 9, 8, 7, 6, 5, 4, 14}},
    .start_context = {start_context_32, sizeof start_context_32},
    .call_before = call_before,
    .pushed_by_plt = pushed_by_plt,
};
