// Names the code at an offset of a jitdump, with its source line. For one thread at a time.
#pragma once

#include "base/hash_map.h"
#include "symbolize/jit/jit_lines.h"

struct indexed_code {
    uint64_t code_offset;
    size_t load_offset, debug_info_offset; // of its records; the second may be 0
};

struct code_index {
    const struct jit_dump *dump;
    const char *path;
    VECTOR(struct indexed_code) codes;
    struct hash_map scripts_by_length; // V8 only: the hash of a script's path, by its length
    size_t end_offset;                 // of the last whole record

    // Offsets are mostly asked for in order, so the lines of the latest code are enough to keep.
    const struct indexed_code *lines_owner;
    struct jit_lines lines;
    bool are_lines_readable;
};

struct jit_symbol {
    const char *symbol;   // NULL if no code is there
    struct jit_line line; // all zeros if there is none
    bool has_unreadable_lines;
};

// `dump` and its recorded path must outlive the index.
void code_index_init(struct code_index *index, const struct jit_dump *dump, const char *path);
struct jit_symbol code_index_find(struct code_index *index, uint64_t file_offset);
void code_index_deinit(struct code_index *index);
