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

void spool_deinit(struct spool *spool)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        for (struct spooled_batch *batch = spool->queues[table].first, *next; batch; batch = next) {
            next = batch->next;
            buffer_deinit(&batch->content);
            free(batch);
        }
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
    spool->memory_size += is_full ? 0 : added->content.size;
    pthread_cond_signal(&spool->changed);
    pthread_mutex_unlock(&spool->mutex);
    return NULL;
}

struct error *spool_take(struct spool *spool, enum table table, struct buffer *batch)
{
    pthread_mutex_lock(&spool->mutex);
    struct spooled_batch *oldest = spool->queues[table].first;
    if (oldest) {
        spool->queues[table].first = oldest->next;
        spool->memory_size -= oldest->content.bytes ? oldest->content.size : 0;
        pthread_cond_signal(&spool->changed);
    }
    pthread_mutex_unlock(&spool->mutex);

    struct error *error = NULL;
    batch->size = 0;
    if (oldest && oldest->content.bytes) {
        buffer_deinit(batch);
        *batch = oldest->content;
    } else if (oldest) {
        size_t size = oldest->content.size;
        error = temporary_file_read(spool->file, (uint64_t)oldest->position,
                                    buffer_room(batch, size), size);
        batch->size = error ? 0 : size;
    }
    free(oldest);
    return error;
}

enum table spool_wait(struct spool *spool)
{
    enum table table = TABLE_COUNT;
    pthread_mutex_lock(&spool->mutex);
    while (!spool->is_ended && table == TABLE_COUNT) {
        for (table = 0; table < TABLE_COUNT && !spool->queues[table].first;)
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
