// Hands each module the source that its key names, and keeps unused sources within the budget.
#include "symbolize/symbolizer.h"

#include "symbolize/shared_source.h"
#include "symbolize/work_pool.h"

#include <pthread.h>
#include <sys/queue.h>

enum {
    // Each holds a few memory mappings, of which the kernel allows a process only 65,530.
    MAX_UNUSED_SOURCES = 4096
};

struct cache_entry {
    struct shared_source *source;
    uint32_t key_id; // 0 if it is not shared
    size_t user_count;
    size_t size; // while it is unused
    TAILQ_ENTRY(cache_entry) link;
};

struct symbolizer {
    struct symbolizer_options options;
    struct source_setting setting;

    pthread_mutex_t lock; // for the rest
    struct interner keys;
    VECTOR(struct cache_entry *) entries; // by key id minus one; NULL once it is evicted
    TAILQ_HEAD(, cache_entry) unused;     // the longest unused comes first
    size_t unused_count, unused_size;
};

struct module {
    struct symbolizer *symbolizer;
    struct cache_entry *entry; // NULL for code that has no names
    struct arena strings;
    bool waits_for_end;
};

struct symbolizer *symbolizer_new(const struct symbolizer_options *options)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
    symbolizer->options = *options;
    symbolizer->setting = (struct source_setting){
        .pool = work_pool_new(MAX_OF(options->thread_count, 1U)),
        .finder = finder_new(&symbolizer->options.search),
        .options = &symbolizer->options,
    };
    pthread_mutex_init(&symbolizer->lock, NULL);
    TAILQ_INIT(&symbolizer->unused);
    return symbolizer;
}

static void free_entry(struct cache_entry *entry)
{
    shared_source_free(entry->source);
    free(entry);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vector_each (entry, &symbolizer->entries)
        if (*entry)
            free_entry(*entry);
    work_pool_free(symbolizer->setting.pool);
    finder_free(symbolizer->setting.finder);
    vector_deinit(&symbolizer->entries);
    interner_deinit(&symbolizer->keys);
    pthread_mutex_destroy(&symbolizer->lock);
    free(symbolizer);
}

static void remove_from_unused(struct symbolizer *symbolizer, struct cache_entry *entry)
{
    TAILQ_REMOVE(&symbolizer->unused, entry, link);
    symbolizer->unused_count--;
    symbolizer->unused_size -= entry->size;
}

static struct cache_entry *use_entry(struct symbolizer *symbolizer, const struct source_type *type,
                                     const struct dso_query *query)
{
    SCOPED(buffer_deinit) struct buffer key = {0};
    if (type->share_key)
        type->share_key(query, &key);
    if (key.size)
        buffer_append(&key, &query->identity->kind, sizeof query->identity->kind);

    pthread_mutex_lock(&symbolizer->lock);
    uint32_t key_id = key.size ? intern_bytes(&symbolizer->keys, key.bytes, key.size) : 0;
    if (key_id > symbolizer->entries.count)
        vector_push(&symbolizer->entries, NULL);
    struct cache_entry *entry = key_id ? symbolizer->entries.items[key_id - 1] : NULL;
    if (entry && !entry->user_count)
        remove_from_unused(symbolizer, entry);
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->source =
            shared_source_new(&symbolizer->setting, type, query->origin, query->identity);
        entry->key_id = key_id;
        if (key_id)
            symbolizer->entries.items[key_id - 1] = entry;
    }
    entry->user_count++;
    pthread_mutex_unlock(&symbolizer->lock);
    return entry;
}

static struct module *open_with(struct symbolizer *symbolizer, const struct source_type *type,
                                const struct dso_origin *origin,
                                const struct dso_identity *identity)
{
    struct dso_query query = {symbolizer->setting.finder, &symbolizer->options.search, origin,
                              identity};
    struct module *module = xcalloc(1, sizeof *module);
    module->symbolizer = symbolizer;
    module->entry = type ? use_entry(symbolizer, type, &query) : NULL;
    module->waits_for_end = type && type->waits_for_end && !origin->ended_at_ns;
    return module;
}

struct module *module_open(struct symbolizer *symbolizer, const struct dso_origin *origin,
                           const struct dso_identity *identity)
{
    return open_with(symbolizer, source_type_of(identity->kind), origin, identity);
}

struct module *module_open_file(struct symbolizer *symbolizer, const char *path)
{
    return open_with(symbolizer, &named_file_source_type, &(struct dso_origin){0},
                     &(struct dso_identity){.kind = DSO_FILE, .path = path});
}

// Takes the longest unused entry out of the cache if the budget is exceeded.
static struct cache_entry *evict(struct symbolizer *symbolizer)
{
    struct cache_entry *entry = NULL;
    pthread_mutex_lock(&symbolizer->lock);
    if (symbolizer->unused_size > symbolizer->options.memory_budget ||
        symbolizer->unused_count > MAX_UNUSED_SOURCES) {
        entry = TAILQ_FIRST(&symbolizer->unused);
        remove_from_unused(symbolizer, entry);
        symbolizer->entries.items[entry->key_id - 1] = NULL;
    }
    pthread_mutex_unlock(&symbolizer->lock);
    return entry;
}

static void release_shared(struct symbolizer *symbolizer, struct cache_entry *entry)
{
    size_t size = shared_source_memory_size(entry->source);
    pthread_mutex_lock(&symbolizer->lock);
    if (--entry->user_count == 0) {
        entry->size = size;
        // One that exceeds the budget alone must not push the others out first.
        if (size > symbolizer->options.memory_budget)
            TAILQ_INSERT_HEAD(&symbolizer->unused, entry, link);
        else
            TAILQ_INSERT_TAIL(&symbolizer->unused, entry, link);
        symbolizer->unused_count++;
        symbolizer->unused_size += size;
    }
    pthread_mutex_unlock(&symbolizer->lock);
    while ((entry = evict(symbolizer)))
        free_entry(entry);
}

void module_close(struct module *module)
{
    if (!module)
        return;
    if (module->entry && module->entry->key_id)
        release_shared(module->symbolizer, module->entry);
    else if (module->entry)
        free_entry(module->entry);
    arena_deinit(&module->strings);
    free(module);
}

static struct shared_source *source_of(const struct module *module)
{
    return module && module->entry ? module->entry->source : NULL;
}

void module_expect(struct module *module, uint64_t file_offset)
{
    if (source_of(module) && !module->waits_for_end)
        shared_source_expect(source_of(module), file_offset);
}

void symbolizer_resolve(struct symbolizer *symbolizer, struct lookup *lookups, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (source_of(lookups[i].module))
            shared_source_expect(source_of(lookups[i].module), lookups[i].file_offset);
    for (size_t i = 0; i < count; i++)
        if (source_of(lookups[i].module) && (!i || lookups[i].module != lookups[i - 1].module))
            shared_source_flush(source_of(lookups[i].module));
    work_pool_begin_wait(symbolizer->setting.pool);
    for (size_t i = 0; i < count; i++) {
        struct shared_source *source = source_of(lookups[i].module);
        lookups[i].result =
            source ? shared_source_answer(source, lookups[i].file_offset) : (struct resolution){0};
    }
    work_pool_end_wait(symbolizer->setting.pool);
}

struct symbol_report module_report(struct module *module)
{
    struct shared_source *source = source_of(module);
    return source ? shared_source_report(source, &module->strings) : (struct symbol_report){0};
}

struct binary *module_binary(struct module *module)
{
    return source_of(module) ? shared_source_binary(source_of(module)) : NULL;
}
