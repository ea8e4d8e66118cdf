// The file and line of each address of one unit. libdw's line table would merge all sequences, and
// so mix the lines of functions that the linker dropped, which start at 0, into those that it kept.
#pragma once

#include "base/range_index.h"
#include "symbolize/dwarf/line_header.h"

// Holds from its address to the next row's.
struct line_row {
    uint64_t address;
    uint32_t file, line;
};

// A row, and where the program goes on after it. Only every few rows get one: storing them all
// would take more time and memory than running a short stretch again for each address.
struct line_mark {
    struct line_row row;
    uint64_t program_left; // its bytes from there on
};

// Zero-initialised is empty.
struct line_table {
    struct line_header header;
    bool is_swapped;
    VECTOR(struct line_mark) marks;
    VECTOR(size_t) sequence_ends; // where each sequence's marks end
    struct range_index sequences; // the values index sequence_ends
};

// Runs the program at `offset` of .debug_line. False if it is damaged, which leaves the table
// empty.
bool line_table_read(struct line_table *table, const struct debug_image *image, uint64_t offset);
// Saves the marks and sequences, so that line_table_restore need not run the program.
void line_table_save(const struct line_table *table, struct buffer *out);
// As line_table_read, given what line_table_save wrote for the same program.
bool line_table_restore(struct line_table *table, const struct debug_image *image, uint64_t offset,
                        struct cursor saved);
// If no sequence covers the address, the row's file is UINT32_MAX and its line 0.
struct line_row line_table_find(const struct line_table *table, uint64_t address);
size_t line_table_memory_size(const struct line_table *table);
void line_table_deinit(struct line_table *table);

// `path` is empty if the row has no known file.
typedef void line_visitor(void *context, const struct line_row *row, const char *path);
// Visits the rows of the first sequence in .debug_line in their own order, whatever their
// addresses.
void line_program_visit(const struct debug_image *image, line_visitor *visit, void *context);
