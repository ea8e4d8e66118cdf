#include "symbolize/elf_resolver.h"

#include "object/debug_search.h"
#include "object/plt.h"

#include <pthread.h>

struct elf_resolver {
    const struct elf_file *runtime, *debug;
    struct elf_file *mini_debug_info;
    struct symbol_table symbols;
    bool is_go; // its names have dots of their own, and no mangling

    pthread_mutex_t stubs_lock; // the stubs are read when the first is hit
    bool has_read_stubs;
    struct symbol_table stubs;
    struct arena stub_names;
};

static void read_symbols(struct elf_resolver *resolver)
{
    const struct elf_file *runtime = resolver->runtime, *debug = resolver->debug;
    bool runtime_has_all = runtime && elf_file_has_symtab(runtime);
    bool debug_has_all = debug && elf_file_has_symtab(debug);
    if (runtime && !runtime_has_all && !debug_has_all)
        resolver->mini_debug_info = open_mini_debug_info(runtime);
    if (resolver->mini_debug_info)
        symbol_table_add_elf(&resolver->symbols, resolver->mini_debug_info);
    if (debug_has_all)
        symbol_table_add_elf(&resolver->symbols, debug);
    // A PowerPC debug file lacks the descriptors that its symbols point to.
    if (runtime && (!debug_has_all || elf_file_section(runtime, ".opd")))
        symbol_table_add_elf(&resolver->symbols, runtime);
    symbol_table_finish(&resolver->symbols);
}

struct elf_resolver *elf_resolver_new(const struct dso_query *query, const struct elf_file *runtime,
                                      const struct elf_file *debug, struct work_pool *pool)
{
    (void)query, (void)pool;
    struct elf_resolver *resolver = xcalloc(1, sizeof *resolver);
    resolver->runtime = runtime;
    resolver->debug = debug;
    pthread_mutex_init(&resolver->stubs_lock, NULL);
    read_symbols(resolver);
    return resolver;
}

void elf_resolver_free(struct elf_resolver *resolver)
{
    if (!resolver)
        return;
    symbol_table_deinit(&resolver->symbols);
    symbol_table_deinit(&resolver->stubs);
    arena_deinit(&resolver->stub_names);
    elf_file_close(resolver->mini_debug_info);
    pthread_mutex_destroy(&resolver->stubs_lock);
    free(resolver);
}

static const struct symbol *find_stub(struct elf_resolver *resolver, uint64_t address)
{
    if (!resolver->runtime || !is_plt_section(elf_file_code_section(resolver->runtime, address)))
        return NULL;
    pthread_mutex_lock(&resolver->stubs_lock);
    if (!resolver->has_read_stubs)
        plt_read_stubs(&resolver->stubs, &resolver->stub_names, resolver->runtime,
                       &resolver->symbols);
    resolver->has_read_stubs = true;
    pthread_mutex_unlock(&resolver->stubs_lock);
    return symbol_table_find(&resolver->stubs, address);
}

void elf_resolver_resolve(struct elf_resolver *resolver, struct lane *lane, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(&resolver->symbols, address);
    if (!symbol)
        symbol = find_stub(resolver, address);
    if (symbol)
        lane_add_symbol(lane, symbol->name);
}

struct symbol_report elf_resolver_report(struct elf_resolver *resolver)
{
    (void)resolver;
    return (struct symbol_report){0};
}

size_t elf_resolver_memory_size(const struct elf_resolver *resolver)
{
    return symbol_table_memory_size(&resolver->symbols);
}
