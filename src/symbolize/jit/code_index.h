// Names the code at an offset of a jitdump, with its source line. For one thread at a time.
#pragma once

#include "symbolize/jit/v8_inlining.h"

struct indexed_code {
    uint64_t code_offset;
    size_t load_offset, debug_info_offset; // of its records; the second may be 0
};

struct code_index {
    const struct jit_dump *dump;
    const char *path;
    VECTOR(struct indexed_code) codes;
    size_t end_offset; // of the last whole record
    struct v8_inlining inlining;

    // Offsets are mostly asked for in order, so the lines of the latest code are enough to keep.
    const struct indexed_code *lines_owner;
    struct jit_lines lines;
    bool are_lines_readable, has_baseline;
};

struct jit_symbol {
    const char *symbol;   // NULL if no code is there
    struct jit_line line; // all zeros if there is none
    bool has_unreadable_lines;
    bool has_unknown_script; // V8 gave a line, but nothing shows of which file
    bool lacks_baseline;     // whose code would have shown that
};

// `dump` and its recorded path must outlive the index.
void code_index_init(struct code_index *index, const struct jit_dump *dump, const char *path);
struct jit_symbol code_index_find(struct code_index *index, uint64_t file_offset);
void code_index_deinit(struct code_index *index);
