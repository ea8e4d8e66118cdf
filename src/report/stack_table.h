// One profile's stacks and the code that they point to, in memory. Every vector is indexed by local
// id, and its item 0 stands for NULL. References are checked, so a damaged database is refused.
#pragma once

#include "base/interner.h"
#include "store/store.h"

struct stack_node {
    uint32_t parent, location, ending;
};

struct code_location {
    uint64_t address; // the ELF address, or else the file offset or the run-time address
    uint32_t dso;
    uint32_t first_frame, frame_count; // innermost first; there may be none
    bool is_kernel;
};

// Text is given as ids of the interner that the table was read with.
struct code_frame {
    uint32_t location, inline_depth;
    uint32_t name, linkage_name, file, line;
    bool is_inlined;
};

struct code_dso {
    uint32_t name, path, build_id;
};

struct code_function {
    uint32_t name, linkage_name;
};

struct stack_table {
    struct interner *texts;
    VECTOR(struct stack_node) stacks;
    VECTOR(struct code_location) locations;
    VECTOR(struct code_frame) frames; // from 0, in order of location
    VECTOR(struct code_dso) dsos;
    VECTOR(struct code_function) functions;
    VECTOR(uint32_t) files;
    VECTOR(uint32_t) cut_reasons; // by ending; 0 unless the stack is known to be cut short
    bool is_damaged;
};

// Deinitialise the table in any case.
MUST_CHECK struct error *stack_table_read(struct stack_table *table, struct store *store,
                                          int64_t profile_id, struct interner *texts);
// The name under which a dso's unnamed code is shown: "[libc.so.6]", or "[unknown]" for dso 0.
uint32_t stack_table_placeholder(const struct stack_table *table, uint32_t dso);
void stack_table_deinit(struct stack_table *table);
