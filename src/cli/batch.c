#include "cli/batch.h"

#include "base/clock.h"
#include "cli/message.h"
#include "cli/summary.h"
#include "store/profile_ids.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    NS_BETWEEN_PROGRESS = 100 * 1000 * 1000
};

struct batch {
    const struct import_options *options;
    const struct inputs *inputs;
    atomic_size_t next_input;
    atomic_size_t turn; // the first input that has not ended
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;

    // Only the job that has the turn touches these.
    int64_t progress_due_ns;
    size_t failed_count, rescued_count;
};

struct job {
    struct batch *batch;
    size_t index;
    const char *path;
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

static void pass_turn(struct batch *batch)
{
    pthread_mutex_lock(&batch->lock);
    batch->turn++;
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
    size_t count = batch->inputs->all.count;
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (count > 1)
        buffer_printf(&text, "file %zu of %zu, ", job->index + 1, count);
    buffer_printf(&text, "%" PRIu64 " samples", sample_count);
    message_progress(fraction < 0 ? fraction : ((double)job->index + fraction) / (double)count,
                     buffer_text(&text));
}

// Prints the id, and gives the start of the summary, which the caller frees.
static char *announce(const struct job *job, size_t store_index, struct load_result stored)
{
    static const char *const verbs[] = {[LOAD_ADDED] = "is now",
                                        [LOAD_REPLACED] = "replaces its earlier import as",
                                        [LOAD_DUPLICATE] = "is already"};
    message_end_progress();
    printf("%" PRId64 "\n", stored.profile_id);
    fflush(stdout);
    return xasprintf("%s %s profile %" PRId64 " of %s",
                     strcmp(job->path, "-") == 0 ? "The piped recording" : job->path,
                     verbs[stored.outcome], stored.profile_id,
                     store_name(job->batch->options->stores[store_index]));
}

static void note_duplicate(const struct job *job, const char *heading)
{
    message_note("%s: %s (--replace imports it afresh)", heading,
                 job->batch->options->plan.label_count ? "only labels were added"
                                                       : "nothing was added");
}

static struct error *import_perf_data(struct job *job)
{
    struct import_observer observer = {job, show_progress, has_turn, await_turn};
    SCOPED(import_result_deinit) struct import_result result = {0};
    struct error *error = import_recording(job->batch->options, job->path, &observer, &result);
    await_turn(job);
    if (error) {
        if (result.coverage.sample_count && job->batch->options->strict_percent >= 0)
            summary_print(job->path, &result.coverage, &result.diagnostics);
        return error;
    }
    char *heading = announce(job, result.store_index, result.stored);
    if (result.stored.outcome == LOAD_DUPLICATE)
        note_duplicate(job, heading);
    else
        summary_print(heading, &result.coverage, &result.diagnostics);
    free(heading);
    if (!result.is_complete) {
        job->batch->rescued_count++;
        message_error("%s: damaged or cut short: only the part before the damage could be read",
                      job->path);
    }
    return NULL;
}

static struct error *copy_profile(struct job *job, struct store *source,
                                  const struct profile_id *profile)
{
    const struct import_options *options = job->batch->options;
    size_t index = import_shard_of(profile->fingerprint, options->store_count);
    struct load_result stored;
    TRY(load_copy_profile(options->stores[index], &options->plan, source, profile->id,
                          options->name, &stored));
    char *heading = announce(job, index, stored);
    if (stored.outcome == LOAD_DUPLICATE)
        note_duplicate(job, heading);
    else
        message_note("%s", heading);
    free(heading);
    job->batch->rescued_count += !profile->is_complete;
    return NULL;
}

static struct error *import_database(struct job *job)
{
    await_turn(job);
    const struct conversion_options *conversion = &job->batch->options->conversion;
    SCOPED(buffer_deinit) struct buffer filters = {0};
    import_describe_filters(conversion, &filters);
    if (filters.size || job->batch->options->strict_percent >= 0)
        return error_new("%s: a database is copied as it is, so%s cannot apply", job->path,
                         filters.size ? buffer_text(&filters) : " --strict");
    for (size_t i = 0; i < job->batch->options->store_count; i++)
        TRY(load_prepare_copying(job->batch->options->stores[i]));
    struct store *source;
    TRY(store_open(&(struct store_options){.target = job->path, .access = STORE_READ}, &source));
    SCOPED(profile_ids_deinit) struct profile_ids profiles = {0};
    struct error *error = profile_ids_read(&profiles, source);
    for (size_t i = 0; !error && i < profiles.all.count; i++)
        error = copy_profile(job, source, &profiles.all.items[i]);
    if (!error && !profiles.all.count)
        message_note("%s holds no profiles", job->path);
    return error_first(error, store_close(source));
}

static void *work(void *context)
{
    struct batch *batch = context;
    for (size_t index; (index = batch->next_input++) < batch->inputs->all.count;) {
        const struct input *input = &batch->inputs->all.items[index];
        struct job job = {batch, index, input->path};
        struct error *error = input->error ? error_new("%s", input->error->message)
                              : store_is_sqlite_file(job.path) ? import_database(&job)
                                                               : import_perf_data(&job);
        await_turn(&job);
        batch->failed_count += exit_with(error) != EXIT_DONE;
        pass_turn(batch);
    }
    return NULL;
}

enum exit_status batch_run(const struct import_options *options, const struct inputs *inputs,
                           size_t job_count)
{
    struct batch batch = {.options = options,
                          .inputs = inputs,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .turn_changed = PTHREAD_COND_INITIALIZER,
                          .progress_due_ns = clock_ns(CLOCK_MONOTONIC) + NS_BETWEEN_PROGRESS};
    VECTOR(pthread_t) helpers = {0};
    pthread_t thread;
    while (helpers.count + 1 < MIN_OF(job_count, inputs->all.count) &&
           pthread_create(&thread, NULL, work, &batch) == 0)
        vector_push(&helpers, thread);
    work(&batch);
    vector_each (helper, &helpers)
        pthread_join(*helper, NULL);
    vector_deinit(&helpers);

    message_end_progress();
    if (batch.failed_count && inputs->all.count > 1)
        message_error("%zu of %zu inputs failed", batch.failed_count, inputs->all.count);
    return batch.failed_count ? EXIT_FAILED : batch.rescued_count ? EXIT_RESCUED : EXIT_DONE;
}
