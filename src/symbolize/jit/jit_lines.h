// The source lines of one piece of code, from its DEBUG_INFO record.
#pragma once

#include "base/vector.h"
#include "symbolize/jit/jit_dump.h"

struct jit_line {
    uint32_t offset; // in the code; the line lasts until the next one's
    uint32_t order;  // in the record: of entries at one offset, the last counts
    uint32_t line;
    const char *file; // in the dump; NULL for the file that the code's symbol names
};

// Zero-initialised is empty.
struct jit_lines {
    VECTOR(struct jit_line) all;
};

// Leaves `lines` empty if the record is malformed. Some releases of V8, as in Node.js 18 and 20,
// write stray memory in place of each file name, at the name's length. `own_file_length` is that of
// the code's script if no entry of that length can mean another script, and else 0.
void jit_lines_read(struct jit_lines *lines, const struct jit_dump *dump,
                    const struct jit_record *debug_info, uint64_t code_size,
                    size_t own_file_length);
// NULL before the first line.
const struct jit_line *jit_lines_find(const struct jit_lines *lines, uint64_t offset);
void jit_lines_deinit(struct jit_lines *lines);
