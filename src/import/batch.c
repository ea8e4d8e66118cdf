#include "import/batch.h"

#include "base/clock.h"
#include "import/merged_import.h"
#include "store/profile_ids.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    NS_BETWEEN_PROGRESS = 100 * 1000 * 1000,
    MOST_WRITERS = 8,                     // each holds one of the server's connections
    LONGEST_GROUP_NS = 100 * 1000 * 1000, // other programs wait for its lock
};

// What became of an input, until the commit lets it be told.
struct outcome {
    char *name;
    struct import_result result;
    struct error *error;
};

struct batch {
    const struct import_options *options;
    const struct inputs *inputs;
    const struct batch_observer *observer;
    atomic_size_t next_input;
    atomic_size_t turn;        // the first input that has not ended
    size_t id_turn;            // the first input that may still take a profile's id
    atomic_bool *is_converted; // by input, and false for one after the last
    bool groups_commits;
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;

    // Only the job that has the turn touches these.
    int64_t progress_due_ns;
    VECTOR(struct outcome) untold;
    int64_t commit_due_ns;
    struct batch_totals totals;
};

struct job {
    struct batch *batch;
    size_t index;
    const char *name; // of the input at hand
    bool is_archive;  // it holds any number of recordings
};

static bool has_turn(void *context)
{
    const struct job *job = context;
    return job->batch->turn == job->index;
}

static void await_turn(void *context)
{
    struct job *job = context;
    pthread_mutex_lock(&job->batch->lock);
    while (!has_turn(job))
        pthread_cond_wait(&job->batch->turn_changed, &job->batch->lock);
    pthread_mutex_unlock(&job->batch->lock);
}

static void await_commit_turn(void *context)
{
    struct job *job = context;
    job->batch->is_converted[job->index] = true;
    await_turn(job);
    if (job->batch->groups_commits)
        store_enter_group(job->batch->options->stores[0]);
}

static void pass_turn(struct batch *batch)
{
    pthread_mutex_lock(&batch->lock);
    size_t turn = ++batch->turn;
    batch->id_turn = MAX_OF(batch->id_turn, turn);
    pthread_cond_broadcast(&batch->turn_changed);
    pthread_mutex_unlock(&batch->lock);
}

static void await_id_turn(void *context)
{
    const struct job *job = context;
    struct batch *batch = job->batch;
    pthread_mutex_lock(&batch->lock);
    while (batch->id_turn < job->index || batch->turn + MOST_WRITERS <= job->index)
        pthread_cond_wait(&batch->turn_changed, &batch->lock);
    pthread_mutex_unlock(&batch->lock);
}

static void pass_id_turn(void *context)
{
    const struct job *job = context;
    struct batch *batch = job->batch;
    pthread_mutex_lock(&batch->lock);
    if (batch->id_turn == job->index && !job->is_archive)
        batch->id_turn++;
    pthread_cond_broadcast(&batch->turn_changed);
    pthread_mutex_unlock(&batch->lock);
}

static void show_progress(void *context, double fraction, uint64_t sample_count)
{
    struct job *job = context;
    struct batch *batch = job->batch;
    if (!has_turn(job) || clock_ns(CLOCK_MONOTONIC) < batch->progress_due_ns)
        return;
    batch->progress_due_ns = clock_ns(CLOCK_MONOTONIC) + NS_BETWEEN_PROGRESS;
    if (fraction >= 0)
        fraction = ((double)job->index + fraction) / (double)batch->inputs->all.count;
    batch->observer->progress(batch->observer->context, job->index, fraction, sample_count);
}

static void tell(struct batch *batch, const struct outcome *outcome)
{
    const struct batch_observer *observer = batch->observer;
    batch->totals.count++;
    batch->totals.failed_count += !!outcome->error;
    batch->totals.rescued_count += !outcome->error && !outcome->result.is_complete;
    if (outcome->error)
        observer->failed(observer->context, outcome->name, &outcome->result, outcome->error);
    else
        observer->stored(observer->context, outcome->name, &outcome->result);
}

static void commit_and_tell(struct batch *batch)
{
    struct error *error = store_commit_group(batch->options->stores[0]);
    vector_each (outcome, &batch->untold) {
        if (error && !outcome->error)
            outcome->error = error_new("%s: %s", outcome->name, error->message);
        tell(batch, outcome);
        free(outcome->name);
        import_result_deinit(&outcome->result);
    }
    batch->untold.count = 0;
    error_free(error);
}

// Takes the result. If the next input only waits to be stored, the two share a commit.
static void report(struct job *job, struct import_result *result, struct error *error)
{
    struct batch *batch = job->batch;
    await_turn(job);
    store_leave_group();
    if (!batch->untold.count)
        batch->commit_due_ns = clock_ns(CLOCK_MONOTONIC) + LONGEST_GROUP_NS;
    vector_push(&batch->untold, (struct outcome){xstrdup(job->name), *result, error});
    bool has_more = job->is_archive || result->is_copy;
    if (!batch->groups_commits || error || has_more || !batch->is_converted[job->index + 1] ||
        clock_ns(CLOCK_MONOTONIC) >= batch->commit_due_ns)
        commit_and_tell(batch);
    *result = (struct import_result){0};
}

// A profile that fails is reported like a recording that does, and the later ones are still copied.
static void copy_profile(struct job *job, struct store *source, const struct profile_id *profile)
{
    const struct import_options *options = job->batch->options;
    struct import_result result = {.is_complete = profile->is_complete, .is_copy = true};
    struct error *error = load_choose_shard(options->stores, options->store_count,
                                            profile->fingerprint, &result.store_index);
    if (!error)
        error = options->merge
                    ? merged_import_copy(options, source, profile->id, &result)
                    : load_copy_profile(options->stores[result.store_index], &options->plan, source,
                                        profile->id, options->name, &result.stored);
    report(job, &result, error_wrap(error, "%s", job->name));
}

static struct error *import_database(struct job *job)
{
    await_turn(job);
    const struct conversion_options *conversion = &job->batch->options->conversion;
    SCOPED(buffer_deinit) struct buffer filters = {0};
    import_describe_filters(conversion, &filters);
    if (filters.size || job->batch->options->strict_percent >= 0)
        return error_new("%s: a database is copied as it is, so%s cannot apply", job->name,
                         filters.size ? buffer_text(&filters) : " --strict");
    for (size_t i = 0; i < job->batch->options->store_count; i++)
        TRY(error_wrap(load_prepare_copying(job->batch->options->stores[i]), "%s", job->name));
    struct store *source;
    TRY(store_open(&(struct store_options){.target = job->name, .access = STORE_READ}, &source));
    SCOPED(profile_ids_deinit) struct profile_ids profiles = {0};
    struct error *error = profile_ids_read(&profiles, source);
    for (size_t i = 0; !error && i < profiles.all.count; i++)
        copy_profile(job, source, &profiles.all.items[i]);
    if (!error && !profiles.all.count)
        job->batch->observer->note(job->batch->observer->context, job->name, "holds no profiles");
    return error_first(error, store_close(source));
}

static void run_job(struct job *job, const struct input *input);

// The recordings of a pipe or a compressed file share its turn.
static void import_archive(struct job *job, const struct input *input, struct input_file *file)
{
    job->is_archive = true;
    SCOPED(inputs_deinit) struct inputs inside;
    inputs_unpack(&inside, job->batch->inputs, input, file);
    vector_each (each, &inside.all)
        run_job(job, each);
}

static void run_job(struct job *job, const struct input *input)
{
    struct import_observer observer = {
        .context = job,
        .progress = show_progress,
        .has_turn = has_turn,
        .await_turn = await_turn,
        .await_commit_turn = await_commit_turn,
        .id_order = {job, await_id_turn, pass_id_turn},
    };
    SCOPED(import_result_deinit) struct import_result result = {0};
    SCOPED(input_close) struct input_file file = {0};
    struct error *error = NULL;
    job->name = input->name;
    if (input->error) {
        report(job, &result, error_new("%s", input->error->message));
    } else if (input->is_directory) {
        report(job, &result,
               import_recording(job->batch->options, input, NULL, &observer, &result));
    } else if (store_is_sqlite_file(input->path) && !input->depth) {
        if ((error = import_database(job)))
            report(job, &result, error);
    } else if ((error = input_open(&file, input->path))) {
        report(job, &result, error_wrap(error, "%s", input->name));
    } else if (!input_starts_as_recording(input_content(&file)) &&
               archive_starts_with(input_content(&file))) {
        import_archive(job, input, &file);
    } else {
        report(job, &result,
               import_recording(job->batch->options, input, &file, &observer, &result));
    }
}

static void *work(void *context)
{
    struct batch *batch = context;
    for (size_t index; (index = batch->next_input++) < batch->inputs->all.count;) {
        run_job(&(struct job){.batch = batch, .index = index}, &batch->inputs->all.items[index]);
        pass_turn(batch);
    }
    return NULL;
}

struct batch_totals batch_run(const struct import_options *options, const struct inputs *inputs,
                              const struct batch_observer *observer)
{
    struct batch batch = {.options = options,
                          .inputs = inputs,
                          .observer = observer,
                          .is_converted = xcalloc(inputs->all.count + 1, sizeof(atomic_bool)),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .turn_changed = PTHREAD_COND_INITIALIZER,
                          .progress_due_ns = clock_ns(CLOCK_MONOTONIC) + NS_BETWEEN_PROGRESS};
    // With the lock of one shard held, waiting for that of another could be a deadlock.
    batch.groups_commits =
        options->store_count == 1 && !options->merge && store_can_group_commits(options->stores[0]);
    VECTOR(pthread_t) helpers = {0};
    pthread_t thread;
    while (helpers.count + 1 < MIN_OF(options->job_count, inputs->all.count) &&
           pthread_create(&thread, NULL, work, &batch) == 0)
        vector_push(&helpers, thread);
    work(&batch);
    vector_each (helper, &helpers)
        pthread_join(*helper, NULL);
    vector_deinit(&helpers);
    vector_deinit(&batch.untold);
    free(batch.is_converted);
    return batch.totals;
}
