// Reads the rows of one stored profile, with local ids.
#pragma once

#include "store/query.h"
#include "store/schema.h"
#include "store/store.h"

struct stored_profile {
    struct store *store;
    struct id_ranges ranges;
};

// Says that these profiles, which exist, will be read in this ascending order. Frees the list.
void stored_profiles_announce(struct store *store, id_list *ids);

// Fails if there is no such profile.
MUST_CHECK struct error *stored_profile_find(struct stored_profile *stored, struct store *store,
                                             int64_t profile_id);

// Calls `visit` with each row that the profile has in `table` and that meets `condition`, in id
// order. The condition is empty, or SQL that starts with " AND ". The row and its text last for
// that call. In an older database, newer columns are NULL and newer tables are empty.
MUST_CHECK struct error *stored_profile_read_where(const struct stored_profile *stored,
                                                   enum table table, const char *condition,
                                                   row_visitor *visit, void *context);

MUST_CHECK static inline struct error *stored_profile_read(const struct stored_profile *stored,
                                                           enum table table, row_visitor *visit,
                                                           void *context)
{
    return stored_profile_read_where(stored, table, "", visit, context);
}

// Makes local an id of `table` that a query gave; NULL becomes 0. False if it is not the profile's.
static inline bool stored_profile_local_id(const struct stored_profile *stored, enum table table,
                                           const struct value *id, uint32_t *local_id)
{
    uint64_t local = (uint64_t)id->integer - (uint64_t)stored->ranges.offset[table];
    *local_id = id->type == VALUE_NULL ? 0 : (uint32_t)local;
    return id->type == VALUE_NULL ||
           (id->type == VALUE_INTEGER && local - 1 < (uint64_t)stored->ranges.count[table]);
}
