// Gives dsos with the same key the same provider, and keeps unused providers within the budget.
#include "symbolize/symbolizer.h"

#include "symbolize/inlined_statics.h"
#include "symbolize/shared_provider.h"
#include "symbolize/work_pool.h"

#include <pthread.h>
#include <sys/queue.h>

enum {
    // Each holds a few memory mappings, of which the kernel allows a process only 65,530.
    MAX_UNUSED_PROVIDERS = 4096
};

struct cache_entry {
    struct shared_provider *provider;
    uint32_t key_id; // 0 if it is not shared
    size_t user_count;
    size_t size; // while it is unused
    TAILQ_ENTRY(cache_entry) link;
};

struct symbolizer {
    struct symbolizer_options options;
    struct provider_setting setting;

    pthread_mutex_t lock; // for the rest
    struct interner keys;
    VECTOR(struct cache_entry *) entries; // by key id minus one; NULL once it is evicted
    TAILQ_HEAD(, cache_entry) unused;     // the longest unused comes first
    size_t unused_count, unused_size;
};

struct dso_symbols {
    struct symbolizer *symbolizer;
    struct cache_entry *entry;    // NULL for code that has no names
    struct dso_symbols *fallback; // for the addresses that get no name; usually NULL
    struct arena strings;
    bool waits_for_end;
};

struct symbolizer *symbolizer_new(const struct symbolizer_options *options)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
    symbolizer->options = *options;
    symbolizer->setting = (struct provider_setting){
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
    shared_provider_free(entry->provider);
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

static struct cache_entry *use_entry(struct symbolizer *symbolizer,
                                     const struct provider_type *type,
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
        entry->provider =
            shared_provider_new(&symbolizer->setting, type, query->origin, query->identity);
        entry->key_id = key_id;
        if (key_id)
            symbolizer->entries.items[key_id - 1] = entry;
    }
    entry->user_count++;
    pthread_mutex_unlock(&symbolizer->lock);
    return entry;
}

static struct dso_symbols *open_with(struct symbolizer *symbolizer,
                                     const struct provider_type *type,
                                     const struct dso_origin *origin,
                                     const struct dso_identity *identity)
{
    struct dso_query query = {symbolizer->setting.finder, &symbolizer->options.search, origin,
                              identity};
    struct dso_symbols *symbols = xcalloc(1, sizeof *symbols);
    symbols->symbolizer = symbolizer;
    symbols->entry = type ? use_entry(symbolizer, type, &query) : NULL;
    symbols->waits_for_end = type && type->waits_for_end && !origin->ended_at_ns;
    return symbols;
}

struct dso_symbols *dso_symbols_open(struct symbolizer *symbolizer, const struct dso_origin *origin,
                                     const struct dso_identity *identity)
{
    struct dso_symbols *symbols =
        open_with(symbolizer, provider_type_of(identity), origin, identity);
    if (simpleperf_lists(origin, identity))
        symbols->fallback = open_with(symbolizer, &simpleperf_provider_type, origin, identity);
    return symbols;
}

struct dso_symbols *dso_symbols_open_file(struct symbolizer *symbolizer, const char *path)
{
    return open_with(symbolizer, &named_file_provider_type, &(struct dso_origin){0},
                     &(struct dso_identity){.kind = DSO_FILE, .path = path});
}

// Takes the longest unused entry out of the cache if the budget is exceeded.
static struct cache_entry *evict(struct symbolizer *symbolizer)
{
    struct cache_entry *entry = NULL;
    pthread_mutex_lock(&symbolizer->lock);
    if (symbolizer->unused_size > symbolizer->options.memory_budget ||
        symbolizer->unused_count > MAX_UNUSED_PROVIDERS) {
        entry = TAILQ_FIRST(&symbolizer->unused);
        remove_from_unused(symbolizer, entry);
        symbolizer->entries.items[entry->key_id - 1] = NULL;
    }
    pthread_mutex_unlock(&symbolizer->lock);
    return entry;
}

static void release_shared(struct symbolizer *symbolizer, struct cache_entry *entry)
{
    size_t size = shared_provider_memory_size(entry->provider);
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

void dso_symbols_close(struct dso_symbols *symbols)
{
    if (!symbols)
        return;
    dso_symbols_close(symbols->fallback);
    if (symbols->entry && symbols->entry->key_id)
        release_shared(symbols->symbolizer, symbols->entry);
    else if (symbols->entry)
        free_entry(symbols->entry);
    arena_deinit(&symbols->strings);
    free(symbols);
}

static struct shared_provider *provider_of(const struct dso_symbols *symbols)
{
    return symbols && symbols->entry ? symbols->entry->provider : NULL;
}

void dso_symbols_expect(struct dso_symbols *symbols, uint64_t file_offset)
{
    if (provider_of(symbols) && !symbols->waits_for_end)
        shared_provider_expect(provider_of(symbols), file_offset);
}

static struct arena *storage_of(struct dso_symbols *symbols)
{
    return &symbols->strings;
}

static void resolve_all(struct symbolizer *symbolizer, struct lookup *lookups, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (provider_of(lookups[i].symbols))
            shared_provider_expect(provider_of(lookups[i].symbols), lookups[i].file_offset);
    for (size_t i = 0; i < count; i++)
        if (provider_of(lookups[i].symbols) && (!i || lookups[i].symbols != lookups[i - 1].symbols))
            shared_provider_flush(provider_of(lookups[i].symbols));
    work_pool_begin_wait(symbolizer->setting.pool);
    for (size_t i = 0; i < count; i++) {
        struct shared_provider *provider = provider_of(lookups[i].symbols);
        lookups[i].result = provider ? shared_provider_answer(provider, lookups[i].file_offset)
                                     : (struct resolution){0};
    }
    work_pool_end_wait(symbolizer->setting.pool);
}

static bool needs_fallback(const struct lookup *lookup)
{
    return lookup->symbols && lookup->symbols->fallback && !lookup->result.frame_count;
}

void symbolizer_resolve(struct symbolizer *symbolizer, struct lookup *lookups, size_t count)
{
    resolve_all(symbolizer, lookups, count);
    distinguish_inlined_statics(lookups, count, storage_of);
    VECTOR(struct lookup) again = {0};
    for (size_t i = 0; i < count; i++)
        if (needs_fallback(&lookups[i]))
            vector_push(&again, (struct lookup){.symbols = lookups[i].symbols->fallback,
                                                .file_offset = lookups[i].file_offset});
    if (again.count)
        resolve_all(symbolizer, again.items, again.count);
    for (size_t i = 0, next = 0; next < again.count; i++)
        if (needs_fallback(&lookups[i]) && again.items[next++].result.frame_count)
            lookups[i].result = again.items[next - 1].result;
    vector_deinit(&again);
}

struct symbol_report dso_symbols_report(struct dso_symbols *symbols)
{
    struct shared_provider *provider = provider_of(symbols);
    struct symbol_report report =
        provider ? shared_provider_report(provider, &symbols->strings) : (struct symbol_report){0};
    if (report.source || !symbols || !symbols->fallback)
        return report;
    struct symbol_report second = dso_symbols_report(symbols->fallback);
    second.remedy = report.remedy;
    return second.source ? second : report;
}

struct binary *dso_symbols_binary(struct dso_symbols *symbols)
{
    return provider_of(symbols) ? shared_provider_binary(provider_of(symbols)) : NULL;
}
