// Finds the symbol that covers an address. Zero-initialised is empty. Once it is finished, any
// thread may search it.
#pragma once

#include "base/range_index.h"
#include "elf/elf_file.h"

struct symbol {
    uint64_t start, end;
    const char *name; // raw, and not copied: it must outlive the table
    uint8_t binding;  // STB_*
    bool is_unsized;  // then it ends at the next symbol, and `end` is only the limit of that
    uint32_t unit;    // of a static function: the number, from 1, of its entry in `units`; or 0
};

struct symbol_table {
    VECTOR(struct symbol) symbols;
    VECTOR(const char *) units; // the source file of each object file, as STT_FILE gives it
    struct range_index index;
};

static inline void symbol_table_add(struct symbol_table *table, struct symbol symbol)
{
    *vector_add(&table->symbols) = symbol;
}

// Adds the code symbols of .symtab, or else of .dynsym. The names point into the file.
// Unless the table `has_locals`, the next function may have no symbol, so that one without a size
// can name only its first address.
void symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, bool has_locals);
// Sorts the symbols and ends the unsized ones.
void symbol_table_finish(struct symbol_table *table);

// The innermost symbol around `address`, or NULL. Of aliases it prefers, like perf, a sized one, a
// strong one, a global one, fewer leading underscores, and then the longer name.
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
// The best of the symbols that start where `symbol` does.
const struct symbol *symbol_table_first_alias(const struct symbol_table *table,
                                              const struct symbol *symbol);
// The next best symbol that starts where `symbol` does, or NULL.
const struct symbol *symbol_table_next_alias(const struct symbol_table *table,
                                             const struct symbol *symbol);
size_t symbol_table_memory_size(const struct symbol_table *table);
void symbol_table_deinit(struct symbol_table *table);

// The address of any defined symbol, code or not, such as _text.
bool elf_symbol_address(const struct elf_file *file, const char *name, uint64_t *address);
