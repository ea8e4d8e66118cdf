// Labels often come from files and scripts. White space or a byte order mark around a key or value
// is no part of it, even in a label that was stored with it.
#pragma once

#include "store/store.h"

struct connection;

// The key or value in the first `size` bytes of `text`. The caller frees it.
char *label_trim(const char *text, size_t size);

// Appends the ids of the profiles that have the label.
MUST_CHECK struct error *store_find_labelled(struct store *store, const struct label *label,
                                             id_list *found);
MUST_CHECK struct error *labels_find(struct connection *connection, const struct label *label,
                                     id_list *found);

// In these two, a later label takes the place of an earlier one with the same key.
// Replaces the profile's labels that have these keys.
MUST_CHECK struct error *profile_set_labels(struct connection *connection, int64_t profile_id,
                                            const struct label *labels, size_t label_count);
// Keeps the profile's labels, and warns of each new one that contradicts them.
MUST_CHECK struct error *profile_add_labels(struct connection *connection, int64_t profile_id,
                                            const struct label *labels, size_t label_count,
                                            size_t *added_count);
// Gives `to` those labels of `from` whose keys it lacks, and warns of those that it contradicts.
MUST_CHECK struct error *profile_inherit_labels(struct connection *connection, int64_t to,
                                                int64_t from);
