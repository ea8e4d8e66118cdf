// Changes to stored profiles. Each call is one transaction.
#pragma once

#include "store/store.h"

// `name` may be NULL.
MUST_CHECK struct error *store_label_profile(struct store *store, int64_t profile_id,
                                             const char *name, const struct label *labels,
                                             size_t label_count);

// The profiles that meet every condition that is given.
struct profile_selection {
    id_list ids; // any of these, which must all exist
    label_list labels;
    int64_t older_than_seconds; // provably so; 0 is no condition
};

// Sets `deleted`, and `undated` to those that were kept because only a guessed time makes them old
// enough. The caller frees both in any case. Without a condition it deletes nothing.
MUST_CHECK struct error *store_delete_profiles(struct store *store,
                                               const struct profile_selection *selection,
                                               id_list *deleted, id_list *undated);

// Shrinks a SQLite file of which more than half is free. If that fails, it only says so.
void store_give_space_back(struct store *store);
