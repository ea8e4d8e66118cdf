// Identical code folding: linkers and compilers keep one copy of functions whose code is the same.
// Nothing tells which of them a sample was in, so the code is named after all: "a | b".
#pragma once

#include "symbolize/dwarf/debug_info.h"

#include <stdatomic.h>

struct folding {
    const struct symbol_table *symbols;
    struct debug_info *dwarf; // NULL if there is none
    bool linker_can_fold, is_gold, is_mold;
    atomic_bool was_met;
};

// `file` is the one with the symbols. All must outlive the result.
void folding_init(struct folding *folding, const struct elf_file *file,
                  const struct symbol_table *symbols, struct debug_info *dwarf);

// If the code of `symbol` is that of several functions, replaces the workspace's frames with one
// that names them, and returns true. Any thread may call it.
bool folding_apply(struct folding *folding, struct workspace *workspace,
                   const struct symbol *symbol);

// What folding has cost so far, and the remedy; NULL if nothing.
struct symbol_report folding_report(const struct folding *folding);
