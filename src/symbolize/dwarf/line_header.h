// The header of a DWARF line program, versions 2 to 5: how to run it, and its file names.
#pragma once

#include "base/buffer.h"
#include "elf/debug_image.h"

struct line_file {
    const char *name;      // NULL if unknown
    const char *directory; // NULL if it is the one of the compilation
    const uint8_t *md5;    // 16 bytes, or NULL
};

// Its strings point into the debug image.
struct line_header {
    struct span program;
    const uint8_t *operand_counts; // of the standard opcodes, from 1
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const char *compile_directory;  // DWARF 5 only
    VECTOR(struct line_file) files; // by the number that rows and DIEs use
};

// False if the header at `offset` of .debug_line is damaged. Either way it must be deinitialised.
bool line_header_read(struct line_header *header, const struct debug_image *image, uint64_t offset);
void line_header_deinit(struct line_header *header);

// Appends a file's path. `compile_directory` is the unit's, or NULL. False if there is no such
// file.
bool line_header_append_path(const struct line_header *header, uint64_t file,
                             const char *compile_directory, struct buffer *out);
