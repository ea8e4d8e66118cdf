// Turns machine code into text with libopcodes. The library is loaded on first use, so that other
// commands start as quickly as without it.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "elf/symbol_table.h"

struct disassembler;

// Fails in a build without libbfd.
MUST_CHECK struct error *disassembler_check_build(void);

// `machine` is an EM_*. The two tables name the targets of jumps, and must outlive the result.
MUST_CHECK struct error *disassembler_open(struct disassembler **result, uint16_t machine,
                                           bool is_big_endian, const struct symbol_table tables[2]);
void disassembler_close(struct disassembler *handle); // takes NULL too

// Appends the text of the instruction that `code` starts with, and gives its size, at least 1.
size_t disassembler_decode(struct disassembler *handle, struct span code, uint64_t address,
                           struct buffer *text);
