// One profile while it is added to a merge. This is shared by the files of this folder only.
#pragma once

#include "profile/merge/merge.h"

struct added_profile {
    struct merge *merge;
    const struct profile *profile;
    uint32_t recordings_before; // its own follow these in the merge
    // For each of its ids, the id in the merge, or 0 while it has none.
    uint32_t *event_ids, *thread_ids, *dso_ids, *location_ids, *stack_ids;
    struct buffer key;
};

// Appends text to a key, so that NULL and "" differ.
static inline void key_append_text(struct buffer *key, const char *text)
{
    buffer_append_char(key, (char)(text != NULL));
    if (text)
        buffer_append(key, text, strlen(text) + 1);
}

// Sets to NULL each text and number of `kept` that `other` does not share. Ids stay.
void row_keep_common(void *kept, enum table table, const void *other);

// These set event_ids, and location_ids and stack_ids.
void merge_events(struct added_profile *added);
void merge_code(struct added_profile *added);
// Once the costs are totalled.
void merge_finish_events(struct merge *merge);

// These add the row to the merge if it is not there yet, and give its id. 0 stays 0.
uint32_t merge_dso(struct added_profile *added, uint32_t id);
uint32_t merge_thread(struct added_profile *added, uint32_t id);
