// What the parts of a listing for people share.
#pragma once

#include "report/annotate/listing/listing.h"

enum {
    CONTEXT = 2,         // lines or instructions around a costly one
    SHORT_FUNCTION = 60, // lines or instructions; up to this, a function is shown whole
};

// The listing of one build.
struct page {
    const struct listing *listing;
    struct build *build;
    uint64_t own_period; // of the functions' instructions, inlined ones included
    bool *is_file_told;  // by id, less one
    struct buffer line;
};

// What was left out since the last row.
struct gap {
    bool is_open;
    struct cost self;
};

void page_end_line(struct page *page);
void page_append_text(struct page *page, const char *text);
double page_share_of(const struct page *page, struct cost cost);
// `costs` may be NULL.
void page_append_costs(struct page *page, const struct code_costs *costs);
// Whether a line or instruction is worth showing: it has at least 1% of the annotated functions'
// self cost, or of their total.
bool page_is_costly(const struct page *page, const struct code_costs *costs);
void page_close_gap(struct page *page, struct gap *gap);
void page_append_place(struct page *page, const char *function, uint32_t file_id, uint32_t line);

#define page_print_line(page, ...) (buffer_printf(&(page)->line, __VA_ARGS__), page_end_line(page))

// Each file's lines, with what is inlined at them.
void page_print_source(struct page *page);
// Tells of the inlined code's files too whether they are the ones that were compiled.
void page_print_other_files(struct page *page);
void page_print_instructions(struct page *page);
