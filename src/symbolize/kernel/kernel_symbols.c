#include "symbolize/kernel/kernel_symbols.h"

#include "search/host.h"
#include "symbolize/kernel/running_kernel.h"

#include <unistd.h>

struct kernel_symbols *kernel_symbols_new(const struct dso_query *query)
{
    struct kernel_symbols *symbols = xcalloc(1, sizeof *symbols);
    symbols->query = query;
    return symbols;
}

void kernel_symbols_refuse(struct kernel_symbols *symbols, struct error *problem,
                           const char *remedy)
{
    if (!symbols->problem) {
        symbols->problem = interner_keep(&symbols->strings, problem->message);
        symbols->remedy = remedy;
    }
    error_free(problem);
}

void kernel_symbols_drop_table(struct kernel_symbols *symbols)
{
    kallsyms_deinit(&symbols->table);
    mapped_file_close(&symbols->table_file);
    if (symbols->uses_running_table)
        running_kallsyms_release();
    symbols->uses_running_table = false;
    symbols->table_path = NULL;
}

static struct error *read_table(struct kernel_symbols *symbols, const char *path)
{
    struct span text;
    if (path) {
        TRY(mapped_file_open(&symbols->table_file, path));
        text = symbols->table_file.content;
    } else {
        TRY(running_kallsyms_acquire(&text));
        symbols->uses_running_table = true;
        path = "/proc/kallsyms";
    }
    if (text.size > KALLSYMS_MAX_SIZE)
        return error_new("%s is past the limit of 1 GiB for a kallsyms file", path);
    symbols->table_path = interner_keep(&symbols->strings, path);
    kallsyms_init(&symbols->table, text, symbols->module);
    if (symbols->table.lines.count)
        return NULL;
    if (symbols->table.hidden_count)
        return error_new("%s has only zeros for addresses (kernel.kptr_restrict)", path);
    if (symbols->module)
        return error_new("%s has no symbols of module %s", path, symbols->module);
    return error_new("%s has no lines of \"ADDRESS TYPE NAME\" in ASCII", path);
}

bool kernel_symbols_read_table(struct kernel_symbols *symbols, const char *path)
{
    kernel_symbols_drop_table(symbols);
    // Named by the user, it is still a file that cannot be mapped.
    bool is_running = !path || strcmp(path, "/proc/kallsyms") == 0;
    struct error *error = read_table(symbols, is_running ? NULL : path);
    if (error)
        kernel_symbols_refuse(symbols, error,
                              "run `perf2db symbolize` with --kallsyms and a copy of "
                              "/proc/kallsyms that root made on the recorded machine");
    return !error;
}

struct elf_file *kernel_symbols_open_elf(struct kernel_symbols *symbols, const char *path,
                                         const struct build_id *wanted)
{
    if (!path || access(path, F_OK) != 0)
        return NULL;
    struct elf_file *file = NULL;
    struct error *error = elf_file_open(&file, path);
    char id[BUILD_ID_TEXT_SIZE];
    if (!error && wanted->size && !build_id_matches(wanted, &file->build_id))
        error = error_new("%s is another build than the recorded %s", path,
                          build_id_to_text(wanted, id));
    if (!error)
        return file;
    elf_file_close(file);
    kernel_symbols_refuse(symbols, error,
                          symbols->module ? "run `perf2db symbolize` with --debug-dir and a "
                                            "folder that holds the recorded module"
                                          : "run `perf2db symbolize` with --vmlinux and the "
                                            "recorded kernel's uncompressed ELF image");
    return NULL;
}

void kernel_symbols_share_key(const struct dso_query *query, struct buffer *key)
{
    const struct dso_identity *identity = query->identity;
    const struct dso_origin *origin = query->origin;
    const char *texts[] = {identity->path, identity->reference_symbol, origin->kcore_dir,
                           origin->kernel_release};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_printf(key, "%s\n", texts[i] ? texts[i] : "");
    buffer_append(key, &identity->build_id, sizeof identity->build_id);
    // Offsets in a known kernel mean the same in every boot.
    bool is_portable =
        identity->kind == DSO_KERNEL && identity->build_id.size && identity->reference_address;
    if (is_portable)
        return;
    buffer_append(key, &identity->reference_address, sizeof identity->reference_address);
    buffer_append(key, &identity->map_size, sizeof identity->map_size);
    buffer_append(key, &origin->kernel_build_id, sizeof origin->kernel_build_id);
    buffer_printf(key, "%d%d%d", origin_is_another_machine(origin), origin_is_this_machine(origin),
                  origin_is_this_boot(origin));
    // A module without a build id can be replaced between two recordings.
    if (identity->kind == DSO_MODULE && !identity->build_id.size)
        buffer_append(key, &origin->ended_at_ns, sizeof origin->ended_at_ns);
}

void kernel_symbols_load(void *provider, struct work_pool *pool)
{
    struct kernel_symbols *symbols = provider;
    if (symbols->runtime || symbols->debug)
        symbols->resolver =
            elf_resolver_new(symbols->query, symbols->runtime, symbols->debug, pool);
}

static void add_frame_from_table(const struct kallsyms *table, struct workspace *workspace,
                                 uint64_t address)
{
    struct text_range found = kallsyms_find(table, address);
    const char *symbol = text_range_keep(found, &workspace->strings);
    if (!symbol)
        return;
    workspace_add_symbol(workspace, symbol);
    struct source_frame *frame = workspace->frames.items;
    uint32_t *id = hash_map_at(&workspace->distinct_name_ids, (uintptr_t)found.next, 0);
    if (!*id) {
        size_t number = kallsyms_namesake_number(table, found);
        char *name = number ? xasprintf("%s (#%zu)", frame->name, number) : xstrdup(frame->name);
        *id = intern_text(&workspace->strings, name);
        free(name);
    }
    frame->name = interner_text(&workspace->strings, *id);
}

void kernel_symbols_resolve(void *provider, struct workspace *workspace, uint64_t file_offset)
{
    struct kernel_symbols *symbols = provider;
    uint64_t address = symbols->base + file_offset;
    if (symbols->resolver) {
        elf_resolver_resolve(symbols->resolver, workspace, address);
        workspace->has_address = true;
        workspace->address = address;
    } else if (symbols->source) {
        add_frame_from_table(&symbols->table, workspace, address);
    }
}

struct symbol_report kernel_symbols_report(void *provider)
{
    struct kernel_symbols *symbols = provider;
    const struct elf_file *file = symbols->debug ? symbols->debug : symbols->runtime;
    const struct symbol_report no_dwarf = {
        .problem = "no debug info was found, so there are no lines",
        .lacks_only_lines = true,
        .remedy = "run `perf2db symbolize` with the kernel's debug package installed, or unpacked "
                  "and given as --debug-dir"};
    struct symbol_report report = {.problem = symbols->problem, .remedy = symbols->remedy};
    if (!report.problem && symbols->resolver)
        report = elf_file_has_dwarf(file) ? elf_resolver_report(symbols->resolver) : no_dwarf;
    if (!report.problem && symbols->table_path)
        report = (struct symbol_report){
            .problem = "only kallsyms was found, which has no lines",
            .remedy = symbols->module ? "run `perf2db symbolize` with --symfs and a folder that "
                                        "holds the module and its debug file"
                                      : "run `perf2db symbolize` with --vmlinux, or with the "
                                        "kernel's debug package installed",
            .lacks_only_lines = true};
    report.source = symbols->source;
    report.path = file ? file->path : symbols->table_path;
    return report;
}

size_t kernel_symbols_memory_size(const void *provider)
{
    const struct kernel_symbols *symbols = provider;
    if (symbols->resolver)
        return elf_resolver_memory_size(symbols->resolver);
    return symbols->source ? text_range_length(symbols->table.text) : 0;
}

void kernel_symbols_close(void *provider)
{
    struct kernel_symbols *symbols = provider;
    elf_resolver_free(symbols->resolver);
    elf_file_close(symbols->runtime);
    elf_file_close(symbols->debug);
    kernel_symbols_drop_table(symbols);
    interner_deinit(&symbols->strings);
    free(symbols);
}
