// Tells apart the functions of one binary that have the same name. Overloads get their parameters,
// "f(int)"; static functions their file, "parse (json.c)"; and others a number, "parse (#2)".
//
// A function's name changes only if the symbol table has another function of that name. So it is
// the same in every recording of the binary, whatever was sampled.
#pragma once

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/symbols_by_name.h"

struct namesakes {
    struct symbols_by_name symbols;
    struct debug_info *dwarf; // NULL if there is none
};

// Renames those of the workspace's frames that need it. `symbol` covers their address, or is NULL.
// Any thread may call it.
void namesakes_distinguish(struct namesakes *namesakes, struct workspace *workspace,
                           const struct symbol *symbol);

// Appends " (FILE)", with as many of the last parts of `path` as tell it from the other paths.
void namesakes_append_file(struct buffer *out, const char *path, const char *const *others,
                           size_t count);
