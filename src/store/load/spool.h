// Batches of rows that wait for the database, in order within each table. The first few megabytes
// stay in memory and the rest go to an unnamed file. One thread puts while another takes.
#pragma once

#include "base/buffer.h"
#include "store/row.h"

#include <pthread.h>
#include <stdbool.h>

struct spool {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct {
        struct spooled_batch *first, *last, *untaken;
    } queues[TABLE_COUNT];
    size_t memory_size;
    bool keeps_batches; // for spool_rewind; it is set before the first batch is put
    bool is_drained, is_ended;
    int file; // this and the size belong to the thread that puts
    off_t file_size;
};

void spool_init(struct spool *spool);
void spool_deinit(struct spool *spool);

// Takes the bytes and leaves the buffer empty, unless it fails.
MUST_CHECK struct error *spool_put(struct spool *spool, enum table table, struct buffer *batch);
// Replaces the buffer's content with the table's next batch, or with nothing if it has none.
MUST_CHECK struct error *spool_take(struct spool *spool, enum table table, struct buffer *batch);

// Makes the table's kept batches wait again, or drops them. No other thread may be using the spool.
void spool_rewind(struct spool *spool, enum table table);
void spool_drop(struct spool *spool, enum table table);

// Waits until a table has a batch, and returns it. Returns TABLE_COUNT after spool_end.
enum table spool_wait(struct spool *spool);
// Ends the waiting. Batches can still be put and taken.
void spool_end(struct spool *spool);

// Says whether the reader is taking the batches of every table. If so, spool_put waits for it
// instead of piling them up.
void spool_set_drained(struct spool *spool, bool is_drained);
