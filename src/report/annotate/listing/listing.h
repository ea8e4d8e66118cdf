// Prints an annotation.
#pragma once

#include "report/annotate/source/source_search.h"
#include "report/query/result_printer.h"

struct listing {
    struct annotation *annotation;
    struct source_search *sources;
    uint64_t whole_period; // which shares are of
    bool is_full;          // no line or instruction is folded away
    FILE *out;
};

// For people: each build's source, and its instructions if the annotation has them.
void listing_print(const struct listing *listing);

// For programs: a row for each line that has cost, or for each instruction.
void listing_print_rows(const struct listing *listing, enum result_format format);

// The ids of a build's sites in the order of a listing, for the caller to free: a function's lines
// by file and number, each followed by what is inlined there, costliest first.
uint32_t *listing_order_sites(const struct build *build);

// How many inlined calls lie between a site and its annotated function.
size_t site_depth(const struct build *build, const struct site *site);
