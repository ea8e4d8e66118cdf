#include "unwind/jit_rule.h"

#include <elf.h>

enum {
    WORD_SIZE = 8,
    REX_B = 0x41,
    PUSH = 0x50,
    POP = 0x58,
    RBP = 5,
    MAX_PUSHES = 8,
};

// What the prologue has done up to some offset.
struct prologue {
    uint8_t pushed[MAX_PUSHES]; // by the processor's register numbers
    size_t push_count;
    uint64_t room; // for locals, below the pushed registers
};

static bool take_bytes(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    return code->left >= size && memcmp(code->next, bytes, size) == 0 && cursor_take(code, size);
}

// Takes a push or a pop, and gives its register; else -1.
static int take_stack_operation(struct cursor *code, uint8_t opcode)
{
    struct cursor ahead = *code;
    int high = take_bytes(&ahead, (const char[]){REX_B, 0}) ? 8 : 0;
    uint8_t byte = cursor_u8(&ahead);
    if ((byte & ~7) != opcode)
        return -1;
    *code = ahead;
    return high + (byte & 7);
}

static struct prologue read_prologue(struct span code, uint64_t offset)
{
    struct prologue prologue = {0};
    struct cursor done = cursor_over((struct span){code.bytes, offset}, false);
    for (int number; prologue.push_count < MAX_PUSHES;) {
        take_bytes(&done, "\xc5\xf8\x77"); // vzeroupper
        if ((number = take_stack_operation(&done, PUSH)) < 0)
            break;
        prologue.pushed[prologue.push_count++] = (uint8_t)number;
    }
    if (take_bytes(&done, "\x48\x83\xec")) // sub $imm8, %rsp
        prologue.room = cursor_u8(&done);
    else if (take_bytes(&done, "\x48\x81\xec"))
        prologue.room = cursor_u32(&done);
    return prologue;
}

static bool is_exit(struct cursor code)
{
    // A tail call through a register or a cell has a form that no other jump has.
    return take_bytes(&code, "\xc3") || take_bytes(&code, "\xff\x25") ||
           take_bytes(&code, "\x48\xff\xe0") || take_bytes(&code, "\x48\xff\x20");
}

// In an epilogue, once the locals are gone, only pops of the first registers and the exit remain.
static void undo_epilogue(struct span code, uint64_t offset, struct prologue *prologue)
{
    struct cursor rest = cursor_over((struct span){code.bytes + offset, code.size - offset}, false);
    struct cursor counted = rest;
    size_t count = 0;
    while (count < prologue->push_count && take_stack_operation(&counted, POP) >= 0)
        count++;
    for (size_t i = count; i--;)
        if (take_stack_operation(&rest, POP) != prologue->pushed[i])
            return;
    if (is_exit(rest)) {
        prologue->push_count = count;
        prologue->room = 0;
    }
}

// Whether `offset` is the last byte of a call that can start on-stack replacement, which is passed
// a counter and a number: lea N(%rbp), %rdi; mov $N, %esi; call. The new code then runs as if it
// had been called from here, but its frame record bypasses this method's.
static bool is_patchpoint(struct span code, uint64_t offset)
{
    const size_t instruction_size = 5, short_lea_size = 4, long_lea_size = 7;
    if (offset < 2 * instruction_size + long_lea_size)
        return false;
    const uint8_t *call = code.bytes + offset + 1 - instruction_size,
                  *mov = call - instruction_size;
    return *call == 0xe8 && *mov == 0xbe &&
           (memcmp(mov - short_lea_size, "\x48\x8d\x7d", 3) == 0 ||
            memcmp(mov - long_lea_size, "\x48\x8d\xbd", 3) == 0);
}

bool dotnet_rule_read(struct span code, const struct architecture *arch, uint64_t offset,
                      struct frame_rule *rule)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    // A dump of zeros in place of the code says nothing.
    if (arch->elf_machine != EM_X86_64 || offset >= code.size || !code.bytes[0] ||
        (code.bytes[0] == PUSH + RBP && !is_patchpoint(code, offset)))
        return false;
    struct prologue prologue = read_prologue(code, offset);
    undo_epilogue(code, offset, &prologue);
    frame_rule_at_entry(arch, rule);
    rule->cfa.offset += (int64_t)(prologue.push_count * WORD_SIZE + prologue.room);
    for (size_t i = 0; i < prologue.push_count; i++)
        if (prologue.pushed[i]) // rax is pushed only to align the stack
            rule->registers[rule->register_count++] =
                (struct value_rule){.target = dwarf_numbers[prologue.pushed[i]],
                                    .kind = SAVED_AT_CFA,
                                    .offset = -(int64_t)(i + 2) * WORD_SIZE};
    return true;
}

bool python_rule_read(uint64_t code_size, const struct architecture *arch, uint64_t offset,
                      struct frame_rule *rule)
{
    enum {
        ALIGNING_SIZE = 11, // sub $8, %rsp; call *%rcx; add $8, %rsp; ret
        FRAMED_SIZE = 8,    // push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret
        ENDBR_SIZE = 4,     // may come before either
    };
    uint64_t start = code_size > ALIGNING_SIZE ? ENDBR_SIZE : 0, size = code_size - start;
    if (arch->elf_machine != EM_X86_64 || (size != ALIGNING_SIZE && size != FRAMED_SIZE))
        return false;
    frame_rule_at_entry(arch, rule);
    if (offset <= start || offset == code_size - 1)
        return true;
    rule->cfa.offset += WORD_SIZE;
    if (size == FRAMED_SIZE)
        rule->registers[rule->register_count++] = (struct value_rule){
            .target = arch->fp, .kind = SAVED_AT_CFA, .offset = -rule->cfa.offset};
    return true;
}
