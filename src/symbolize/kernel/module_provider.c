// Finds a kernel module's files, or else its symbols in a table of the recorded boot.
#include "base/text.h"
#include "search/host.h"
#include "symbolize/kernel/kernel_providers.h"
#include "symbolize/kernel/kernel_symbols.h"
#include "symbolize/kernel/module_layout.h"
#include "symbolize/kernel/running_kernel.h"

static const char *remedy_for(const struct kernel_symbols *symbols)
{
    const struct dso_identity *identity = symbols->query->identity;
    if (identity->build_id.size)
        return "run `perf2db symbolize` with --debug-dir and a folder that holds it, or "
               "--kallsyms and a table of that "
               "boot";
    return identity->path[0] == '/'
               ? "run `perf2db symbolize` with --symfs and a folder that holds it at its path, or "
                 "--kallsyms and a table of that boot"
               : "run `perf2db symbolize` with --kallsyms and a table of the recorded boot";
}

// From "/lib/modules/6.1.0/kernel/crypto/lzo-rle.ko.xz" or "[lzo_rle]".
static const char *module_name(struct kernel_symbols *symbols, const char *path)
{
    char *name = xstrdup(path_last_part(path) + (path[0] == '[' && !strchr(path, '/')));
    char *ending = strstr(name, ".ko");
    name[ending ? (size_t)(ending - name) : strcspn(name, "]")] = 0;
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    const char *kept = interner_keep(&symbols->strings, name);
    free(name);
    return kept;
}

// Takes over `path`. Does nothing if `*slot` has a file.
static void try_file(struct kernel_symbols *symbols, struct elf_file **slot, char *path,
                     const struct build_id *id, const char *source)
{
    if (!*slot && (*slot = kernel_symbols_open_elf(symbols, path, id)))
        symbols->source = source;
    free(path);
}

static void take_found(struct kernel_symbols *symbols, struct found_file found)
{
    if (!found.file)
        return;
    symbols->debug = found.file;
    symbols->source = found.source;
}

static bool is_unchanged_since(const char *path, int64_t time_ns)
{
    struct stat status;
    return stat(path, &status) == 0 && (!time_ns || status.st_ctim.tv_sec <= time_ns / 1000000000);
}

static void find_at_recorded_path(struct kernel_symbols *symbols, struct build_id id)
{
    const struct dso_query *query = symbols->query;
    const char *path = query->identity->path;
    if (path[0] != '/')
        return;
    try_file(symbols, &symbols->runtime, symfs_path(query->search, path), &id, "symfs");
    if (!id.size && !(origin_is_this_machine(query->origin) &&
                      is_unchanged_since(path, query->origin->ended_at_ns)))
        return;
    // An upgrade can replace the file while the older module stays loaded.
    if (!id.size && origin_is_this_boot(query->origin))
        id = running_kernel_build_id(symbols->module);
    try_file(symbols, &symbols->runtime, xstrdup(path), &id, "recorded path");
}

// Debug packages mirror the module's path, without the ending of its compression.
static void find_mirrored_debug_file(struct kernel_symbols *symbols, const struct build_id *id)
{
    static const char *const endings[] = {".ko", ".ko.debug"};
    const char *path = symbols->query->identity->path;
    const char *ending = strstr(path_last_part(path), ".ko");
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
        char *mirror = xasprintf("/usr/lib/debug%.*s%s", (int)(ending - path), path, endings[i]);
        try_file(symbols, &symbols->debug, symfs_path(symbols->query->search, mirror), id, "symfs");
        try_file(symbols, &symbols->debug, mirror, id, "debug package");
    }
}

static void find_files(struct kernel_symbols *symbols)
{
    struct finder *finder = symbols->query->finder;
    struct build_id id = symbols->query->identity->build_id;
    find_at_recorded_path(symbols, id);
    if (symbols->runtime)
        id = symbols->runtime->build_id;
    if (!id.size || (symbols->runtime && elf_file_has_dwarf(symbols->runtime)))
        return;
    take_found(symbols, finder_find_local(finder, &id, NEED_DWARF));
    find_mirrored_debug_file(symbols, &id);
    if (!symbols->debug)
        take_found(symbols, finder_download(finder, &id, NEED_DWARF));
    if (!symbols->debug && !symbols->runtime)
        take_found(symbols, finder_find_local(finder, &id, NEED_SYMBOLS));
}

static bool place_files(struct kernel_symbols *symbols)
{
    struct elf_file *files[] = {symbols->runtime, symbols->debug};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i])
            symbols->code_size = files[i]->type == ET_REL ? module_place_sections(files[i]) : 0;
    symbols->base = module_code_address;
    if (symbols->code_size || !symbols->source)
        return symbols->source;
    kernel_symbols_refuse(
        symbols, error_new("the module's file does not tell where its code lay"),
        "run `perf2db symbolize` with --kallsyms and a table of the recorded boot");
    elf_file_close(symbols->runtime);
    elf_file_close(symbols->debug);
    symbols->runtime = symbols->debug = NULL;
    symbols->source = NULL;
    return false;
}

// A NULL path means /proc/kallsyms. Each load of a module starts on a page of its own.
static bool try_table(struct kernel_symbols *symbols, const char *path, const char *source)
{
    const uint64_t page_size = 4096;
    if (!kernel_symbols_read_table(symbols, path))
        return false;
    symbols->base = symbols->query->identity->reference_address;
    if (kallsyms_first_code_address(&symbols->table) - symbols->base < page_size)
        symbols->source = source;
    else
        kernel_symbols_refuse(symbols,
                              error_new("%s has module %s at another address than the recording",
                                        symbols->table_path, symbols->module),
                              remedy_for(symbols));
    return symbols->source;
}

// Takes over `path`; NULL is no candidate.
static bool try_table_file(struct kernel_symbols *symbols, char *path, const char *source)
{
    bool is_accepted = path && try_table(symbols, path, source);
    free(path);
    return is_accepted;
}

static bool try_running_kernel(struct kernel_symbols *symbols)
{
    const struct build_id *recorded = &symbols->query->identity->build_id;
    if (!origin_is_this_boot(symbols->query->origin))
        return false;
    struct build_id loaded = running_kernel_build_id(symbols->module);
    return (!recorded->size || build_id_matches(recorded, &loaded)) &&
           try_table(symbols, NULL, "running kernel");
}

// The cached table dates from the first recording of its kernel. A module that is not installed
// may well have been rebuilt since, and loaded at the same address.
static char *cached_table_path(const struct dso_query *query)
{
    const struct build_id *kernel = &query->origin->kernel_build_id;
    return kernel->size && strstr(query->identity->path, "/lib/modules/")
               ? build_id_cache_entry(query->search, kernel, "kallsyms")
               : NULL;
}

static bool find_table(struct kernel_symbols *symbols)
{
    const struct dso_query *query = symbols->query;
    const char *kcore_dir = query->origin->kcore_dir;
    return try_table_file(symbols, xstrdup(query->search->kallsyms), "kallsyms") ||
           try_table_file(symbols, kcore_dir ? xasprintf("%s/kallsyms", kcore_dir) : NULL,
                          "kcore_dir") ||
           try_running_kernel(symbols) ||
           try_table_file(symbols, cached_table_path(query), "build-id cache");
}

static void *open_provider(const struct dso_query *query)
{
    struct kernel_symbols *symbols = kernel_symbols_new(query);
    symbols->module = module_name(symbols, query->identity->path);
    find_files(symbols);
    if (place_files(symbols)) {
        symbols->problem = symbols->remedy = NULL;
    } else if (!find_table(symbols)) {
        kernel_symbols_drop_table(symbols);
        kernel_symbols_refuse(symbols, error_new("the module's file was not found"),
                              remedy_for(symbols));
    }
    return symbols;
}

// addr2line takes a relocatable file's addresses within one section, and .text is the usual one.
static void resolve(void *provider, struct workspace *workspace, uint64_t file_offset)
{
    struct kernel_symbols *symbols = provider;
    if (symbols->resolver && file_offset >= symbols->code_size)
        return;
    kernel_symbols_resolve(provider, workspace, file_offset);
    if (!symbols->resolver)
        return;
    const struct elf_section *text =
        elf_file_section(symbols->debug ? symbols->debug : symbols->runtime, ".text");
    workspace->has_address = text && workspace->address - text->address < text->size;
    workspace->address = workspace->has_address ? workspace->address - text->address : 0;
}

const struct provider_type module_provider_type = {.share_key = kernel_symbols_share_key,
                                                   .open = open_provider,
                                                   .load = kernel_symbols_load,
                                                   .resolve = resolve,
                                                   .report = kernel_symbols_report,
                                                   .memory_size = kernel_symbols_memory_size,
                                                   .close = kernel_symbols_close};
