// Replaces old profiles by one merged profile for each period, host and set of labels.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "store/store.h"

struct compaction_rule {
    int64_t before, period;       // in microseconds; periods count from 1970, in UTC
    VECTOR(const char *) by_keys; // if there are any, only these keep profiles apart
};

struct compaction_member {
    int64_t id;
    const char *labels; // as compaction_append_labels gave them
};

struct compaction_group {
    VECTOR(struct compaction_member) members; // in id order
    int64_t period_start;
    const char *description; // the host and labels that it stands for
};

// Zero-initialised is empty.
struct compaction_plan {
    VECTOR(struct compaction_group) groups; // oldest first; each has two profiles or more
    size_t undated_count; // left alone, because only a guessed time makes them old enough
    size_t repeat_count;  // left alone, because another profile holds their recording too
    struct arena text;
};

// Deinitialise the plan even after an error.
MUST_CHECK struct error *compaction_plan_make(struct compaction_plan *plan, struct store *store,
                                              const struct compaction_rule *rule);
void compaction_plan_deinit(struct compaction_plan *plan);

// Sorts the labels, and appends text that is the same only for the same labels.
void compaction_append_labels(struct buffer *out, label_list *labels);

// Merges the group in one transaction, and gives the new profile's id. That is 0, and nothing has
// changed, if another program has changed the group since it was planned.
MUST_CHECK struct error *compaction_run(struct store *store, const struct compaction_group *group,
                                        int64_t *merged_id);
