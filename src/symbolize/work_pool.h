// Worker threads, which start when there is work for them. While nobody waits for results, one
// worker stays idle. That leaves a processor to the thread that reads the recording, since reading
// cannot be spread over threads.
#pragma once

#include <stddef.h>

struct work_pool;

struct work_pool *work_pool_new(unsigned thread_count);
// Finishes the tasks that were submitted.
void work_pool_free(struct work_pool *pool);
unsigned work_pool_thread_count(const struct work_pool *pool);

// Has `run(context)` called soon, after the tasks before it have started.
void work_pool_submit(struct work_pool *pool, void (*run)(void *context), void *context);
// Between these the caller only waits for results. It runs no task itself, because its stack may
// be too small for one.
void work_pool_begin_wait(struct work_pool *pool);
void work_pool_end_wait(struct work_pool *pool);

// Calls `run` for each index below `count`, in that order, on the calling thread and any free
// workers, and returns when all are done. A task may call it.
void work_pool_run_all(struct work_pool *pool, void (*run)(void *context, size_t index),
                       void *context, size_t count);
