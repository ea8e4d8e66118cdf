// The provider for programs, libraries and the vdso.
#include "search/binary_files.h"
#include "search/evidence.h"
#include "search/host.h"
#include "symbolize/elf_resolver.h"

struct elf_provider {
    const struct dso_query *query;
    struct binary *binary;
    struct elf_resolver *resolver; // NULL until it is loaded, and if no file was found
    struct buffer problem;
    bool is_named_file; // so there is no profile
};

static void append_text(struct buffer *key, const char *text)
{
    buffer_append_text(key, text ? text : "");
    buffer_append_char(key, '\0');
}

static void share_key(const struct dso_query *query, struct buffer *key)
{
    const struct dso_identity *identity = query->identity;
    const struct dso_origin *origin = query->origin;
    uint64_t mapping[] = {identity->map_offset, identity->map_size, identity->map_address};
    append_text(key, identity->path);
    buffer_append(key, &identity->build_id, sizeof identity->build_id);
    // It places the code if the file that is found has other offsets.
    buffer_append(key, mapping, sizeof mapping);
    if (identity->build_id.size)
        return;
    uint64_t evidence[] = {
        identity->device,
        identity->inode,
        identity->inode_generation,
        (uint64_t)identity->replaced_at_ns,
        origin_is_this_boot(origin),
        changed_since_recording(origin, identity->path),
        process_still_runs(origin, identity->pid) ? (uint64_t)identity->pid : 0,
    };
    buffer_append(key, evidence, sizeof evidence);
    append_text(key, origin->hostname);
    append_text(key, origin->arch);
    append_text(key, origin->kernel_release);
}

static void *provider_new(const struct dso_query *query, struct binary *binary)
{
    struct elf_provider *provider = xmalloc(sizeof *provider);
    *provider = (struct elf_provider){.query = query, .binary = binary};
    return provider;
}

static void *open_recorded(const struct dso_query *query)
{
    return provider_new(query, binary_open(query));
}

static void *open_named(const struct dso_query *query)
{
    struct elf_provider *provider = provider_new(query, binary_open_named(query));
    provider->is_named_file = true;
    return provider;
}

static void load(void *state, struct work_pool *pool)
{
    struct elf_provider *provider = state;
    if (!binary_problem(provider->binary))
        provider->resolver =
            elf_resolver_new(provider->query, binary_runtime_file(provider->binary).file,
                             binary_debug_file(provider->binary).file, pool);
}

static void resolve_address(void *state, struct workspace *workspace, uint64_t address)
{
    struct elf_provider *provider = state;
    workspace->has_address = true;
    workspace->address = address;
    if (provider->resolver)
        elf_resolver_resolve(provider->resolver, workspace, address);
}

static void resolve_offset(void *state, struct workspace *workspace, uint64_t file_offset)
{
    struct elf_provider *provider = state;
    uint64_t address;
    if (binary_address(provider->binary, file_offset, &address))
        resolve_address(provider, workspace, address);
}

// A debug file can be matched only through a build id or a debug link.
static const char *remedy_for_missing_dwarf(const struct elf_provider *provider,
                                            const struct elf_file *file)
{
    if (provider->query->identity->kind == DSO_VDSO)
        return "install the kernel's debug package or set DEBUGINFOD_URLS, then run `perf2db "
               "symbolize`";
    if (!file->build_id.size && !elf_file_section(file, ".gnu_debuglink"))
        return "build it with -g, do not strip it, and record again";
    if (provider->is_named_file)
        return "install its debug package, give --debug-dir DIR or set DEBUGINFOD_URLS; or build "
               "it with -g";
    return "run `perf2db symbolize` with its debug package installed, with --debug-dir DIR or with "
           "DEBUGINFOD_URLS set; or build it with -g and record again";
}

static void explain_missing_dwarf(struct elf_provider *provider, const struct elf_file *file,
                                  struct symbol_report *report)
{
    bool has_names = elf_file_has_symtab(file) || elf_file_section(file, ".gnu_debugdata");
    const char *download = finder_download_problem(provider->query->finder);
    provider->problem.size = 0;
    buffer_append_text(&provider->problem,
                       has_names ? "no debug info was found, so there are no lines"
                                 : "it is stripped and no debug file was found, so only its "
                                   "exported functions have names");
    if (download)
        buffer_printf(&provider->problem, "; %s", download);
    report->problem = buffer_text(&provider->problem);
    report->lacks_only_lines = has_names;
    report->remedy = remedy_for_missing_dwarf(provider, file);
}

static struct symbol_report report(void *state)
{
    struct elf_provider *provider = state;
    struct binary *binary = provider->binary;
    if (binary_problem(binary))
        return (struct symbol_report){.problem = binary_problem(binary),
                                      .remedy = binary_remedy(binary)};
    struct found_file found = binary_runtime_file(binary);
    if ((provider->resolver || !found.file) && binary_debug_file(binary).file)
        found = binary_debug_file(binary);
    struct symbol_report result = {0};
    if (provider->resolver && elf_resolver_has_lines(provider->resolver))
        result = elf_resolver_report(provider->resolver);
    else if (provider->resolver)
        explain_missing_dwarf(provider, found.file, &result);
    result.source = found.source;
    result.path = found.file ? found.file->path : NULL;
    return result;
}

static size_t memory_size(const void *state)
{
    const struct elf_provider *provider = state;
    return provider->resolver ? elf_resolver_memory_size(provider->resolver) : 0;
}

static struct binary *binary_of(void *state)
{
    struct elf_provider *provider = state;
    return binary_problem(provider->binary) ? NULL : provider->binary;
}

static void close_provider(void *state)
{
    struct elf_provider *provider = state;
    elf_resolver_free(provider->resolver);
    binary_close(provider->binary);
    buffer_deinit(&provider->problem);
    free(provider);
}

const struct provider_type elf_provider_type = {
    .share_key = share_key,
    .open = open_recorded,
    .load = load,
    .resolve = resolve_offset,
    .report = report,
    .memory_size = memory_size,
    .binary = binary_of,
    .close = close_provider,
};

const struct provider_type named_file_provider_type = {
    .open = open_named,
    .load = load,
    .resolve = resolve_address,
    .report = report,
    .binary = binary_of,
    .close = close_provider,
};
