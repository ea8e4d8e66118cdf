#include "symbolize/jit/code_index.h"
#include "symbolize/jit/code_layout.h"
#include "symbolize/jit/jit_file.h"
#include "symbolize/jit/jit_sources.h"
#include "symbolize/jit_timeline.h"

#include <pthread.h>

struct jit_dump_source {
    const struct dso_query *query;
    struct jit_file file;

    pthread_mutex_t lock; // of all that follows
    struct code_index index;
    struct code_layout layout; // made when the first bare address is asked about
    bool has_layout;
    size_t contested_count, missed_count, lineless_count;
    struct buffer problem;
};

static void *open_source(const struct dso_query *query)
{
    struct jit_dump_source *source = xcalloc(1, sizeof *source);
    source->query = query;
    pthread_mutex_init(&source->lock, NULL);
    return source;
}

static void load(void *opaque, struct work_pool *pool)
{
    (void)pool;
    struct jit_dump_source *source = opaque;
    const struct dso_query *query = source->query;
    jit_file_open(&source->file, query->search, query->origin, query->identity);
    code_index_init(&source->index, &source->file.dump);
}

static struct code_place find_place(struct jit_dump_source *source, uint64_t file_offset)
{
    if (file_offset & JIT_OFFSET_IS_ADDRESS) {
        uint64_t address = file_offset & ~JIT_OFFSET_IS_ADDRESS;
        if (!source->has_layout)
            code_layout_apply_all(&source->layout, &source->file.dump);
        source->has_layout = true;
        if (!code_layout_find(&source->layout, address, &file_offset))
            file_offset = 0;
        source->contested_count += range_map_find(&source->layout.contested, address) != NULL;
    }
    struct code_place place = code_index_find(&source->index, file_offset);
    source->missed_count += !place.symbol;
    source->lineless_count += place.has_unreadable_lines;
    return place;
}

static void resolve(void *opaque, struct lane *lane, uint64_t file_offset)
{
    struct jit_dump_source *source = opaque;
    pthread_mutex_lock(&source->lock);
    struct code_place place = find_place(source, file_offset);
    pthread_mutex_unlock(&source->lock);
    if (!place.symbol)
        return;
    struct source_frame *frame = lane_add_jit_symbol(lane, place.symbol);
    frame->file = place.file ? place.file : frame->file;
    frame->line = frame->file ? place.line : 0;
}

// Describes the gravest problem, and returns its remedy; NULL if there is none.
static const char *describe_problem(struct jit_dump_source *source, struct buffer *out)
{
    if (source->contested_count) {
        buffer_printf(out, "%zu addresses held several functions in turn, at unknown times",
                      source->contested_count);
        return "record to a file with -k mono, and import it once the runtime has ended";
    }
    if (source->index.end_offset < source->file.dump.content.size) {
        buffer_printf(out, "%s is cut short or damaged at byte %zu", source->file.path,
                      source->index.end_offset);
        return "let the runtime end in order, so that it writes all of the file";
    }
    if (source->missed_count) {
        buffer_printf(out, "%s has no code for %zu addresses", source->file.path,
                      source->missed_count);
        return "import the recording again once the runtime has ended";
    }
    if (source->lineless_count) {
        buffer_printf(out, "the runtime wrote malformed line records for %zu addresses",
                      source->lineless_count);
        return "try a newer release of the runtime";
    }
    return NULL;
}

static struct symbol_report report(void *opaque)
{
    struct jit_dump_source *source = opaque;
    if (!source->file.path && !source->file.problem) // nothing was looked up
        load(source, NULL);
    if (!source->file.path)
        return (struct symbol_report){.problem = source->file.problem,
                                      .remedy = source->file.remedy};
    source->problem.size = 0;
    const char *remedy = describe_problem(source, &source->problem);
    return (struct symbol_report){"jitdump", source->file.path,
                                  remedy ? buffer_text(&source->problem) : NULL, remedy};
}

static void close_source(void *opaque)
{
    struct jit_dump_source *source = opaque;
    code_index_deinit(&source->index);
    code_layout_deinit(&source->layout);
    jit_file_close(&source->file);
    buffer_deinit(&source->problem);
    pthread_mutex_destroy(&source->lock);
    free(source);
}

const struct source_type jit_dump_source_type = {.open = open_source,
                                                 .load = load,
                                                 .resolve = resolve,
                                                 .report = report,
                                                 .close = close_source,
                                                 .waits_for_end = true};
