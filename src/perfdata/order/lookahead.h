// Joins samples to their deferred user callchains. The kernel writes those when the thread next
// returns to user space, so a sample's is found by reading ahead; the records in between wait here,
// and keep their order.
#pragma once

#include "perfdata/decode/sample.h"
#include "perfdata/order/merger.h"

// Zero-initialised is empty.
struct lookahead {
    // A ring, in which record number n is item n modulo the capacity. Numbers count from 1.
    struct waiting_record *ring;
    size_t capacity;
    uint64_t taken_count, added_count;
    struct block *spent_block;

    struct hash_map thread_numbers;
    VECTOR(struct waiting_chains) threads;
    word_vector joined;
};

void lookahead_take(struct lookahead *lookahead, struct merger *merger,
                    struct queued_record *record);

// As merger_next, but the records that wait come first.
static inline bool lookahead_next(struct lookahead *lookahead, struct merger *merger,
                                  struct queued_record *record)
{
    if (LIKELY(lookahead->taken_count == lookahead->added_count))
        return merger_next(merger, record);
    lookahead_take(lookahead, merger, record);
    return true;
}

static inline bool has_deferred_callchain(const struct sample *sample)
{
    return sample->callchain_length >= 2 &&
           sample->callchain[sample->callchain_length - 2] == CONTEXT_USER_DEFERRED;
}

// Completes the callchain of the sample that was given last, from `block`; failing that, cuts it
// to its kernel frames. The sample stays valid until the next record is asked for.
void lookahead_join(struct lookahead *lookahead, struct merger *merger, struct block *block,
                    struct record *record);

void lookahead_deinit(struct lookahead *lookahead, struct merger *merger);
