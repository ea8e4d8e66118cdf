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
    int64_t older_than_seconds; // by started_at; 0 is no condition
};

// Sets `deleted`, which the caller frees in any case. Without a condition it deletes nothing.
MUST_CHECK struct error *store_delete_profiles(struct store *store,
                                               const struct profile_selection *selection,
                                               id_list *deleted);
