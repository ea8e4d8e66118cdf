// The cost of each stack that a report covers, a profile at a time. It comes from the rollups;
// samples are read only for a condition or to tell threads apart.
#pragma once

#include "profile/cost.h"
#include "report/selection.h"
#include "report/stack_table.h"

struct stack_cost {
    int64_t event_id;
    int64_t stack;   // in a visit, an index of the table's stacks: 0 if the samples have none
    uint32_t thread; // its name in `texts`; 0 unless threads are told apart
    struct cost cost;
};

struct stack_source {
    struct store *store;
    const char *condition; // on sample_details, or NULL
    bool by_thread;

    struct selection selection;
    struct interner texts;
    VECTOR(struct stack_cost) costs; // in order of event
    uint64_t sample_count;           // on the chosen side
};

struct profile_stacks {
    enum side side;
    const struct stack_table *table;
    const struct stack_cost *costs;
    size_t cost_count;
};

// Set the first three fields and zero the rest. Settles the selection among the events of which
// some sample meets the condition. Deinitialise the source in any case.
MUST_CHECK struct error *stack_source_open(struct stack_source *source,
                                           const struct selection_request *request);
// Calls `visit` for each selected profile that has costs.
MUST_CHECK struct error *stack_source_visit(struct stack_source *source,
                                            void (*visit)(void *context,
                                                          const struct profile_stacks *stacks),
                                            void *context);
void stack_source_deinit(struct stack_source *source);
