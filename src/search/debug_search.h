// Finds the files that hold a binary's symbols and DWARF when it does not itself.
#pragma once

#include "search/finder.h"

// A separate file with the DWARF, or failing that with a symbol table that `runtime` lacks.
// `runtime` is the file that ran, or NULL.
struct found_file find_debug_file(const struct dso_query *query, const struct elf_file *runtime);

// The symbols that MiniDebugInfo keeps compressed in `runtime`, or NULL.
struct elf_file *open_mini_debug_info(const struct elf_file *runtime);

// The path at which `debug` expects the file that dwz moved its common parts to; NULL if none.
const char *supplement_path(const struct elf_file *debug);
// That file, checked to be the right one, or NULL.
struct elf_file *find_supplement(const struct dso_query *query, const struct elf_file *debug);

// The folder of the file that `path` leads to, after links. The caller frees it.
char *real_folder_of(const char *path);
