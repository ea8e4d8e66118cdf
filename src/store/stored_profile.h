// Reads and changes one stored profile, on a connection that the caller has.
#pragma once

#include "store/backend.h"

// Fails if there is no such profile. Within a transaction `lock` keeps others from changing it.
MUST_CHECK struct error *profile_read_ranges(struct connection *connection, int64_t profile_id,
                                             bool lock, struct id_ranges *ranges);

// As stored_profile_read.
MUST_CHECK struct error *profile_read_table(struct connection *connection,
                                            const struct id_ranges *ranges, enum table table,
                                            void (*visit)(void *context, const void *row),
                                            void *context);

// Deletes the profile's rows in one table, and their entry in id_ranges.
MUST_CHECK struct error *profile_clear_table(struct connection *connection,
                                             const struct id_ranges *ranges, enum table table);
MUST_CHECK struct error *profile_delete(struct connection *connection, int64_t profile_id);

// A later label replaces an earlier one with the same key.
MUST_CHECK struct error *profile_set_labels(struct connection *connection, int64_t profile_id,
                                            const struct label *labels, size_t label_count);
// Gives `to` those labels of `from` whose keys it lacks.
MUST_CHECK struct error *profile_inherit_labels(struct connection *connection, int64_t to,
                                                int64_t from);

// `text` as it is stored: valid UTF-8. The value lasts as long as the buffer.
struct value stored_text(struct buffer *buffer, const char *text);
