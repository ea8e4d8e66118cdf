#include "perfdata/order/lookahead.h"

#include "perfdata/decode/side_band.h"

enum {
    FIRST_CAPACITY = 256,
    MAX_WAITING_RECORDS = 1 << 20,
    MAX_CHAINS_TRIED = 16, // each event has a chain of its own for one return to user space
};

struct waiting_record {
    struct queued_record queued;
    uint32_t thread;     // its number, for a deferred callchain; else 0
    uint32_t next_chain; // how many records later that thread's next one comes, or 0
};

// The numbers of a thread's first and last waiting callchain records; the first is 0 if none waits.
struct waiting_chains {
    uint64_t first, last;
};

static struct waiting_record *waiting(const struct lookahead *lookahead, uint64_t number)
{
    return &lookahead->ring[number & (lookahead->capacity - 1)];
}

static uint64_t next_chain(const struct lookahead *lookahead, uint64_t number)
{
    uint32_t distance = waiting(lookahead, number)->next_chain;
    return distance ? number + distance : 0;
}

static uint32_t thread_number(struct lookahead *lookahead, int32_t tid)
{
    uint32_t number = hash_map_number(&lookahead->thread_numbers, (uint32_t)tid, 0);
    if (number > lookahead->threads.count)
        vector_push(&lookahead->threads, (struct waiting_chains){0});
    return number;
}

// Keeps the current record's block alive, since the merger releases it when it reads on.
static void hold(struct lookahead *lookahead, struct merger *merger, struct block *block)
{
    block_release(&merger->scan.pool, lookahead->spent_block);
    lookahead->spent_block = block;
}

void lookahead_take(struct lookahead *lookahead, struct merger *merger,
                    struct queued_record *record)
{
    uint64_t number = ++lookahead->taken_count;
    const struct waiting_record *taken = waiting(lookahead, number);
    if (taken->thread)
        lookahead->threads.items[taken->thread - 1].first = next_chain(lookahead, number);
    *record = taken->queued;
    block_note_read(record->block, record->raw.bytes, record->raw.size);
    hold(lookahead, merger, record->block);
}

static void grow(struct lookahead *lookahead)
{
    struct lookahead old = *lookahead;
    lookahead->capacity = MAX_OF(2 * old.capacity, FIRST_CAPACITY);
    lookahead->ring = xcalloc(lookahead->capacity, sizeof *lookahead->ring);
    for (uint64_t number = old.taken_count + 1; number <= old.added_count; number++)
        *waiting(lookahead, number) = *waiting(&old, number);
    free(old.ring);
}

static bool read_ahead(struct lookahead *lookahead, struct merger *merger)
{
    uint64_t count = lookahead->added_count - lookahead->taken_count;
    struct waiting_record added = {0};
    if (count >= MAX_WAITING_RECORDS || !merger_next(merger, &added.queued))
        return false;
    if (count == lookahead->capacity)
        grow(lookahead);
    uint64_t number = ++lookahead->added_count;
    added.queued.block->references++;
    if (added.queued.raw.type == TYPE_DEFERRED_CALLCHAIN) {
        struct record trailer;
        side_band_read_trailer(&merger->scan.metadata.events, &added.queued.raw, &trailer);
        added.thread = thread_number(lookahead, trailer.tid);
        struct waiting_chains *chains = &lookahead->threads.items[added.thread - 1];
        if (chains->first)
            waiting(lookahead, chains->last)->next_chain = (uint32_t)(number - chains->last);
        else
            chains->first = number;
        chains->last = number;
    }
    *waiting(lookahead, number) = added;
    return true;
}

// Reads ahead to the thread's next deferred callchains. If none has the cookie, it was lost.
static const struct raw_record *find_chain(struct lookahead *lookahead, struct merger *merger,
                                           int32_t tid, uint64_t cookie)
{
    size_t thread = thread_number(lookahead, tid) - 1;
    while (!lookahead->threads.items[thread].first && read_ahead(lookahead, merger))
        ;
    uint64_t number = lookahead->threads.items[thread].first;
    for (int tried = 0; number && tried < MAX_CHAINS_TRIED; tried++) {
        const struct raw_record *chain = &waiting(lookahead, number)->queued.raw;
        if (raw_record_word(chain, RECORD_HEADER_SIZE) == cookie)
            return chain;
        number = next_chain(lookahead, number);
    }
    return NULL;
}

void lookahead_join(struct lookahead *lookahead, struct merger *merger, struct block *block,
                    struct record *record)
{
    block->references++;
    hold(lookahead, merger, block);
    struct sample *sample = &record->sample;
    sample->callchain_length -= 2;
    const struct raw_record *chain =
        find_chain(lookahead, merger, record->tid, sample->callchain[sample->callchain_length + 1]);
    struct cursor body = chain ? raw_record_body(chain) : (struct cursor){0};
    cursor_u64(&body);
    uint64_t count = cursor_u64(&body);
    if (body.overran || count > body.left / sizeof(uint64_t)) {
        merger->scan.stats.unjoined_callchains++;
        return;
    }
    word_vector *joined = &lookahead->joined;
    joined->count = 0;
    for (size_t i = 0; i < sample->callchain_length; i++)
        vector_push(joined, sample->callchain[i]);
    vector_push(joined, PERF_CONTEXT_USER);
    while (count--)
        vector_push(joined, cursor_u64(&body));
    sample->callchain = joined->items;
    sample->callchain_length = joined->count;
}

void lookahead_deinit(struct lookahead *lookahead, struct merger *merger)
{
    while (lookahead->taken_count < lookahead->added_count)
        hold(lookahead, merger, waiting(lookahead, ++lookahead->taken_count)->queued.block);
    hold(lookahead, merger, NULL);
    free(lookahead->ring);
    hash_map_deinit(&lookahead->thread_numbers);
    vector_deinit(&lookahead->threads);
    vector_deinit(&lookahead->joined);
}
