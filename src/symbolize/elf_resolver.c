#include "symbolize/elf_resolver.h"

#include "base/text.h"
#include "elf/go_table.h"
#include "elf/plt.h"
#include "search/debug_search.h"
#include "symbolize/dwarf/debug_info.h"
#include "symbolize/folding.h"
#include "symbolize/function_name.h"
#include "symbolize/namesakes.h"
#include "symbolize/work_pool.h"

#include <pthread.h>

enum {
    FEW_ADDRESSES = 16, // every program has some without a line, such as _start
};

struct elf_resolver {
    const struct elf_file *runtime, *debug;
    struct elf_file *mini_debug_info;
    struct symbol_table symbols;
    struct debug_info *dwarf; // NULL if there is none
    struct go_table go;
    struct namesakes namesakes;
    struct folding folding;
    bool is_go;
    atomic_size_t address_count, undescribed_count; // asked about; and in no unit of the DWARF

    pthread_mutex_t plt_lock; // the PLT is read when its first entry is hit
    bool has_read_plt;
    struct symbol_table plt;
    struct arena plt_names;
};

static void read_symbols(struct elf_resolver *resolver)
{
    const struct elf_file *runtime = resolver->runtime, *debug = resolver->debug;
    bool runtime_has_all = runtime && elf_file_has_symtab(runtime);
    bool debug_has_all = debug && elf_file_has_symtab(debug);
    if (runtime && !runtime_has_all && !debug_has_all)
        resolver->mini_debug_info = open_mini_debug_info(runtime);
    bool has_locals = runtime_has_all || debug_has_all || resolver->mini_debug_info;
    if (resolver->mini_debug_info)
        symbol_table_add_elf(&resolver->symbols, resolver->mini_debug_info, has_locals);
    if (debug_has_all)
        symbol_table_add_elf(&resolver->symbols, debug, has_locals);
    // A PowerPC debug file lacks the descriptors that its symbols point to.
    if (runtime && (!debug_has_all || elf_file_section(runtime, ".opd")))
        symbol_table_add_elf(&resolver->symbols, runtime, has_locals);
    if (runtime)
        go_table_init(&resolver->go, runtime);
    symbol_table_finish(&resolver->symbols);
    symbols_by_name_init(&resolver->namesakes.symbols, &resolver->symbols);
    resolver->namesakes.dwarf = resolver->dwarf;
    if (runtime || debug)
        folding_init(&resolver->folding, debug_has_all || !runtime ? debug : runtime,
                     &resolver->symbols, resolver->dwarf);
}

// One step of loading. The last step reads the symbols, and the others prepare the DWARF.
static void prepare(void *context, size_t step)
{
    struct elf_resolver *resolver = context;
    if (resolver->dwarf && step < debug_info_step_count())
        debug_info_prepare(resolver->dwarf, step);
    else
        read_symbols(resolver);
}

struct elf_resolver *elf_resolver_new(const struct dso_query *query, const struct elf_file *runtime,
                                      const struct elf_file *debug, struct work_pool *pool)
{
    struct elf_resolver *resolver = xcalloc(1, sizeof *resolver);
    const struct elf_file *fullest =
        debug && (!runtime || elf_file_has_dwarf(debug)) ? debug : runtime;
    resolver->runtime = runtime;
    resolver->debug = debug;
    resolver->is_go = fullest && elf_file_section(fullest, ".go.buildinfo");
    pthread_mutex_init(&resolver->plt_lock, NULL);
    if (fullest && elf_file_has_dwarf(fullest))
        resolver->dwarf =
            debug_info_new(query, fullest, &resolver->symbols, work_pool_thread_count(pool));
    work_pool_run_all(pool, prepare, resolver, resolver->dwarf ? debug_info_step_count() + 1 : 1);
    if (resolver->dwarf)
        debug_info_index(resolver->dwarf);
    return resolver;
}

void elf_resolver_free(struct elf_resolver *resolver)
{
    if (!resolver)
        return;
    debug_info_free(resolver->dwarf);
    symbols_by_name_deinit(&resolver->namesakes.symbols);
    symbol_table_deinit(&resolver->symbols);
    symbol_table_deinit(&resolver->plt);
    arena_deinit(&resolver->plt_names);
    elf_file_close(resolver->mini_debug_info);
    pthread_mutex_destroy(&resolver->plt_lock);
    free(resolver);
}

static const struct symbol *find_plt_entry(struct elf_resolver *resolver, uint64_t address)
{
    pthread_mutex_lock(&resolver->plt_lock);
    if (!resolver->has_read_plt)
        plt_read_entries(&resolver->plt, &resolver->plt_names, resolver->runtime,
                         &resolver->symbols);
    resolver->has_read_plt = true;
    pthread_mutex_unlock(&resolver->plt_lock);
    return symbol_table_find(&resolver->plt, address);
}

static const char *name_of(const struct elf_resolver *resolver, struct workspace *workspace,
                           const char *symbol)
{
    // In Go, main.cold is a function of its own, and so is the runtime.clone of runtime.clone.abi0.
    static const char assembly_mark[] = ".abi0";
    workspace->scratch.size = 0;
    if (resolver->is_go && !symbol_is_mangled(symbol)) {
        if (!text_ends_with(symbol, assembly_mark))
            return symbol;
        buffer_append(&workspace->scratch, symbol, strlen(symbol) - strlen(assembly_mark));
        return interner_keep(&workspace->strings, buffer_text(&workspace->scratch));
    }
    return workspace_function_name(workspace, symbol);
}

static void add_go_frames(const struct elf_resolver *resolver, struct workspace *workspace,
                          uint64_t address)
{
    struct go_frame frames[GO_MAX_FRAMES];
    size_t count = go_table_find(&resolver->go, address, frames);
    for (const struct go_frame *frame = frames; frame < frames + count; frame++)
        vector_push(&workspace->frames, (struct source_frame){.name = frame->name,
                                                              .linkage_name = frame->name,
                                                              .file = frame->path,
                                                              .line = frame->line});
}

// Names the outermost frame after the symbol, unless the DWARF has named it.
static void name_by_symbol(const struct elf_resolver *resolver, struct workspace *workspace,
                           const struct symbol *symbol)
{
    if (!workspace->frames.count)
        vector_push(&workspace->frames, (struct source_frame){0});
    struct source_frame *outermost = &workspace->frames.items[workspace->frames.count - 1];
    if (outermost->name)
        return;
    outermost->name = name_of(resolver, workspace, symbol->name);
    outermost->linkage_name = symbol->name;
}

void elf_resolver_resolve(struct elf_resolver *resolver, struct workspace *workspace,
                          uint64_t address)
{
    bool is_in_plt =
        resolver->runtime && is_plt_section(elf_file_code_section(resolver->runtime, address));
    // The linker makes the PLT, so no unit describes it, and a miss would have them all read.
    if (resolver->dwarf && !is_in_plt) {
        debug_info_resolve(resolver->dwarf, workspace, address);
        resolver->address_count++;
        resolver->undescribed_count += !workspace->frames.count && !resolver->go.function_count;
    }
    if (!workspace->frames.count && resolver->go.function_count) {
        add_go_frames(resolver, workspace, address);
        if (workspace->frames.count)
            return;
    }
    const struct symbol *symbol = symbol_table_find(&resolver->symbols, address);
    if (symbol && folding_apply(&resolver->folding, workspace, symbol))
        return;
    const struct symbol *naming = !symbol && is_in_plt ? find_plt_entry(resolver, address) : symbol;
    if (naming)
        name_by_symbol(resolver, workspace, naming);
    namesakes_distinguish(&resolver->namesakes, workspace, symbol);
}

bool elf_resolver_has_lines(const struct elf_resolver *resolver)
{
    return resolver->dwarf || resolver->go.function_count;
}

struct symbol_report elf_resolver_report(struct elf_resolver *resolver)
{
    struct symbol_report report =
        resolver->dwarf ? debug_info_report(resolver->dwarf) : (struct symbol_report){0};
    if (report.problem)
        return report;
    size_t undescribed = resolver->undescribed_count;
    if (undescribed > FEW_ADDRESSES && undescribed > resolver->address_count / 10)
        return (struct symbol_report){
            .problem = "its debug info covers only a part of its code",
            .remedy = "build all of it with -g, static libraries too, and record again",
            .lacks_only_lines = true};
    return folding_report(&resolver->folding);
}

size_t elf_resolver_memory_size(const struct elf_resolver *resolver)
{
    return symbol_table_memory_size(&resolver->symbols) +
           symbols_by_name_memory_size(&resolver->namesakes.symbols) +
           (resolver->mini_debug_info ? resolver->mini_debug_info->image.size : 0) +
           (resolver->dwarf ? debug_info_memory_size(resolver->dwarf) : 0);
}
