#include "symbolize/shared_provider.h"

#include "symbolize/work_pool.h"

#include <pthread.h>

enum {
    CHUNK_SIZE = 128,            // offsets that a task resolves
    OFFSETS_PER_WORKSPACE = 512, // fewer are not worth setting up another workspace
};

enum stage {
    STAGE_NEW,
    STAGE_OPENING,
    STAGE_OPEN,
    STAGE_LOADED,
};

struct answer {
    struct resolution resolution;
    bool is_ready;
};

struct request {
    uint64_t file_offset;
    uint32_t answer_number;
};

struct provider_workspace {
    struct workspace workspace;
    struct arena frames;
    bool is_taken;
};

struct shared_provider {
    const struct provider_setting *setting;
    const struct provider_type *type;
    struct dso_origin origin;
    struct dso_identity identity;
    struct dso_query query;
    struct arena strings;
    void *state;

    pthread_mutex_t lock; // for the rest
    pthread_cond_t progressed;
    enum stage stage;
    unsigned task_count; // submitted or running; only one until the provider is loaded
    struct hash_map answer_numbers;
    VECTOR(struct answer) answers;
    VECTOR(struct request) requests; // tasks take the first `sorted_count`, from the last down
    size_t sorted_count;
    struct provider_workspace workspaces[];
};

static unsigned workspace_count(const struct shared_provider *provider)
{
    return work_pool_thread_count(provider->setting->pool);
}

// The functions up to run_task are called, and return, with the lock held.
static void ensure_open(struct shared_provider *provider)
{
    if (provider->stage == STAGE_NEW) {
        provider->stage = STAGE_OPENING;
        pthread_mutex_unlock(&provider->lock);
        provider->state = provider->type->open(&provider->query);
        pthread_mutex_lock(&provider->lock);
        provider->stage = STAGE_OPEN;
        pthread_cond_broadcast(&provider->progressed);
    }
    while (provider->stage == STAGE_OPENING)
        pthread_cond_wait(&provider->progressed, &provider->lock);
}

static void load(struct shared_provider *provider)
{
    pthread_mutex_unlock(&provider->lock);
    if (provider->type->load)
        provider->type->load(provider->state, provider->setting->pool);
    pthread_mutex_lock(&provider->lock);
    provider->stage = STAGE_LOADED;
}

static int compare_requests(const void *a, const void *b)
{
    return COMPARE(((const struct request *)a)->file_offset,
                   ((const struct request *)b)->file_offset);
}

// Neighbouring offsets share units and functions, so a chunk is a run of sorted ones.
static size_t take_chunk(struct shared_provider *provider, struct request chunk[CHUNK_SIZE])
{
    if (!provider->sorted_count) {
        vector_sort(&provider->requests, compare_requests);
        provider->sorted_count = provider->requests.count;
    }
    size_t count = MIN_OF(provider->sorted_count, (size_t)CHUNK_SIZE);
    size_t moved = MIN_OF(provider->requests.count - provider->sorted_count, count);
    struct request *items = provider->requests.items;
    provider->sorted_count -= count;
    memcpy(chunk, items + provider->sorted_count, count * sizeof *items);
    memcpy(items + provider->sorted_count, items + provider->requests.count - moved,
           moved * sizeof *items);
    provider->requests.count -= count;
    return count;
}

static struct resolution resolve_on(struct shared_provider *provider,
                                    struct provider_workspace *place, uint64_t file_offset)
{
    struct workspace *workspace = &place->workspace;
    workspace->frames.count = 0;
    workspace->has_address = false;
    workspace->address = 0;
    provider->type->resolve(provider->state, workspace, file_offset);
    size_t count =
        workspace->no_inline ? MIN_OF(workspace->frames.count, 1) : workspace->frames.count;
    struct resolution resolution = {.frame_count = (uint32_t)count,
                                    .has_address = workspace->has_address,
                                    .address = workspace->address};
    if (count)
        resolution.frames =
            arena_copy(&place->frames, workspace->frames.items + workspace->frames.count - count,
                       count * sizeof(struct source_frame));
    return resolution;
}

static void resolve_chunk(struct shared_provider *provider)
{
    struct request chunk[CHUNK_SIZE];
    struct resolution resolutions[CHUNK_SIZE];
    size_t count = take_chunk(provider, chunk);
    struct provider_workspace *place = provider->workspaces;
    while (place->is_taken)
        place++;
    place->is_taken = true;
    pthread_mutex_unlock(&provider->lock);
    for (size_t i = 0; i < count; i++)
        resolutions[i] = resolve_on(provider, place, chunk[i].file_offset);
    pthread_mutex_lock(&provider->lock);
    place->is_taken = false;
    for (size_t i = 0; i < count; i++)
        provider->answers.items[chunk[i].answer_number - 1] = (struct answer){resolutions[i], true};
}

static void run_task(void *context);

static void submit_task(struct shared_provider *provider)
{
    provider->task_count++;
    work_pool_submit(provider->setting->pool, run_task, provider);
}

static void submit_needed_tasks(struct shared_provider *provider)
{
    size_t wanted =
        provider->stage == STAGE_LOADED
            ? (provider->requests.count + OFFSETS_PER_WORKSPACE - 1) / OFFSETS_PER_WORKSPACE
            : provider->requests.count > 0;
    while (provider->task_count < MIN_OF(wanted, workspace_count(provider)))
        submit_task(provider);
}

// Does one step and queues the next, so that a large binary does not hold up the others.
static void run_task(void *context)
{
    struct shared_provider *provider = context;
    pthread_mutex_lock(&provider->lock);
    ensure_open(provider);
    if (provider->requests.count)
        (provider->stage == STAGE_LOADED ? resolve_chunk : load)(provider);
    provider->task_count--;
    submit_needed_tasks(provider);
    pthread_cond_broadcast(&provider->progressed);
    pthread_mutex_unlock(&provider->lock);
}

static void copy_query(struct shared_provider *provider, const struct dso_origin *origin,
                       const struct dso_identity *identity)
{
    provider->origin = *origin;
    provider->identity = *identity;
    const char **texts[] = {&provider->origin.hostname,          &provider->origin.arch,
                            &provider->origin.kernel_release,    &provider->origin.recording_path,
                            &provider->origin.kcore_dir,         &provider->identity.path,
                            &provider->identity.reference_symbol};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(&provider->strings, *texts[i]);
    provider->query =
        (struct dso_query){provider->setting->finder, &provider->setting->options->search,
                           &provider->origin, &provider->identity};
}

struct shared_provider *shared_provider_new(const struct provider_setting *setting,
                                            const struct provider_type *type,
                                            const struct dso_origin *origin,
                                            const struct dso_identity *identity)
{
    unsigned count = work_pool_thread_count(setting->pool);
    struct shared_provider *provider =
        xcalloc(1, sizeof *provider + count * sizeof *provider->workspaces);
    provider->setting = setting;
    provider->type = type;
    copy_query(provider, origin, identity);
    for (unsigned i = 0; i < count; i++)
        provider->workspaces[i].workspace =
            (struct workspace){.index = i,
                               .no_inline = setting->options->no_inline,
                               .describes_sources = setting->options->describes_sources};
    pthread_mutex_init(&provider->lock, NULL);
    pthread_cond_init(&provider->progressed, NULL);
    submit_task(provider);
    return provider;
}

// Returns with the lock held.
static void lock_when_idle(struct shared_provider *provider)
{
    pthread_mutex_lock(&provider->lock);
    while (provider->task_count)
        pthread_cond_wait(&provider->progressed, &provider->lock);
}

void shared_provider_free(struct shared_provider *provider)
{
    pthread_mutex_lock(&provider->lock);
    provider->requests.count = provider->sorted_count = 0;
    pthread_mutex_unlock(&provider->lock);
    lock_when_idle(provider);
    pthread_mutex_unlock(&provider->lock);
    provider->type->close(provider->state);
    for (unsigned i = 0; i < workspace_count(provider); i++) {
        workspace_deinit(&provider->workspaces[i].workspace);
        arena_deinit(&provider->workspaces[i].frames);
    }
    vector_deinit(&provider->requests);
    vector_deinit(&provider->answers);
    hash_map_deinit(&provider->answer_numbers);
    arena_deinit(&provider->strings);
    pthread_cond_destroy(&provider->progressed);
    pthread_mutex_destroy(&provider->lock);
    free(provider);
}

void shared_provider_expect(struct shared_provider *provider, uint64_t file_offset)
{
    pthread_mutex_lock(&provider->lock);
    uint32_t number = hash_map_number(&provider->answer_numbers, file_offset, 0);
    if (number > provider->answers.count) {
        vector_push(&provider->answers, (struct answer){0});
        vector_push(&provider->requests, (struct request){file_offset, number});
        if (provider->stage != STAGE_LOADED || provider->requests.count >= CHUNK_SIZE)
            submit_needed_tasks(provider);
    }
    pthread_mutex_unlock(&provider->lock);
}

void shared_provider_flush(struct shared_provider *provider)
{
    pthread_mutex_lock(&provider->lock);
    submit_needed_tasks(provider);
    pthread_mutex_unlock(&provider->lock);
}

struct resolution shared_provider_answer(struct shared_provider *provider, uint64_t file_offset)
{
    pthread_mutex_lock(&provider->lock);
    uint32_t index = hash_map_get(&provider->answer_numbers, file_offset, 0) - 1;
    while (!provider->answers.items[index].is_ready)
        pthread_cond_wait(&provider->progressed, &provider->lock);
    struct resolution resolution = provider->answers.items[index].resolution;
    pthread_mutex_unlock(&provider->lock);
    return resolution;
}

struct binary *shared_provider_binary(struct shared_provider *provider)
{
    if (!provider->type->binary)
        return NULL;
    pthread_mutex_lock(&provider->lock);
    ensure_open(provider);
    pthread_mutex_unlock(&provider->lock);
    return provider->type->binary(provider->state);
}

struct symbol_report shared_provider_report(struct shared_provider *provider, struct arena *strings)
{
    lock_when_idle(provider);
    struct symbol_report report = provider->type->report(provider->state);
    const char **texts[] = {&report.source, &report.path, &report.problem, &report.remedy};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(strings, *texts[i]);
    pthread_mutex_unlock(&provider->lock);
    return report;
}

size_t shared_provider_memory_size(struct shared_provider *provider)
{
    lock_when_idle(provider);
    size_t size = sizeof *provider + provider->strings.total_size +
                  provider->answers.capacity * sizeof(struct answer) +
                  provider->answer_numbers.capacity * sizeof(struct hash_slot);
    for (const struct provider_workspace *place = provider->workspaces;
         place < provider->workspaces + workspace_count(provider); place++)
        size +=
            sizeof *place + place->frames.total_size + place->workspace.strings.arena.total_size;
    if (provider->type->memory_size)
        size += provider->type->memory_size(provider->state);
    pthread_mutex_unlock(&provider->lock);
    return size;
}
