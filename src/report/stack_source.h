// The cost of each stack that a report covers, a profile at a time. It comes from the rollups;
// samples are read only for a condition or to tell threads apart.
#pragma once

#include "profile/profile.h"
#include "report/selection.h"

struct stack_source {
    struct store *store;
    const char *condition; // on sample_details, or NULL
    bool by_thread;
    struct selection selection;
    uint64_t sample_count; // on the chosen side
};

struct profile_stacks {
    enum side side;
    const struct profile *profile;
    const struct cost_table *costs;
    uint32_t event_id;
    bool by_thread;
};

// The name under which a cost's thread is shown. NULL unless threads are told apart.
static inline const char *profile_stacks_thread(const struct profile_stacks *stacks,
                                                const struct cost_entry *entry)
{
    if (!stacks->by_thread)
        return NULL;
    const char *name = profile_thread_name(stacks->profile, entry->key.thread_id);
    return name ? name : "[unknown thread]";
}

// Settles the selection among the events of which some sample meets the condition. Deinitialise
// the source in any case.
MUST_CHECK struct error *stack_source_open(struct stack_source *source, struct store *store,
                                           const struct selection_request *request,
                                           const char *condition, bool by_thread);

// Calls `visit` for each selected profile that has costs.
MUST_CHECK struct error *stack_source_visit(struct stack_source *source,
                                            void (*visit)(void *context,
                                                          const struct profile_stacks *stacks),
                                            void *context);
void stack_source_deinit(struct stack_source *source);
