// Decodes a jitdump file of either byte order, as
// tools/perf/Documentation/jitdump-specification.txt of Linux describes it.
#pragma once

#include "base/cursor.h"

// Zero-initialised has no records.
struct jit_dump {
    struct span content;
    size_t first_record;
    bool is_swapped;
    bool counts_cycles; // its times are from the time stamp counter, not CLOCK_MONOTONIC
    bool is_from_v8;
    int64_t created_at_ns; // wall time since 1970; 0 if the writer used another clock for it
};

enum jit_record_type {
    JIT_LOAD,
    JIT_MOVE,
    JIT_DEBUG_INFO,
    JIT_CLOSE,
    JIT_UNWINDING_INFO, // describes the code of the next load
    JIT_OTHER,          // unknown or malformed
};

struct jit_record {
    enum jit_record_type type;
    size_t start; // its offset in the file
    uint64_t time;
    int32_t pid;                    // LOAD and MOVE
    uint64_t address;               // of the code; after a move, the new one
    uint64_t code_size, code_index; // LOAD and MOVE
    uint64_t old_address;           // MOVE
    const char *name;               // LOAD
    uint64_t code_offset;           // LOAD: in the file, or 0 if the code is not there
    uint64_t line_count;            // DEBUG_INFO
    struct span lines;              // DEBUG_INFO
    struct span eh_frame;           // UNWINDING_INFO
};

// False if `content` does not start with a whole header of a known version.
bool jit_dump_init(struct jit_dump *dump, struct span content);

// Decodes the record at `*offset` and moves past it. False if no whole record is there.
bool jit_dump_next(const struct jit_dump *dump, size_t *offset, struct jit_record *record);
