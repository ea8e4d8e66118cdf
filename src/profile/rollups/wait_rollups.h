// Adds up waits, wake-ups and system calls, so that questions about them read few rows. The import
// and a narrowed report fill it alike. Zero-initialised is empty.
//
// Percentiles come from a histogram whose buckets are at most 1/128 of their value wide. So memory
// follows the threads and stacks, and not the number of waits.
#pragma once

#include "base/interner.h"
#include "profile/profile.h"
#include "store/load/load.h"
#include "store/profile_rows.h"

#define WAIT_ROLLUP_TABLES                                                                         \
    (TABLE_BIT(TABLE_WAIT_ROLLUPS) | TABLE_BIT(TABLE_WAKEUP_ROLLUPS) |                             \
     TABLE_BIT(TABLE_RUN_QUEUE_ROLLUPS) | TABLE_BIT(TABLE_SYSCALL_ROLLUPS))

enum {
    RECENT_KEY_COUNT = 256
};

struct wait_rollups {
    struct interner keys;               // each is a struct group_key
    VECTOR(struct wait_group) groups;   // by the key's number, less one
    struct hash_map bucket_numbers;     // by the key's number and the bucket
    VECTOR(struct wait_bucket) buckets; // likewise
    struct interner texts;
    uint32_t recent[RECENT_KEY_COUNT]; // key numbers by a cheap hash, to spare most interning
};

// The tables whose rows make up these rollups.
table_set wait_rollups_sources(table_set rollups);

// A row's text must last as long as the rollups, and equal texts must be the same pointer.
void wait_rollups_add_wait(struct wait_rollups *rollups, const struct off_cpu_intervals_row *wait);
// What a wait tells of the run queue. It takes a whole wait, even where only a part is added above.
void wait_rollups_add_delay(struct wait_rollups *rollups, const struct off_cpu_intervals_row *wait);
// Counts a whole wait among the wake-ups, if it needed one and none was recorded.
void wait_rollups_add_unwoken(struct wait_rollups *rollups,
                              const struct off_cpu_intervals_row *wait);
void wait_rollups_add_wakeup(struct wait_rollups *rollups, const struct wakeups_row *wakeup);
void wait_rollups_add_syscall(struct wait_rollups *rollups, const struct syscalls_row *syscall);

// Adds a sample of `perf record --off-cpu`, which does not say how many waits it sums up. These
// serve only where no switch was recorded.
void wait_rollups_add_sum(struct wait_rollups *rollups, const struct samples_row *sample);

// The local id of the event whose samples serve so in a stored profile, or 0.
int64_t wait_rollups_summed_event(const struct profile *profile,
                                  const struct stored_profile *stored);

// Makes the text of a row that was read from a database fit for the functions above.
void wait_rollups_keep_text(struct wait_rollups *rollups, enum table table, void *row);

// Whether the event off-cpu counts this wait.
static inline bool wait_is_counted(const struct off_cpu_intervals_row *wait)
{
    return wait->end_ns != SQL_NULL && !wait->is_before_samples;
}

// Fills in what format version 1 did not store of a wait. `start_ns` is the profile's.
void wait_complete(struct off_cpu_intervals_row *wait, int64_t start_ns);

// Writes those of the rollups that are in `tables`. Nothing can be added afterwards.
// Their stacks are noted in the profile, so that profile_write can then name them.
void wait_rollups_write(struct wait_rollups *rollups, table_set tables, struct profile *profile,
                        struct load *load);
void wait_rollups_deinit(struct wait_rollups *rollups);
