// What the providers for the core kernel and for modules have in common: either ELF files or a
// kallsyms table, and the first reason for which a candidate was refused. Only their searches
// differ.
#pragma once

#include "symbolize/elf_resolver.h"
#include "symbolize/kernel/kallsyms.h"

struct kernel_symbols {
    const struct dso_query *query;
    const char *module; // its name as the kernel has it; NULL for the core
    const char *source; // a word for dsos.symbol_source; NULL until something is accepted
    uint64_t base;      // the address of file offset 0, in the files or the table

    struct elf_file *runtime, *debug;
    struct elf_resolver *resolver;
    uint64_t code_size; // of a module: the offsets that its files can place

    struct kallsyms table;
    const char *table_path;
    struct mapped_file table_file;
    bool uses_running_table;

    const char *problem, *remedy;
    struct interner strings;
};

struct kernel_symbols *kernel_symbols_new(const struct dso_query *query);

// Keeps the problem unless there is an earlier one, and frees it. `remedy` is a string literal.
void kernel_symbols_refuse(struct kernel_symbols *symbols, struct error *problem,
                           const char *remedy);

// Reads a table: /proc/kallsyms if `path` is NULL. False, with a problem kept, if it is unreadable
// or has no addresses. The caller then accepts it by setting `source`, or tries another.
bool kernel_symbols_read_table(struct kernel_symbols *symbols, const char *path);
void kernel_symbols_drop_table(struct kernel_symbols *symbols);

// Opens an ELF file that must have the build id `wanted`, if that is not none. NULL if it is
// missing or, with a problem kept, unfit.
struct elf_file *kernel_symbols_open_elf(struct kernel_symbols *symbols, const char *path,
                                         const struct build_id *wanted);

// The functions of a provider_type.
void kernel_symbols_share_key(const struct dso_query *query, struct buffer *key);
void kernel_symbols_load(void *provider, struct work_pool *pool);
void kernel_symbols_resolve(void *provider, struct workspace *workspace, uint64_t file_offset);
struct symbol_report kernel_symbols_report(void *provider);
size_t kernel_symbols_memory_size(const void *provider);
void kernel_symbols_close(void *provider);
