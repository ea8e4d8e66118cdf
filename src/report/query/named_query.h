// The queries of sql/, which schema/queries.py takes apart when perf2db is built. A file's head
// holds its parameters and says what it reports on. perf2db writes a head of its own before the
// file's body.
#pragma once

#include "report/selection/scope.h"

struct query_parameter {
    const char *name, *default_sql;
};

struct named_query {
    const char *name, *summary;
    const char *when_empty; // what a recording needs for the query to have rows, or NULL
    const struct query_parameter *parameters; // ends with an empty one
    const char *body;
    table_set tables;                                    // those that it reads
    int format_version;                                  // the oldest that it runs on
    bool compares, ignores_events, keeps_profiles_apart; // as in a selection_request
    bool defaults_to_all; // of the profiles, rather than to the newest
};

struct query_setting {
    const char *name; // of a parameter
    struct value value;
};

extern const struct named_query named_queries[]; // ends with an empty one

const struct named_query *named_query_find(const char *name); // NULL if there is none
bool named_query_has_parameter(const struct named_query *named, const char *name);

// Runs the query on the scope, through scope_prepare_query. Values are bound. The setting
// function_name stands for all the functions that match it: see subjects.h.
MUST_CHECK struct error *named_query_start(const struct named_query *named, struct scope *scope,
                                           const struct query_setting *settings,
                                           size_t setting_count, struct query **query);
