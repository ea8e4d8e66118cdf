// libipt's instruction decoder is reached only through a trace. So this gives it the shortest one,
// which says that the processor is at an address, and lets it walk on to the next branch.
#include "trace/pt/instructions.h"

#include <intel-pt.h>

enum {
    MODE_AT = 17,
    ADDRESS_AT = 19,
    TRACE_SIZE = 29,
};

static const uint8_t shortest_trace[TRACE_SIZE + 1] =
    "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82" // PSB
    "\x99M"                                            // MODE.Exec
    "\xddIPIPIPIP"                                     // FUP
    "\2\x23";                                          // PSBEND

struct instruction_reader {
    struct code_source source;
    struct code_region region;
    struct pt_insn_decoder *decoder;
    uint8_t trace[TRACE_SIZE];
};

int code_source_read(const struct code_source *source, struct code_region *region, uint8_t *into,
                     size_t size, uint64_t address)
{
    if (address - region->address >= region->bytes.size &&
        !source->find(source->context, address, region)) {
        *region = (struct code_region){0};
        return -pte_nomap;
    }
    size_t offset = (size_t)(address - region->address);
    size = MIN_OF(size, region->bytes.size - offset);
    memcpy(into, region->bytes.bytes + offset, size);
    return (int)size;
}

static int read_code(uint8_t *into, size_t size, const struct pt_asid *space, uint64_t address,
                     void *context)
{
    (void)space;
    struct instruction_reader *reader = context;
    return code_source_read(&reader->source, &reader->region, into, size, address);
}

struct instruction_reader *instruction_reader_new(struct code_source source)
{
    struct instruction_reader *reader = xcalloc(1, sizeof *reader);
    reader->source = source;
    memcpy(reader->trace, shortest_trace, TRACE_SIZE);
    struct pt_config config = {
        .size = sizeof config, .begin = reader->trace, .end = reader->trace + TRACE_SIZE};
    if (!(reader->decoder = pt_insn_alloc_decoder(&config)))
        memory_exhausted();
    pt_image_set_callback(pt_insn_get_image(reader->decoder), read_code, reader);
    return reader;
}

void instruction_reader_free(struct instruction_reader *reader)
{
    if (reader)
        pt_insn_free_decoder(reader->decoder);
    free(reader);
}

// The first byte after the prefixes. Only for branches, none of which begins with 0x40 to 0x4f.
static uint8_t opcode_of(const struct pt_insn *instruction)
{
    static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    const uint8_t *byte = instruction->raw;
    while (byte + 1 < instruction->raw + instruction->size &&
           (memchr(prefixes, *byte, sizeof prefixes - 1) || (*byte & 0xf0) == 0x40))
        byte++;
    return *byte;
}

static enum branch_kind branch_kind_of(const struct pt_insn *instruction)
{
    enum {
        OPCODE_INDIRECT = 0xff,
        OPCODE_IRET = 0xcf,
    };
    switch (instruction->iclass) {
    case ptic_cond_jump:
        return BRANCH_CONDITIONAL;
    case ptic_jump:
        return opcode_of(instruction) == OPCODE_INDIRECT ? BRANCH_INDIRECT_JUMP : BRANCH_JUMP;
    case ptic_far_jump:
        return BRANCH_INDIRECT_JUMP;
    case ptic_call:
        return opcode_of(instruction) == OPCODE_INDIRECT ? BRANCH_INDIRECT_CALL : BRANCH_CALL;
    case ptic_return:
        return BRANCH_RETURN;
    case ptic_far_call:
        return BRANCH_SYSTEM_CALL;
    case ptic_far_return:
        return opcode_of(instruction) == OPCODE_IRET ? BRANCH_INTERRUPT_RETURN
                                                     : BRANCH_SYSTEM_RETURN;
    default:
        return BRANCH_NONE;
    }
}

bool instruction_reader_read(struct instruction_reader *reader, uint64_t address, unsigned bits,
                             struct decoded_instruction *instructions, size_t count)
{
    reader->region = (struct code_region){0};
    reader->trace[MODE_AT] = bits == 64 ? 1 : bits == 32 ? 2 : 0;
    for (size_t i = 0; i < sizeof address; i++)
        reader->trace[ADDRESS_AT + i] = (uint8_t)(address >> 8 * i);
    int status = pt_insn_sync_set(reader->decoder, 0);
    for (size_t i = 0; i < count; i++) {
        for (struct pt_event event; status >= 0 && status & pts_event_pending;)
            status = pt_insn_event(reader->decoder, &event, sizeof event);
        // At a branch the trace runs out, but the instruction is still given.
        struct pt_insn instruction = {0};
        if (status >= 0)
            status = pt_insn_next(reader->decoder, &instruction, sizeof instruction);
        if (!instruction.iclass || instruction.ip != address)
            return false;
        instructions[i] =
            (struct decoded_instruction){instruction.size, branch_kind_of(&instruction)};
        address += instruction.size;
    }
    return true;
}
