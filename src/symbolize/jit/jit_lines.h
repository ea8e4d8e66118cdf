// The source lines of one piece of code. Runtimes read the jitdump specification in different ways,
// so their entries are first brought into one form: a line lasts from its offset to the next one.
#pragma once

#include "base/vector.h"
#include "symbolize/jit/jit_dump.h"

struct jit_line {
    int64_t offset; // in the code
    uint32_t order; // in the record: of entries at one offset, the last counts
    uint32_t line;
    const char *file; // NULL for the file that the code's symbol names
    uint32_t column;
};

// Zero-initialised is empty.
struct jit_lines {
    VECTOR(struct jit_line) all;
};

// The code that the lines belong to.
struct jit_function {
    const char *symbol;
    uint64_t size;
    const char *dump_path; // as recorded; or that of a file which `perf inject` put beside it
    bool is_from_v8;
};

// Converts the entries in `lines->all` from the runtime's own form. False, leaving none, if they
// are malformed.
bool jit_lines_normalize(struct jit_lines *lines, const struct jit_function *function);

// Reads a DEBUG_INFO record's entries as they are. False, leaving none, if they are malformed.
bool jit_lines_read(struct jit_lines *lines, const struct jit_dump *dump,
                    const struct jit_record *debug_info, const char *symbol);

// NULL before the first entry. An entry's line is 0 where it is unknown.
const struct jit_line *jit_lines_find(const struct jit_lines *lines, uint64_t offset);
void jit_lines_deinit(struct jit_lines *lines);
