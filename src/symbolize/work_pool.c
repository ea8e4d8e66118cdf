#include "symbolize/work_pool.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

enum {
    STACK_SIZE = 8 << 20 // the demangler needs this much, whatever `ulimit -s` says
};

// Either a task, which the pool frees, or the calls of work_pool_run_all, on that function's stack.
struct pool_job {
    TAILQ_ENTRY(pool_job) link;
    void (*run_task)(void *context);
    void (*run_index)(void *context, size_t index);
    void *context;
    size_t count, started, finished;
};

struct work_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, job_finished;
    TAILQ_HEAD(, pool_job) jobs;
    size_t waiting_calls;
    unsigned thread_count, started_threads, busy_threads;
    unsigned waiter_count;
    bool is_ending;
    pthread_t threads[];
};

struct work_pool *work_pool_new(unsigned thread_count)
{
    struct work_pool *pool = xcalloc(1, sizeof *pool + thread_count * sizeof(pthread_t));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->job_finished, NULL);
    TAILQ_INIT(&pool->jobs);
    pool->thread_count = thread_count;
    return pool;
}

unsigned work_pool_thread_count(const struct work_pool *pool)
{
    return pool->thread_count;
}

// Makes the job's next call. The lock is held before and after.
static void run_next(struct work_pool *pool, struct pool_job *job)
{
    size_t index = job->started++;
    pool->waiting_calls--;
    if (job->started == job->count)
        TAILQ_REMOVE(&pool->jobs, job, link);
    pthread_mutex_unlock(&pool->lock);
    if (job->run_task)
        job->run_task(job->context);
    else
        job->run_index(job->context, index);
    pthread_mutex_lock(&pool->lock);
    if (!job->run_task && ++job->finished == job->count)
        pthread_cond_broadcast(&pool->job_finished);
}

static void run_waiting(struct work_pool *pool)
{
    for (struct pool_job *job; (job = TAILQ_FIRST(&pool->jobs));) {
        struct pool_job *task = job->run_task ? job : NULL;
        run_next(pool, job); // NOLINT(clang-analyzer-unix.Malloc): a task has left the list
        free(task);
    }
}

static unsigned allowed_threads(const struct work_pool *pool)
{
    return pool->thread_count - (pool->thread_count > 1 && !pool->waiter_count);
}

static void *work(void *context)
{
    struct work_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    for (;;) {
        if (pool->busy_threads < allowed_threads(pool)) {
            pool->busy_threads++;
            run_waiting(pool);
            pool->busy_threads--;
        }
        if (pool->is_ending)
            break;
        pthread_cond_wait(&pool->has_work, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void wake_workers(struct work_pool *pool, size_t new_calls)
{
    pool->waiting_calls += new_calls;
    if (!pool->waiting_calls || pool->busy_threads >= allowed_threads(pool))
        return;
    size_t wanted = MIN_OF(pool->busy_threads + pool->waiting_calls, allowed_threads(pool));
    while (pool->started_threads < wanted && !pool->is_ending) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
        int failure =
            pthread_create(&pool->threads[pool->started_threads], &attributes, work, pool);
        pthread_attr_destroy(&attributes);
        if (failure && !pool->started_threads)
            memory_exhausted();
        if (failure)
            break;
        pool->started_threads++;
    }
    (pool->waiting_calls > 1 ? pthread_cond_broadcast : pthread_cond_signal)(&pool->has_work);
}

void work_pool_submit(struct work_pool *pool, void (*run)(void *context), void *context)
{
    struct pool_job *job = xmalloc(sizeof *job);
    *job = (struct pool_job){.run_task = run, .context = context, .count = 1};
    pthread_mutex_lock(&pool->lock);
    TAILQ_INSERT_TAIL(&pool->jobs, job, link);
    wake_workers(pool, 1);
    pthread_mutex_unlock(&pool->lock);
}

void work_pool_begin_wait(struct work_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->waiter_count++;
    wake_workers(pool, 0);
    pthread_mutex_unlock(&pool->lock);
}

void work_pool_end_wait(struct work_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->waiter_count--;
    pthread_mutex_unlock(&pool->lock);
}

void work_pool_run_all(struct work_pool *pool, void (*run)(void *context, size_t index),
                       void *context, size_t count)
{
    if (!count)
        return;
    struct pool_job job = {.run_index = run, .context = context, .count = count};
    pthread_mutex_lock(&pool->lock);
    // Ahead of the tasks, since a task is waiting for it.
    TAILQ_INSERT_HEAD(&pool->jobs, &job, link);
    wake_workers(pool, count);
    while (job.started < count)
        run_next(pool, &job);
    while (job.finished < count)
        pthread_cond_wait(&pool->job_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void work_pool_free(struct work_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->is_ending = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->started_threads; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->job_finished);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
