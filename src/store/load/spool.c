#include "store/load/spool.h"

#include "base/temporary_file.h"

#include <unistd.h>

enum {
    MEMORY_LIMIT = 16 << 20,
    DRAINED_LIMIT = 3 << 20, // enough to keep the writer busy while symbols are resolved
};

struct spooled_batch {
    struct spooled_batch *next;
    struct buffer content; // without bytes if they are in the file
    off_t position;
};

void spool_init(struct spool *spool)
{
    *spool = (struct spool){
        .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .file = -1};
}

static void drop_first(struct spool *spool, enum table table)
{
    struct spooled_batch *batch = spool->queues[table].first;
    spool->queues[table].first = batch->next;
    spool->memory_size -= batch->content.bytes ? batch->content.size : 0;
    buffer_deinit(&batch->content);
    free(batch);
}

void spool_rewind(struct spool *spool, enum table table)
{
    spool->queues[table].untaken = spool->queues[table].first;
}

void spool_drop(struct spool *spool, enum table table)
{
    while (spool->queues[table].first)
        drop_first(spool, table);
    spool_rewind(spool, table);
}

void spool_deinit(struct spool *spool)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        spool_drop(spool, table);
    if (spool->file >= 0)
        close(spool->file);
}

static struct error *move_to_file(struct spool *spool, struct buffer *batch)
{
    if (spool->file < 0)
        TRY(temporary_file_open(&spool->file));
    struct span bytes = {(const uint8_t *)batch->bytes, batch->size};
    TRY(temporary_file_write(spool->file, (uint64_t)spool->file_size, bytes));
    spool->file_size += (off_t)batch->size;
    free(batch->bytes);
    *batch = (struct buffer){.size = batch->size};
    return NULL;
}

struct error *spool_put(struct spool *spool, enum table table, struct buffer *batch)
{
    pthread_mutex_lock(&spool->mutex);
    while (spool->is_drained && spool->memory_size > DRAINED_LIMIT)
        pthread_cond_wait(&spool->changed, &spool->mutex);
    bool is_full = spool->memory_size > MEMORY_LIMIT;
    pthread_mutex_unlock(&spool->mutex);
    off_t position = spool->file_size;
    if (is_full)
        TRY(move_to_file(spool, batch));
    struct spooled_batch *added = xmalloc(sizeof *added);
    *added = (struct spooled_batch){.content = *batch, .position = position};
    *batch = (struct buffer){0};

    pthread_mutex_lock(&spool->mutex);
    if (spool->queues[table].first)
        spool->queues[table].last->next = added;
    else
        spool->queues[table].first = added;
    spool->queues[table].last = added;
    if (!spool->queues[table].untaken)
        spool->queues[table].untaken = added;
    spool->memory_size += is_full ? 0 : added->content.size;
    pthread_cond_signal(&spool->changed);
    pthread_mutex_unlock(&spool->mutex);
    return NULL;
}

struct error *spool_take(struct spool *spool, enum table table, struct buffer *batch)
{
    batch->size = 0;
    pthread_mutex_lock(&spool->mutex);
    const struct spooled_batch *next = spool->queues[table].untaken;
    if (next)
        spool->queues[table].untaken = next->next;
    pthread_mutex_unlock(&spool->mutex);
    if (!next)
        return NULL;

    size_t size = next->content.size;
    if (next->content.bytes)
        memcpy(buffer_room(batch, size), next->content.bytes, size);
    else
        TRY(temporary_file_read(spool->file, (uint64_t)next->position, buffer_room(batch, size),
                                size));
    batch->size = size;
    pthread_mutex_lock(&spool->mutex);
    if (!spool->keeps_batches)
        drop_first(spool, table);
    pthread_cond_signal(&spool->changed);
    pthread_mutex_unlock(&spool->mutex);
    return NULL;
}

enum table spool_wait(struct spool *spool)
{
    enum table table = TABLE_COUNT;
    pthread_mutex_lock(&spool->mutex);
    while (!spool->is_ended && table == TABLE_COUNT) {
        for (table = 0; table < TABLE_COUNT && !spool->queues[table].untaken;)
            table++;
        if (table == TABLE_COUNT)
            pthread_cond_wait(&spool->changed, &spool->mutex);
    }
    pthread_mutex_unlock(&spool->mutex);
    return table;
}

void spool_set_drained(struct spool *spool, bool is_drained)
{
    pthread_mutex_lock(&spool->mutex);
    spool->is_drained = is_drained;
    pthread_cond_signal(&spool->changed);
    pthread_mutex_unlock(&spool->mutex);
}

void spool_end(struct spool *spool)
{
    pthread_mutex_lock(&spool->mutex);
    spool->is_ended = true;
    pthread_cond_signal(&spool->changed);
    pthread_mutex_unlock(&spool->mutex);
}
