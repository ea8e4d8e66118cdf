// Lists the instructions of a block, of which libipt's block decoder tells only the first and last.
#pragma once

#include "trace/branch_kind.h"
#include "trace/pt/code_source.h"

struct decoded_instruction {
    uint8_t size;
    enum branch_kind branch;
};

struct instruction_reader;

struct instruction_reader *instruction_reader_new(struct code_source source);
void instruction_reader_free(struct instruction_reader *reader); // takes NULL too

// Reads `count` instructions, of which only the last may be a branch. `bits` is 16, 32 or 64.
bool instruction_reader_read(struct instruction_reader *reader, uint64_t address, unsigned bits,
                             struct decoded_instruction *instructions, size_t count);

// Copies code as libipt's callback must. Asks the source only if `region` lacks the address.
int code_source_read(const struct code_source *source, struct code_region *region, uint8_t *into,
                     size_t size, uint64_t address);
