#include "symbolize/jit/jit_file.h"
#include "symbolize/jit/jit_providers.h"
#include "symbolize/jit/perf_map.h"

#include <stdatomic.h>

struct perf_map_provider {
    const struct dso_query *query;
    struct jit_file file;
    struct perf_map map;
    atomic_size_t missed_count, reused_count;
    struct buffer problem;
};

static void *open_provider(const struct dso_query *query)
{
    struct perf_map_provider *provider = xcalloc(1, sizeof *provider);
    provider->query = query;
    return provider;
}

// The search waits until now: a JVM writes its map only when it ends.
static void load(void *opaque, struct work_pool *pool)
{
    (void)pool;
    struct perf_map_provider *provider = opaque;
    const struct dso_query *query = provider->query;
    jit_file_open(&provider->file, query->search, query->origin, query->identity);
    perf_map_init(&provider->map, provider->file.mapping.content);
}

// The last function is the likeliest, but it must not pass for certain, nor add to its own cost.
static void mark_as_one_of_several(struct workspace *workspace)
{
    struct source_frame *frame = &workspace->frames.items[workspace->frames.count - 1];
    workspace->scratch.size = 0;
    buffer_printf(&workspace->scratch, "%s | ...", frame->name);
    *frame = (struct source_frame){
        .name = interner_keep(&workspace->strings, buffer_text(&workspace->scratch)),
        .is_folded = true};
}

static void resolve(void *opaque, struct workspace *workspace, uint64_t address)
{
    struct perf_map_provider *provider = opaque;
    bool was_reused;
    const char *symbol =
        text_range_keep(perf_map_find(&provider->map, address, &was_reused), &workspace->strings);
    if (symbol)
        workspace_add_jit_symbol(workspace, symbol, NULL);
    else
        provider->missed_count++;
    if (symbol && was_reused) {
        mark_as_one_of_several(workspace);
        provider->reused_count++;
    }
}

static struct symbol_report report(void *opaque)
{
    struct perf_map_provider *provider = opaque;
    const char *path = provider->file.path, *remedy = NULL;
    if (!path)
        return (struct symbol_report){.problem = provider->file.problem,
                                      .remedy = provider->file.remedy};
    provider->problem.size = 0;
    if (provider->missed_count && provider->map.first_bad_line) {
        buffer_printf(&provider->problem,
                      "line %zu of %s is not \"START SIZE NAME\" in hex, ended by a line feed",
                      provider->map.first_bad_line, path);
        remedy = "use the file as the runtime wrote it";
    } else if (provider->missed_count || provider->reused_count) {
        if (provider->reused_count)
            buffer_printf(
                &provider->problem,
                "%zu addresses held several functions in turn, and are named like \"last | ...\"",
                (size_t)provider->reused_count);
        else
            buffer_printf(&provider->problem, "%s has no line for %zu addresses", path,
                          (size_t)provider->missed_count);
        remedy = "make the runtime write a jitdump (node --perf-prof), and record with -k mono";
    }
    bool has_names = provider->map.disjoint.count || provider->map.overlapping.root;
    return (struct symbol_report){.source = has_names ? "perf map" : NULL,
                                  .path = path,
                                  .problem = remedy ? buffer_text(&provider->problem) : NULL,
                                  .remedy = remedy,
                                  .written_at_ns = provider->file.written_at_ns};
}

static void close_provider(void *opaque)
{
    struct perf_map_provider *provider = opaque;
    perf_map_deinit(&provider->map);
    jit_file_close(&provider->file);
    buffer_deinit(&provider->problem);
    free(provider);
}

const struct provider_type perf_map_provider_type = {.open = open_provider,
                                                     .load = load,
                                                     .resolve = resolve,
                                                     .report = report,
                                                     .close = close_provider,
                                                     .waits_for_end = true};
