// The profiles of a database, in the order in which they were imported. One that `perf2db compact`
// made stands where the newest of its parts stood. Zero-initialised is empty.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "store/store.h"

struct profile_id {
    int64_t id;
    const char *fingerprint;
    bool is_complete;
};

struct profile_ids {
    VECTOR(struct profile_id) all;
    struct arena text;
};

MUST_CHECK struct error *profile_ids_read(struct profile_ids *profiles, struct store *store);
void profile_ids_deinit(struct profile_ids *profiles);
