// The options that set a named query's parameters.
#pragma once

#include "cli/command.h"
#include "report/query/named_query.h"

enum {
    DEFAULT_ROW_LIMIT = 20,
    MAX_SETTINGS = 12,
};

extern const struct option_spec query_setting_specs[];

struct query_settings {
    struct query_setting items[MAX_SETTINGS];
    size_t count;
    const char *dso;  // from its option
    size_t most_rows; // of a query that does not limit its rows itself; 0 for all
    bool is_limit_implied;
};

// Rows are limited unasked only `for_people`. An error is wrong usage.
MUST_CHECK struct error *query_settings_parse(struct query_settings *settings,
                                              const struct named_query *named,
                                              const struct arguments *arguments, bool for_people);
// Appends " --limit" and so on.
void query_settings_list_options(const struct named_query *named, struct buffer *out);
