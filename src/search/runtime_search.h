// Finds the very file that a process mapped.
#pragma once

#include "search/finder.h"

struct runtime_search {
    struct found_file found;
    char *refusal; // why the most telling candidate was not used, or NULL. The caller frees it
};

// Looks on this machine only.
struct runtime_search find_runtime_file(const struct dso_query *query);

// The recorded path without " (deleted)". The caller frees it.
char *identity_plain_path(const struct dso_identity *identity);
