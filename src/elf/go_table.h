// Go's pclntab: the functions, lines and inlined calls that its runtime needs for tracebacks, and
// that stripping therefore leaves. Any thread may search it.
#pragma once

#include "elf/elf_file.h"

// Zero-initialised is empty.
struct go_table {
    const struct elf_file *file;
    struct span names, unit_files, paths, pc_tables, functions;
    uint64_t function_count;
    uint64_t text;          // the address that functions count from
    uint64_t function_data; // the address that inline trees count from; 0 if it is unknown
    uint8_t instruction_size;
    bool is_before_1_20;
};

// The strings point into the file. The path is NULL, and the line 0, where they are unknown.
struct go_frame {
    const char *name, *path;
    uint32_t line;
};

// What a function has done to the stack when it is at one address.
struct go_stack_use {
    const char *name;
    uint32_t frame_size; // how far it has moved the stack pointer since its entry
    bool is_top_frame;   // it starts a goroutine, a thread or a signal handler
    bool writes_sp;      // it may have switched to another stack
};

enum {
    GO_MAX_FRAMES = 256
};

// Stays empty unless the file has the table of Go 1.18 or later.
void go_table_init(struct go_table *table, const struct elf_file *file);
// Gives the frames at `address`, innermost first, and returns their number.
size_t go_table_find(const struct go_table *table, uint64_t address,
                     struct go_frame frames[GO_MAX_FRAMES]);
// False if no function is at `address`.
bool go_table_find_stack_use(const struct go_table *table, uint64_t address,
                             struct go_stack_use *use);
