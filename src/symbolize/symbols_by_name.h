// Finds the symbols that stand for a function's name, and demangles only a few to do so.
// Any thread may search it.
#pragma once

#include "elf/symbol_table.h"
#include "symbolize/workspace.h"

#include <pthread.h>

// A VECTOR that can be passed to a function.
struct symbol_list {
    const struct symbol **items;
    size_t count, capacity;
};

// Symbols are chained by a hash of the identifiers with which they start.
struct symbols_by_name {
    const struct symbol_table *table;
    size_t bucket_count;
    uint32_t *first_numbers; // by bucket; the symbols' numbers count from 1
    struct symbol_link {
        uint32_t hash, next;
    } * links; // by number

    // All the members of a template are in one long chain, which is sorted when it is first needed.
    pthread_mutex_t lock;
    struct hash_map sorted_numbers; // by hash
    VECTOR(struct symbol_list) sorted_chains;
};

// The table must be finished, and outlive the index. Rust's symbols are never found, because those
// of one name are instantiations of one function.
void symbols_by_name_init(struct symbols_by_name *index, const struct symbol_table *table);
void symbols_by_name_deinit(struct symbols_by_name *index);
size_t symbols_by_name_memory_size(const struct symbols_by_name *index);

// Adds the symbols whose function_name_append() is `name`, by address. `symbol` is a raw symbol of
// that name, or NULL if none is known.
void symbols_by_name_find(struct symbols_by_name *index, struct workspace *workspace,
                          const char *name, const char *symbol, struct symbol_list *found);
