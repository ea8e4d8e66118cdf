// Puts records in order of time by merging. A recorder copies out one ring buffer after another,
// so a recording is a few long runs that are each in order; only the runs are kept track of.
#pragma once

#include "perfdata/decode/events.h"
#include "perfdata/file/blocks.h"

enum {
    MAX_RUNS = 1 << 22
};

// Adjacent kernel records in ascending order of key. A record's key is its time.
// In a backward run, as `perf record --overwrite` leaves it, each key is below the one before.
struct run {
    uint64_t key;      // of the next record, which in a backward run is the last
    uint64_t sequence; // in file order, which breaks ties
    const uint8_t *next, *end;
    struct block *block;
    uint64_t untimed_key; // the key of records without a time
    bool is_backward;
};

struct queued_record {
    struct raw_record raw;
    struct block *block;
};

struct run_queue {
    const struct event_table *events;
    struct block_pool *pool;
    bool swapped; // set once the recording's header has been read

    VECTOR(struct run) heap;
    struct block *spent_block; // holds the record that was given last
    uint64_t last_key;
    uint64_t late_count;
    bool was_overwritten; // a mapped file no longer held the records that were seen there
};

void run_queue_init(struct run_queue *queue, const struct event_table *events,
                    struct block_pool *pool);

// Takes a reference to the run's block.
void run_queue_add(struct run_queue *queue, const struct run *run);

// Gives the first record, if its key is below `bound`. It is valid until the next call. Also false
// where it finds that more than MAX_RUNS runs wait.
bool run_queue_next(struct run_queue *queue, uint64_t bound, struct queued_record *record);

void run_queue_deinit(struct run_queue *queue);
