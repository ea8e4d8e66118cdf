// Names the PLT entries through which a binary calls other libraries. They have no symbols.
#pragma once

#include "base/arena.h"
#include "elf/symbol_table.h"

bool is_plt_section(const struct elf_section *section);

// Adds name@plt for each entry of `file` and finishes `entries`. `symbols` names the targets that
// the file itself picks at load time, and `names` keeps the text. Architectures other than x86-64
// need a libbfd that knows them.
void plt_read_entries(struct symbol_table *entries, struct arena *names,
                      const struct elf_file *file, const struct symbol_table *symbols);
