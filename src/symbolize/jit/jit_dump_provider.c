#include "symbolize/jit/code_index.h"
#include "symbolize/jit/code_layout.h"
#include "symbolize/jit/jit_file.h"
#include "symbolize/jit/jit_providers.h"
#include "symbolize/jit_timeline.h"

#include <pthread.h>

struct jit_dump_provider {
    const struct dso_query *query;
    struct jit_file file;

    pthread_mutex_t lock; // of all that follows
    struct code_index index;
    struct code_layout layout; // made when the first bare address is asked about
    bool has_layout;
    size_t contested_count, missed_count, lineless_count, scriptless_count;
    bool lacks_baseline;
    struct buffer problem;
};

static void *open_provider(const struct dso_query *query)
{
    struct jit_dump_provider *provider = xcalloc(1, sizeof *provider);
    provider->query = query;
    pthread_mutex_init(&provider->lock, NULL);
    return provider;
}

static void load(void *opaque, struct work_pool *pool)
{
    (void)pool;
    struct jit_dump_provider *provider = opaque;
    const struct dso_query *query = provider->query;
    jit_file_open(&provider->file, query->search, query->origin, query->identity);
    code_index_init(&provider->index, &provider->file.dump, query->identity->path);
}

static struct jit_symbol find_place(struct jit_dump_provider *provider, uint64_t file_offset)
{
    if (file_offset & JIT_OFFSET_IS_ADDRESS) {
        uint64_t address = file_offset & ~JIT_OFFSET_IS_ADDRESS;
        if (!provider->has_layout)
            code_layout_apply_all(&provider->layout, &provider->file.dump);
        provider->has_layout = true;
        if (!code_layout_find(&provider->layout, address, &file_offset))
            file_offset = 0;
        provider->contested_count += (file_offset & JIT_OFFSET_IS_ADDRESS) != 0;
    }
    struct jit_symbol place = code_index_find(&provider->index, file_offset);
    provider->missed_count += !place.symbol;
    provider->lineless_count += place.has_unreadable_lines;
    provider->scriptless_count += place.has_unknown_script;
    provider->lacks_baseline |= place.lacks_baseline;
    return place;
}

static void resolve(void *opaque, struct workspace *workspace, uint64_t file_offset)
{
    struct jit_dump_provider *provider = opaque;
    pthread_mutex_lock(&provider->lock);
    struct jit_symbol place = find_place(provider, file_offset);
    pthread_mutex_unlock(&provider->lock);
    if (place.symbol)
        workspace_add_jit_symbol(workspace, place.symbol, &place.line);
}

// .NET 10 lists whole blocks of stubs by default, fails to write one, and then gives up on the
// dump.
static bool ends_in_stub_block(const struct jit_dump *dump, size_t cut_record_offset)
{
    static const char name[] = "ReportStubBlock<";
    const size_t head_size = 128;
    return memmem(dump->content.bytes + cut_record_offset,
                  MIN_OF(dump->content.size - cut_record_offset, head_size), name, strlen(name));
}

// Describes the gravest problem, if there is one, and returns its remedy or NULL.
static const char *describe_problem(struct jit_dump_provider *provider, struct buffer *out)
{
    if (provider->contested_count) {
        buffer_printf(out, "%zu addresses held several functions in turn, at unknown times",
                      provider->contested_count);
        return "record to a file with -k mono, and import it once the runtime has ended";
    }
    if (provider->index.end_offset < provider->file.dump.content.size) {
        buffer_printf(out, "%s is cut short or damaged at byte %zu", provider->file.path,
                      provider->index.end_offset);
        if (ends_in_stub_block(&provider->file.dump, provider->index.end_offset))
            return "record with DOTNET_PerfMapStubGranularity=2";
        return "let the runtime end in order, so that it writes all of the file";
    }
    if (provider->missed_count) {
        buffer_printf(out, "%s has no code for %zu addresses", provider->file.path,
                      provider->missed_count);
        return provider->query->origin->ended_at_ns
                   ? NULL
                   : "record to a file, and import it once the runtime has ended";
    }
    if (provider->lineless_count) {
        buffer_printf(out, "the runtime wrote malformed line records for %zu addresses",
                      provider->lineless_count);
        return "try a newer release of the runtime";
    }
    if (provider->scriptless_count) {
        buffer_printf(out, "V8 does not say from which script it inlined the code at %zu addresses",
                      provider->scriptless_count);
        return provider->lacks_baseline ? "run node with --no-baseline-batch-compilation" : NULL;
    }
    return NULL;
}

static struct symbol_report report(void *opaque)
{
    struct jit_dump_provider *provider = opaque;
    if (!provider->file.path && !provider->file.problem) // nothing was looked up
        load(provider, NULL);
    if (!provider->file.path)
        return (struct symbol_report){.problem = provider->file.problem,
                                      .remedy = provider->file.remedy};
    provider->problem.size = 0;
    const char *remedy = describe_problem(provider, &provider->problem);
    return (struct symbol_report){
        .source = "jitdump",
        .path = provider->file.path,
        .problem = provider->problem.size ? buffer_text(&provider->problem) : NULL,
        .remedy = remedy,
        .written_at_ns = provider->file.written_at_ns};
}

static void close_provider(void *opaque)
{
    struct jit_dump_provider *provider = opaque;
    code_index_deinit(&provider->index);
    code_layout_deinit(&provider->layout);
    jit_file_close(&provider->file);
    buffer_deinit(&provider->problem);
    pthread_mutex_destroy(&provider->lock);
    free(provider);
}

const struct provider_type jit_dump_provider_type = {.open = open_provider,
                                                     .load = load,
                                                     .resolve = resolve,
                                                     .report = report,
                                                     .close = close_provider,
                                                     .waits_for_end = true};
