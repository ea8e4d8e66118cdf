// The table of functions that Go's runtime needs, and that stripping therefore leaves.
#pragma once

#include "elf/symbol_table.h"

// Adds nothing unless the file has the table of Go 1.18 or later, and that says where its code
// starts. The names point into the file.
void symbol_table_add_go_functions(struct symbol_table *table, const struct elf_file *file);
