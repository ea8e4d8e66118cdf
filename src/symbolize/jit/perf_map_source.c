#include "symbolize/jit/jit_file.h"
#include "symbolize/jit/jit_sources.h"
#include "symbolize/jit/perf_map.h"

#include <stdatomic.h>

struct perf_map_source {
    const struct dso_query *query;
    struct jit_file file;
    struct perf_map map;
    atomic_size_t missed_count, reused_count;
    struct buffer problem;
};

static void *open_source(const struct dso_query *query)
{
    struct perf_map_source *source = xcalloc(1, sizeof *source);
    source->query = query;
    return source;
}

// The search waits until now: a JVM writes its map only when it ends.
static void load(void *opaque, struct work_pool *pool)
{
    (void)pool;
    struct perf_map_source *source = opaque;
    const struct dso_query *query = source->query;
    jit_file_open(&source->file, query->search, query->origin, query->identity);
    perf_map_init(&source->map, source->file.mapping.content);
}

static void resolve(void *opaque, struct lane *lane, uint64_t address)
{
    struct perf_map_source *source = opaque;
    bool was_reused;
    const char *symbol =
        text_range_keep(perf_map_find(&source->map, address, &was_reused), &lane->strings);
    if (symbol)
        lane_add_jit_symbol(lane, symbol);
    else
        source->missed_count++;
    if (was_reused)
        source->reused_count++;
}

static struct symbol_report report(void *opaque)
{
    struct perf_map_source *source = opaque;
    const char *path = source->file.path, *remedy = NULL;
    if (!path)
        return (struct symbol_report){.problem = source->file.problem,
                                      .remedy = source->file.remedy};
    source->problem.size = 0;
    if (source->missed_count && source->map.first_bad_line) {
        buffer_printf(&source->problem,
                      "line %zu of %s is not \"START SIZE NAME\" in hex, ended by a line feed",
                      source->map.first_bad_line, path);
        remedy = "use the file as the runtime wrote it";
    } else if (source->missed_count || source->reused_count) {
        if (source->reused_count)
            buffer_printf(
                &source->problem,
                "%zu addresses held several functions in turn, and have the last one's name",
                (size_t)source->reused_count);
        else
            buffer_printf(&source->problem, "%s has no line for %zu addresses", path,
                          (size_t)source->missed_count);
        remedy = "make the runtime write a jitdump (node --perf-prof), and record with -k mono";
    }
    bool has_names = source->map.apart.count || source->map.overlapping.tree;
    return (struct symbol_report){has_names ? "perf map" : NULL, path,
                                  remedy ? buffer_text(&source->problem) : NULL, remedy};
}

static void close_source(void *opaque)
{
    struct perf_map_source *source = opaque;
    perf_map_deinit(&source->map);
    jit_file_close(&source->file);
    buffer_deinit(&source->problem);
    free(source);
}

const struct source_type perf_map_source_type = {.open = open_source,
                                                 .load = load,
                                                 .resolve = resolve,
                                                 .report = report,
                                                 .close = close_source,
                                                 .waits_for_end = true};
