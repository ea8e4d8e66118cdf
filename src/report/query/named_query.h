// The queries of sql/, built in. A file runs as it is; to run it with the user's choices, these of
// its common table expressions are rewritten:
//
//   chosen, base      the ids of the events to report on, and to compare with
//   chosen_profiles   the ids of the profiles, in a query that is about no event
//   params            one value a line, as "    DEFAULT AS name"
//
// Each ends with the first line that starts with a parenthesis.
#pragma once

#include "report/selection.h"
#include "store/query.h"

struct named_query {
    const char *name;
    const char *sql;        // its first line is a comment that sums it up
    const char *when_empty; // what a recording needs for the query to have rows, or NULL
    bool defaults_to_all;   // of the profiles, rather than to the newest
};

struct query_setting {
    const char *name; // of a column of params
    struct value value;
};

extern const struct named_query named_queries[]; // ends with an empty one

const struct named_query *named_query_find(const char *name); // NULL if there is none
bool named_query_has_table(const struct named_query *named, const char *name);
bool named_query_has_parameter(const struct named_query *named, const char *name);

// The query must have each setting's parameter. Values are bound, and must outlive the query.
MUST_CHECK struct error *named_query_start(const struct named_query *named, struct store *store,
                                           const struct selection *selection,
                                           const struct query_setting *settings,
                                           size_t setting_count, struct query **query);

// Fails, and offers similar names, unless a selected profile has a "function" or "dso", as
// `kind` says, of this name.
MUST_CHECK struct error *named_query_check_name(struct store *store,
                                                const struct selection *selection, const char *kind,
                                                const char *name);
