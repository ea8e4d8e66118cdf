// What a report covers: the selected profiles and events of a database, narrowed as the user asked.
#pragma once

#include "profile/select/select.h"
#include "report/selection/selection.h"

struct scope {
    struct store *store; // where queries about the scope run: see scope_prepare_query
    const struct narrowing *narrowing;
    struct selection selection;
    enum profile_parts extra_parts; // that a caller wants scope_visit to read too

    // These are known once the profiles have been visited, or a query has been prepared.
    struct cost kept[SIDE_COUNT];
    id_list unusable; // profiles whose samples lack what the narrowing asks of them
    const char *lack; // what that is
    id_list merged;   // those that scope_require_samples left out
    struct store *scratch;
};

// One profile of a visit, with its threads. Its costs are those of the taken events that the
// narrowing keeps.
struct scoped_profile {
    const struct selected_profile *selected;
    const struct profile *profile;
    const struct cost_table *costs; // by stack, and by thread too if `by_thread`
    enum side side;
    bool by_thread;
};

// The name under which a cost's thread is shown. NULL unless threads are told apart.
static inline const char *scoped_thread_name(const struct scoped_profile *scoped,
                                             const struct cost_entry *entry)
{
    if (!scoped->by_thread)
        return NULL;
    const char *name = profile_thread_name(scoped->profile, entry->key.thread_id);
    return name ? name : "[unknown thread]";
}

// The request and the narrowing must outlive the scope, which must be deinitialised in any case.
MUST_CHECK struct error *scope_open(struct scope *scope, struct store *store,
                                    const struct selection_request *request,
                                    const struct narrowing *narrowing);

// For a question about single samples, waits or calls: leaves the merged profiles out, so that the
// warnings name them. Fails if no other is left. Call it before visiting.
MUST_CHECK struct error *scope_require_samples(struct scope *scope);

typedef struct error *scope_visitor(void *context, const struct scoped_profile *scoped);

// Calls `visit` for each profile and each side that it is on, oldest first. One profile is in
// memory at a time. Fails if a side has no sample.
MUST_CHECK struct error *scope_visit(struct scope *scope, bool by_thread, scope_visitor *visit,
                                     void *context);

// Makes `store` one on which a query that reads `tables` sees just the scope. If the scope is
// narrowed, or the database is older than `format_version`, that is a scratch database in which the
// profiles keep their ids and the selection's events have new ones. Visit the scope before this.
MUST_CHECK struct error *scope_prepare_query(struct scope *scope, table_set tables,
                                             int format_version);

// The large tables that a query of `tables` never reads under this narrowing.
table_set scope_unread_tables(const struct narrowing *narrowing, table_set tables);

// The cost of the taken events on a side, before narrowing.
struct cost scope_whole(const struct scope *scope, enum side side);

// How much the narrowing kept, such as "120 of 500 samples (24.1% of the cost)".
void scope_describe_kept(const struct scope *scope, enum side side, struct buffer *out);

// As selection_append_warnings, and also of profiles that could not be narrowed.
void scope_append_warnings(const struct scope *scope, struct buffer *out);

void scope_deinit(struct scope *scope);
