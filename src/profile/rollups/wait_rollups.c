#include "profile/rollups/wait_rollups.h"

#include "profile/event_match.h"
#include "profile/rollups/wait_sites.h"

enum {
    BUCKET_BITS = 7, // that count below a duration's highest one
    // A histogram is stored in bins that end at every 5th percentile, and from the 95th on at
    // every half. So the median and the 99th percentile of one profile lose nothing by it.
    PERMILLE_PER_BIN = 50,
    TAIL_PERMILLE = 950,
    TAIL_PERMILLE_PER_BIN = 5,
};

// It has no padding, since keys are compared as bytes.
struct group_key {
    uint32_t table, thread_id, stack_id, waker_thread_id, waker_stack_id, is_early;
    int64_t number;
    union {
        const char *text;
        uint64_t word;
    } name, error;
};

struct wait_group {
    struct group_key key;
    uint64_t count, untimed_count, total_ns, runnable_ns, runnable_count, longest_ns;
};

struct wait_bucket {
    uint32_t key_number;
    uint64_t count, total_ns, longest_ns;
};

table_set wait_rollups_sources(table_set rollups)
{
    table_set of_wakeups = TABLE_BIT(TABLE_WAKEUP_ROLLUPS) | TABLE_BIT(TABLE_RUN_QUEUE_ROLLUPS);
    return (rollups & (TABLE_BIT(TABLE_WAIT_ROLLUPS) | of_wakeups)
                ? TABLE_BIT(TABLE_OFF_CPU_INTERVALS)
                : 0) |
           (rollups & of_wakeups ? TABLE_BIT(TABLE_WAKEUPS) : 0) |
           (rollups & TABLE_BIT(TABLE_SYSCALL_ROLLUPS) ? TABLE_BIT(TABLE_SYSCALLS) : 0);
}

static inline bool are_same(const struct group_key *a, const struct group_key *b)
{
    return a->table == b->table && a->thread_id == b->thread_id && a->stack_id == b->stack_id &&
           a->waker_thread_id == b->waker_thread_id && a->waker_stack_id == b->waker_stack_id &&
           a->is_early == b->is_early && a->number == b->number && a->name.text == b->name.text &&
           a->error.text == b->error.text;
}

static inline struct wait_group *find_group(struct wait_rollups *rollups,
                                            const struct group_key *key)
{
    uint64_t hash =
        hash_pair(key->name.word + key->table + ((uint64_t)key->stack_id << 32),
                  key->error.word + key->thread_id + ((uint64_t)key->waker_stack_id << 32));
    uint32_t *number = &rollups->recent[hash % RECENT_KEY_COUNT];
    if (UNLIKELY(!*number || !are_same(&rollups->groups.items[*number - 1].key, key)))
        *number = intern_bytes(&rollups->keys, key, sizeof *key);
    if (UNLIKELY(*number > rollups->groups.count))
        vector_push(&rollups->groups, (struct wait_group){.key = *key});
    return &rollups->groups.items[*number - 1];
}

static void group_add(struct wait_group *group, uint64_t duration_ns, int64_t runnable_ns)
{
    group->count++;
    group->total_ns += duration_ns;
    group->longest_ns = MAX_OF(group->longest_ns, duration_ns);
    group->runnable_ns += zero_if_null(runnable_ns);
    group->runnable_count += runnable_ns != SQL_NULL;
}

static int64_t time_between(int64_t start_ns, int64_t end_ns)
{
    return start_ns == SQL_NULL || end_ns == SQL_NULL
               ? SQL_NULL
               : (int64_t)((uint64_t)end_ns - (uint64_t)start_ns);
}

static uint32_t bucket_of(uint64_t ns)
{
    uint32_t shift = (uint32_t)(63 - BUCKET_BITS - __builtin_clzll(ns | 1U << BUCKET_BITS));
    return (shift << BUCKET_BITS) + (uint32_t)(ns >> shift);
}

static void add_to_histogram(struct wait_rollups *rollups, const struct group_key *key,
                             int64_t duration)
{
    struct wait_group *group = find_group(rollups, key);
    if (duration == SQL_NULL) {
        group->untimed_count++;
        return;
    }
    group->count++;
    uint64_t ns = (uint64_t)duration;
    uint32_t key_number = (uint32_t)(group - rollups->groups.items) + 1;
    uint32_t number = hash_map_number(&rollups->bucket_numbers, bucket_of(ns), key_number);
    if (number > rollups->buckets.count)
        vector_push(&rollups->buckets, (struct wait_bucket){.key_number = key_number});
    struct wait_bucket *bucket = &rollups->buckets.items[number - 1];
    bucket->count++;
    bucket->total_ns += ns;
    bucket->longest_ns = MAX_OF(bucket->longest_ns, ns);
}

static void add_delay(struct wait_rollups *rollups, int64_t thread_id, int64_t delay_ns)
{
    struct group_key key = {TABLE_RUN_QUEUE_ROLLUPS, .thread_id = (uint32_t)thread_id};
    add_to_histogram(rollups, &key, delay_ns);
}

static bool was_preempted(const struct off_cpu_intervals_row *wait)
{
    return text_equal(wait->reason, "preempted");
}

void wait_rollups_add_wait(struct wait_rollups *rollups, const struct off_cpu_intervals_row *wait)
{
    struct wait_group *group =
        find_group(rollups, &(struct group_key){TABLE_WAIT_ROLLUPS, (uint32_t)wait->thread_id,
                                                (uint32_t)wait->stack_id,
                                                .is_early = wait->is_before_samples == true,
                                                .name.text = wait->reason});
    if (wait->end_ns == SQL_NULL)
        group->untimed_count++;
    else
        group_add(group, (uint64_t)time_between(wait->start_ns, wait->end_ns),
                  time_between(wait->runnable_since_ns, wait->end_ns));
}

static bool lacks_wakeup(const struct off_cpu_intervals_row *wait)
{
    return wait->runnable_since_ns == SQL_NULL && wait->end_ns != SQL_NULL;
}

// A wait that has a wake-up is counted with that.
void wait_rollups_add_delay(struct wait_rollups *rollups, const struct off_cpu_intervals_row *wait)
{
    if (was_preempted(wait))
        add_delay(rollups, wait->thread_id, time_between(wait->start_ns, wait->end_ns));
    else if (lacks_wakeup(wait))
        add_delay(rollups, wait->thread_id, SQL_NULL);
}

void wait_rollups_add_unwoken(struct wait_rollups *rollups,
                              const struct off_cpu_intervals_row *wait)
{
    static const char woken_by[] = "not recorded";
    if (lacks_wakeup(wait) && !wait->is_before_samples)
        group_add(find_group(rollups,
                             &(struct group_key){TABLE_WAKEUP_ROLLUPS, (uint32_t)wait->thread_id,
                                                 (uint32_t)wait->stack_id, .name.text = woken_by}),
                  (uint64_t)time_between(wait->start_ns, wait->end_ns), SQL_NULL);
}

void wait_rollups_add_wakeup(struct wait_rollups *rollups, const struct wakeups_row *wakeup)
{
    add_delay(rollups, wakeup->thread_id, wakeup->runnable_ns);
    if (wakeup->is_new_thread)
        return;
    struct wait_group *group = find_group(
        rollups,
        &(struct group_key){TABLE_WAKEUP_ROLLUPS, (uint32_t)wakeup->thread_id,
                            (uint32_t)wakeup->stack_id, (uint32_t)wakeup->waker_thread_id,
                            (uint32_t)wakeup->waker_stack_id, .name.text = wakeup->woken_by});
    if (wakeup->blocked_ns == SQL_NULL)
        group->untimed_count++;
    else
        group_add(group, (uint64_t)wakeup->blocked_ns + zero_if_null(wakeup->runnable_ns),
                  wakeup->runnable_ns);
}

void wait_rollups_add_syscall(struct wait_rollups *rollups, const struct syscalls_row *syscall)
{
    struct group_key key = {TABLE_SYSCALL_ROLLUPS, .number = (int32_t)syscall->number,
                            .name.text = syscall->name};
    add_to_histogram(rollups, &key, time_between(syscall->start_ns, syscall->end_ns));
    key.error.text = syscall->error;
    if (syscall->error)
        find_group(rollups, &key)->count++;
}

void wait_rollups_add_sum(struct wait_rollups *rollups, const struct samples_row *sample)
{
    static const char reason[] = "blocked";
    struct group_key key = {TABLE_WAIT_ROLLUPS, (uint32_t)sample->thread_id,
                            (uint32_t)sample->stack_id, .name.text = reason};
    if (sample->thread_id)
        find_group(rollups, &key)->total_ns += (uint64_t)sample->period;
}

int64_t wait_rollups_summed_event(const struct profile *profile,
                                  const struct stored_profile *stored)
{
    for (size_t i = 0; i < profile->events.count; i++)
        if (event_sums_waits(&profile->events.items[i]))
            return stored->ranges.count[TABLE_OFF_CPU_INTERVALS] ? 0 : (int64_t)i + 1;
    return 0;
}

void wait_rollups_keep_text(struct wait_rollups *rollups, enum table table, void *row)
{
    const struct table_description *description = &table_descriptions[table];
    for (size_t i = 0; i < description->column_count; i++)
        if (description->columns[i].kind == COLUMN_TEXT) {
            const char **text = (const char **)((char *)row + description->columns[i].offset);
            *text = interner_keep(&rollups->texts, *text);
        }
}

void wait_complete(struct off_cpu_intervals_row *wait, int64_t start_ns)
{
    if (wait->is_before_samples != SQL_NULL)
        return;
    wait->is_before_samples = !wait->stack_id && start_ns != SQL_NULL && wait->start_ns < start_ns;
    wait->runnable_since_ns = was_preempted(wait) ? wait->start_ns : SQL_NULL;
}

static void write_group(const struct wait_group *group, struct load *load)
{
    const struct group_key *key = &group->key;
    int64_t count = (int64_t)group->count, untimed_count = (int64_t)group->untimed_count;
#define TIMES                                                                                      \
    .total_ns = (int64_t)group->total_ns,                                                          \
    .longest_ns = count ? (int64_t)group->longest_ns : SQL_NULL,                                   \
    .runnable_ns = group->runnable_count ? (int64_t)group->runnable_ns : SQL_NULL
    if (key->table == TABLE_WAIT_ROLLUPS)
        load_add(load, &(struct wait_rollups_row){
                           TIMES, .thread_id = key->thread_id, .stack_id = key->stack_id,
                           .reason = key->name.text, .is_before_samples = key->is_early,
                           .waits = count, .untimed = untimed_count});
    else if (key->table == TABLE_WAKEUP_ROLLUPS)
        load_add(load, &(struct wakeup_rollups_row){
                           TIMES, .thread_id = key->thread_id, .stack_id = key->stack_id,
                           .woken_by = key->name.text, .waker_thread_id = key->waker_thread_id,
                           .waker_stack_id = key->waker_stack_id, .wakeups = count,
                           .untimed = untimed_count});
    else if (key->table == TABLE_RUN_QUEUE_ROLLUPS && untimed_count)
        load_add(load, &(struct run_queue_rollups_row){.thread_id = key->thread_id,
                                                       .untimed = untimed_count,
                                                       .bucket = SQL_NULL,
                                                       .longest_ns = SQL_NULL});
    else if (key->table == TABLE_SYSCALL_ROLLUPS && (untimed_count || key->error.text))
        load_add(load, &(struct syscall_rollups_row){.number = key->number,
                                                     .name = key->name.text,
                                                     .untimed = untimed_count,
                                                     .bucket = SQL_NULL,
                                                     .error = key->error.text,
                                                     .errors = key->error.text ? count : 0,
                                                     .longest_ns = SQL_NULL});
}

static void write_bin(const struct group_key *key, const struct wait_bucket *bin, struct load *load)
{
#define BIN                                                                                        \
    .total_ns = (int64_t)bin->total_ns, .longest_ns = (int64_t)bin->longest_ns,                    \
    .bucket = bucket_of(bin->longest_ns)
    if (key->table == TABLE_RUN_QUEUE_ROLLUPS)
        load_add(load, &(struct run_queue_rollups_row){BIN, .thread_id = key->thread_id,
                                                       .delays = (int64_t)bin->count});
    else
        load_add(load,
                 &(struct syscall_rollups_row){BIN, .number = key->number, .name = key->name.text,
                                               .calls = (int64_t)bin->count});
}

// How many bins have ended once `count` of `all` durations are taken.
static uint64_t bins_within(uint64_t count, uint64_t all)
{
    uint64_t permille = count * 1000 / all, tail = MAX_OF(permille, TAIL_PERMILLE) - TAIL_PERMILLE;
    return (permille - tail) / PERMILLE_PER_BIN + tail / TAIL_PERMILLE_PER_BIN;
}

static int compare_buckets(const void *a, const void *b)
{
    const struct wait_bucket *x = a, *y = b;
    int order = COMPARE(x->key_number, y->key_number);
    return order ? order : COMPARE(x->longest_ns, y->longest_ns);
}

void wait_rollups_write(struct wait_rollups *rollups, table_set tables, struct profile *profile,
                        struct load *load)
{
    vector_each (group, &rollups->groups) {
        if (!(tables & TABLE_BIT(group->key.table)))
            continue;
        write_group(group, load);
        wait_sites_note(profile, group->key.stack_id);
        wait_sites_note(profile, group->key.waker_stack_id);
    }
    vector_sort(&rollups->buckets, compare_buckets);
    struct wait_bucket bin = {0};
    uint64_t taken = 0;
    vector_each (bucket, &rollups->buckets) {
        const struct wait_group *group = &rollups->groups.items[bucket->key_number - 1];
        bin = (struct wait_bucket){.count = bin.count + bucket->count,
                                   .total_ns = bin.total_ns + bucket->total_ns,
                                   .longest_ns = bucket->longest_ns};
        if (bins_within(taken + bin.count, group->count) == bins_within(taken, group->count))
            continue;
        if (tables & TABLE_BIT(group->key.table))
            write_bin(&group->key, &bin, load);
        taken = (taken + bin.count) % group->count;
        bin = (struct wait_bucket){0};
    }
}

void wait_rollups_deinit(struct wait_rollups *rollups)
{
    interner_deinit(&rollups->keys);
    vector_deinit(&rollups->groups);
    hash_map_deinit(&rollups->bucket_numbers);
    vector_deinit(&rollups->buckets);
    interner_deinit(&rollups->texts);
}
