#include "perfdata/order/run_queue.h"

void run_queue_init(struct run_queue *queue, const struct event_table *events,
                    struct block_pool *pool)
{
    *queue = (struct run_queue){.events = events, .pool = pool};
}

static bool goes_before(const struct run *a, const struct run *b)
{
    return a->key < b->key || (a->key == b->key && a->sequence < b->sequence);
}

void run_queue_add(struct run_queue *queue, const struct run *run)
{
    run->block->references++;
    size_t index = queue->heap.count;
    vector_add(&queue->heap);
    struct run *heap = queue->heap.items;
    for (; index && goes_before(run, &heap[(index - 1) / 2]); index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = *run;
}

// Restores the heap's order after the first run's key has changed.
static inline void sink_first(struct run_queue *queue)
{
    struct run *heap = queue->heap.items;
    for (size_t index = 0, child = 1; child < queue->heap.count;
         index = child, child = 2 * child + 1) {
        child += child + 1 < queue->heap.count && goes_before(&heap[child + 1], &heap[child]);
        if (!goes_before(&heap[child], &heap[index]))
            break;
        struct run risen = heap[child];
        heap[child] = heap[index];
        heap[index] = risen;
    }
}

// The framing was checked when the run was found, but a mapped file can change at any time.
static inline bool peek(struct run_queue *queue, const struct run *run, struct raw_record *record)
{
    size_t left = (size_t)(run->end - run->next);
    if (LIKELY(left >= RECORD_HEADER_SIZE)) {
        *record = raw_record_at(run->next, queue->swapped);
        if (LIKELY(record->size >= RECORD_HEADER_SIZE && record->size <= left))
            return true;
    }
    queue->was_overwritten |= left != 0;
    return false;
}

static void drop_first(struct run_queue *queue)
{
    block_release(queue->pool, queue->spent_block);
    queue->spent_block = queue->heap.items[0].block;
    queue->heap.items[0] = queue->heap.items[--queue->heap.count];
    sink_first(queue);
}

static inline uint64_t key_of(const struct run_queue *queue, const struct run *run,
                              const struct raw_record *record)
{
    uint64_t time = time_of_record(queue->events, record);
    return time ? time : run->untimed_key;
}

// Records can only be walked forwards, so a backward run is split into one run for each record.
static void split_first(struct run_queue *queue)
{
    struct run rest = queue->heap.items[0];
    drop_first(queue);
    for (struct raw_record record; peek(queue, &rest, &record); rest.next += record.size)
        run_queue_add(queue, &(struct run){key_of(queue, &rest, &record), rest.sequence, rest.next,
                                           rest.next + record.size, rest.block, rest.untimed_key,
                                           .is_backward = false});
}

bool run_queue_next(struct run_queue *queue, uint64_t bound, struct queued_record *record)
{
    struct run *run;
    for (;;) {
        run = queue->heap.items;
        if (!queue->heap.count || run->key >= bound)
            return false;
        if (UNLIKELY(run->is_backward)) {
            if (queue->heap.count > MAX_RUNS)
                return false;
            split_first(queue);
        } else if (LIKELY(peek(queue, run, &record->raw))) {
            break;
        } else {
            drop_first(queue);
        }
    }
    record->block = run->block;
    block_note_read(run->block, run->next, record->raw.size);
    queue->late_count += run->key < queue->last_key && run->key != run->untimed_key;
    queue->last_key = MAX_OF(queue->last_key, run->key);

    run->next += record->raw.size;
    struct raw_record following;
    if (LIKELY(peek(queue, run, &following))) {
        run->key = key_of(queue, run, &following);
        sink_first(queue);
    } else {
        drop_first(queue);
    }
    return true;
}

void run_queue_deinit(struct run_queue *queue)
{
    block_release(queue->pool, queue->spent_block);
    vector_each (run, &queue->heap)
        block_release(queue->pool, run->block);
    vector_deinit(&queue->heap);
}
