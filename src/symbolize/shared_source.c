#include "symbolize/shared_source.h"

#include "symbolize/work_pool.h"

#include <pthread.h>

enum {
    CHUNK_SIZE = 128,       // offsets that a task resolves
    OFFSETS_PER_LANE = 512, // fewer are not worth setting up another lane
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

struct source_lane {
    struct lane lane;
    struct arena frames;
    bool is_taken;
};

struct shared_source {
    const struct source_setting *setting;
    const struct source_type *type;
    struct dso_origin origin;
    struct dso_identity identity;
    struct dso_query query;
    struct arena strings;
    void *state;

    pthread_mutex_t lock; // for the rest
    pthread_cond_t progressed;
    enum stage stage;
    unsigned task_count; // submitted or running; only one until the source is loaded
    struct hash_map answer_numbers;
    VECTOR(struct answer) answers;
    VECTOR(struct request) requests; // tasks take the first `sorted_count`, from the last down
    size_t sorted_count;
    struct source_lane lanes[];
};

static unsigned lane_count(const struct shared_source *source)
{
    return work_pool_thread_count(source->setting->pool);
}

// The functions up to run_task are called, and return, with the lock held.
static void ensure_open(struct shared_source *source)
{
    if (source->stage == STAGE_NEW) {
        source->stage = STAGE_OPENING;
        pthread_mutex_unlock(&source->lock);
        source->state = source->type->open(&source->query);
        pthread_mutex_lock(&source->lock);
        source->stage = STAGE_OPEN;
        pthread_cond_broadcast(&source->progressed);
    }
    while (source->stage == STAGE_OPENING)
        pthread_cond_wait(&source->progressed, &source->lock);
}

static void load(struct shared_source *source)
{
    pthread_mutex_unlock(&source->lock);
    if (source->type->load)
        source->type->load(source->state, source->setting->pool);
    pthread_mutex_lock(&source->lock);
    source->stage = STAGE_LOADED;
}

static int compare_requests(const void *a, const void *b)
{
    return COMPARE(((const struct request *)a)->file_offset,
                   ((const struct request *)b)->file_offset);
}

// Neighbouring offsets share units and functions, so a chunk is a run of sorted ones.
static size_t take_chunk(struct shared_source *source, struct request chunk[CHUNK_SIZE])
{
    if (!source->sorted_count) {
        vector_sort(&source->requests, compare_requests);
        source->sorted_count = source->requests.count;
    }
    size_t count = MIN_OF(source->sorted_count, (size_t)CHUNK_SIZE);
    size_t moved = MIN_OF(source->requests.count - source->sorted_count, count);
    struct request *items = source->requests.items;
    source->sorted_count -= count;
    memcpy(chunk, items + source->sorted_count, count * sizeof *items);
    memcpy(items + source->sorted_count, items + source->requests.count - moved,
           moved * sizeof *items);
    source->requests.count -= count;
    return count;
}

static struct resolution resolve_on(struct shared_source *source, struct source_lane *place,
                                    uint64_t file_offset)
{
    struct lane *lane = &place->lane;
    lane->frames.count = 0;
    lane->has_address = false;
    lane->address = 0;
    source->type->resolve(source->state, lane, file_offset);
    size_t count = lane->no_inline ? MIN_OF(lane->frames.count, 1) : lane->frames.count;
    struct resolution resolution = {
        .frame_count = (uint32_t)count, .has_address = lane->has_address, .address = lane->address};
    if (count)
        resolution.frames =
            arena_copy(&place->frames, lane->frames.items + lane->frames.count - count,
                       count * sizeof(struct source_frame));
    return resolution;
}

static void resolve_chunk(struct shared_source *source)
{
    struct request chunk[CHUNK_SIZE];
    struct resolution resolutions[CHUNK_SIZE];
    size_t count = take_chunk(source, chunk);
    struct source_lane *place = source->lanes;
    while (place->is_taken)
        place++;
    place->is_taken = true;
    pthread_mutex_unlock(&source->lock);
    for (size_t i = 0; i < count; i++)
        resolutions[i] = resolve_on(source, place, chunk[i].file_offset);
    pthread_mutex_lock(&source->lock);
    place->is_taken = false;
    for (size_t i = 0; i < count; i++)
        source->answers.items[chunk[i].answer_number - 1] = (struct answer){resolutions[i], true};
}

static void run_task(void *context);

static void submit_task(struct shared_source *source)
{
    source->task_count++;
    work_pool_submit(source->setting->pool, run_task, source);
}

static void submit_needed_tasks(struct shared_source *source)
{
    size_t wanted = source->stage == STAGE_LOADED
                        ? (source->requests.count + OFFSETS_PER_LANE - 1) / OFFSETS_PER_LANE
                        : source->requests.count > 0;
    while (source->task_count < MIN_OF(wanted, lane_count(source)))
        submit_task(source);
}

// Does one step and queues the next, so that a large binary does not hold up the others.
static void run_task(void *context)
{
    struct shared_source *source = context;
    pthread_mutex_lock(&source->lock);
    ensure_open(source);
    if (source->requests.count)
        (source->stage == STAGE_LOADED ? resolve_chunk : load)(source);
    source->task_count--;
    submit_needed_tasks(source);
    pthread_cond_broadcast(&source->progressed);
    pthread_mutex_unlock(&source->lock);
}

static void copy_query(struct shared_source *source, const struct dso_origin *origin,
                       const struct dso_identity *identity)
{
    source->origin = *origin;
    source->identity = *identity;
    const char **texts[] = {&source->origin.hostname,       &source->origin.arch,
                            &source->origin.kernel_release, &source->origin.recording_path,
                            &source->origin.kcore_dir,      &source->identity.path,
                            &source->identity.anchor_symbol};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(&source->strings, *texts[i]);
    source->query = (struct dso_query){source->setting->finder, &source->setting->options->search,
                                       &source->origin, &source->identity};
}

struct shared_source *shared_source_new(const struct source_setting *setting,
                                        const struct source_type *type,
                                        const struct dso_origin *origin,
                                        const struct dso_identity *identity)
{
    unsigned count = work_pool_thread_count(setting->pool);
    struct shared_source *source = xcalloc(1, sizeof *source + count * sizeof *source->lanes);
    source->setting = setting;
    source->type = type;
    copy_query(source, origin, identity);
    for (unsigned i = 0; i < count; i++)
        source->lanes[i].lane = (struct lane){.index = i, .no_inline = setting->options->no_inline};
    pthread_mutex_init(&source->lock, NULL);
    pthread_cond_init(&source->progressed, NULL);
    submit_task(source);
    return source;
}

// Returns with the lock held.
static void lock_when_idle(struct shared_source *source)
{
    pthread_mutex_lock(&source->lock);
    while (source->task_count)
        pthread_cond_wait(&source->progressed, &source->lock);
}

void shared_source_free(struct shared_source *source)
{
    pthread_mutex_lock(&source->lock);
    source->requests.count = source->sorted_count = 0;
    pthread_mutex_unlock(&source->lock);
    lock_when_idle(source);
    pthread_mutex_unlock(&source->lock);
    source->type->close(source->state);
    for (unsigned i = 0; i < lane_count(source); i++) {
        lane_deinit(&source->lanes[i].lane);
        arena_deinit(&source->lanes[i].frames);
    }
    vector_deinit(&source->requests);
    vector_deinit(&source->answers);
    hash_map_deinit(&source->answer_numbers);
    arena_deinit(&source->strings);
    pthread_cond_destroy(&source->progressed);
    pthread_mutex_destroy(&source->lock);
    free(source);
}

void shared_source_expect(struct shared_source *source, uint64_t file_offset)
{
    pthread_mutex_lock(&source->lock);
    uint32_t number = hash_map_number(&source->answer_numbers, file_offset, 0);
    if (number > source->answers.count) {
        vector_push(&source->answers, (struct answer){0});
        vector_push(&source->requests, (struct request){file_offset, number});
        if (source->stage != STAGE_LOADED || source->requests.count >= CHUNK_SIZE)
            submit_needed_tasks(source);
    }
    pthread_mutex_unlock(&source->lock);
}

void shared_source_flush(struct shared_source *source)
{
    pthread_mutex_lock(&source->lock);
    submit_needed_tasks(source);
    pthread_mutex_unlock(&source->lock);
}

struct resolution shared_source_answer(struct shared_source *source, uint64_t file_offset)
{
    pthread_mutex_lock(&source->lock);
    uint32_t index = hash_map_get(&source->answer_numbers, file_offset, 0) - 1;
    while (!source->answers.items[index].is_ready)
        pthread_cond_wait(&source->progressed, &source->lock);
    struct resolution resolution = source->answers.items[index].resolution;
    pthread_mutex_unlock(&source->lock);
    return resolution;
}

struct binary *shared_source_binary(struct shared_source *source)
{
    if (!source->type->binary)
        return NULL;
    pthread_mutex_lock(&source->lock);
    ensure_open(source);
    pthread_mutex_unlock(&source->lock);
    return source->type->binary(source->state);
}

struct symbol_report shared_source_report(struct shared_source *source, struct arena *strings)
{
    lock_when_idle(source);
    struct symbol_report report = source->type->report(source->state);
    const char **texts[] = {&report.source, &report.path, &report.problem, &report.remedy};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(strings, *texts[i]);
    pthread_mutex_unlock(&source->lock);
    return report;
}

size_t shared_source_memory_size(struct shared_source *source)
{
    lock_when_idle(source);
    size_t size = sizeof *source + source->strings.total_size +
                  source->answers.capacity * sizeof(struct answer) +
                  source->answer_numbers.capacity * sizeof(struct hash_slot);
    for (const struct source_lane *place = source->lanes;
         place < source->lanes + lane_count(source); place++)
        size += sizeof *place + place->frames.total_size + place->lane.strings.arena.total_size;
    if (source->type->memory_size)
        size += source->type->memory_size(source->state);
    pthread_mutex_unlock(&source->lock);
    return size;
}
