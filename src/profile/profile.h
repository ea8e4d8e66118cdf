// A profile in memory. An import builds one, and every other command reads one from a database.
//
// Its core is a call tree whose nodes point to locations, and whose locations have frames. Costs
// hang on the tree's nodes. Single samples are not part of it, so its size follows the distinct
// stacks and not the length of the recording.
//
// Ids count from 1, and 0 means none: the row with id n is item n - 1 of its vector. Text is kept
// in `text`, or else must outlive the profile. Zero-initialised is empty.
#pragma once

#include "base/buffer.h"
#include "base/diagnostics.h"
#include "perfdata/cpu_mode.h"
#include "profile/call_tree.h"
#include "profile/cost_table.h"
#include "profile/frames.h"
#include "store/row.h"

struct location {
    uint64_t offset; // in the dso, or else the run-time address
    uint32_t dso_id; // 0 if nothing was mapped there
    enum cpu_mode mode;
};

struct profile {
    struct profiles_row header;
    VECTOR(struct merged_recordings_row) recordings; // of a merged profile, if the reader was asked
    VECTOR(struct events_row) events;
    VECTOR(struct processes_row) processes;
    VECTOR(struct threads_row) threads;

    VECTOR(struct dsos_row) dsos;
    VECTOR(struct location) locations;
    VECTOR(int64_t) addresses; // each location's ELF virtual address, or SQL_NULL
    struct frames frames;
    struct call_tree tree;
    const char *ending_remedies[ENDING_COUNT];

    struct cost_table stack_costs, thread_costs;
    struct cost_table thread_stack_costs; // empty unless the reader was asked for them
    // The stacks at which threads waited or woke others, if the reader was asked for them. Ids may
    // be repeated.
    VECTOR(uint32_t) wait_stack_ids;
    struct diagnostics diagnostics;
    struct arena text;
};

// Only for a profile that was read from a database.
static inline bool profile_is_merged(const struct profile *profile)
{
    return profile->header.recording_count != SQL_NULL;
}

// NULL for location 0, and where nothing was mapped.
static inline const struct dsos_row *profile_location_dso(const struct profile *profile,
                                                          uint32_t location_id)
{
    uint32_t id = location_id ? profile->locations.items[location_id - 1].dso_id : 0;
    return id ? &profile->dsos.items[id - 1] : NULL;
}

// NULL if the thread or its name is unknown.
static inline const char *profile_thread_name(const struct profile *profile, uint32_t thread_id)
{
    return thread_id ? profile->threads.items[thread_id - 1].comm : NULL;
}

// How reports show a binary's unnamed code: "[libc.so.6]", or "[unknown]" for NULL. Valid until
// `scratch` changes.
const char *unnamed_code_name(const char *dso_name, struct buffer *scratch);

// The name that reports show for one of a location's frames: its function's, or else the above.
const char *profile_frame_name(const struct profile *profile, uint32_t location_id,
                               const struct frame *frame, struct buffer *scratch);

// Whether a cost is of samples that were recorded, and not of a derived event.
bool profile_cost_is_sampled(const struct profile *profile, const struct cost_entry *entry);

// Groups the stack and thread costs, and sets the totals of the events and of the header. The
// header counts only recorded samples.
void profile_total_costs(struct profile *profile);
// An event's weighted_period, from the sum of the squares of its samples' periods.
int64_t weighted_period_of(double period_squares, uint64_t total_period);

// Takes costs by event, stack and thread in place of all that the profile has, and totals them.
void profile_replace_costs(struct profile *profile, struct cost_table *costs);

// How many samples have a stack with each ending.
void profile_count_endings(const struct profile *profile, uint64_t samples[ENDING_COUNT]);

void profile_deinit(struct profile *profile);
