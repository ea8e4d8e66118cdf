// Finds the very file that a process mapped.
#pragma once

#include "search/finder.h"

// Why a candidate was not used.
enum refusal_kind {
    REFUSED_AS_UNFIT,
    REFUSED_AS_UNPROVEN, // it may be the right one
    REFUSED_BY_PERMISSIONS,
};

struct runtime_search {
    struct found_file found;
    uint64_t image_offset; // the recorded file offset of the found file's first byte
    char *refusal;         // about the first candidate, or NULL. The caller frees it
    enum refusal_kind refusal_kind;
};

// Looks on this machine only.
struct runtime_search find_runtime_file(const struct dso_query *query);

// The recorded path without " (deleted)". The caller frees it.
char *identity_plain_path(const struct dso_identity *identity);
