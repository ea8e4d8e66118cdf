// Reads and changes one stored profile, on a connection that the caller has.
#pragma once

#include "store/backend.h"

// profiles.no_inline of a version-1 profile, whose filters began with that option.
#define VERSION_1_NO_INLINE "coalesce(filters LIKE '--no-inline%', FALSE)"

// Fails if there is no such profile. Within a transaction `lock` keeps others from changing it.
MUST_CHECK struct error *profile_read_ranges(struct connection *connection, int64_t profile_id,
                                             bool lock, struct id_ranges *ranges);
// The same for an id that need not be in profiles.
MUST_CHECK struct error *profile_read_id_ranges(struct connection *connection, int64_t profile_id,
                                                struct id_ranges *ranges);

// Takes a row of id_ranges: its table_name, first_id and last_id.
void id_ranges_note(struct id_ranges *ranges, const struct value *row);
// Appends the SELECT clause whose values row_fill turns into a row with local ids. That fails for a
// value that perf2db cannot have stored.
void table_append_select(struct buffer *sql, enum table table, int format_version);
bool row_fill(void *row, enum table table, const struct value *values,
              const struct id_ranges *ranges);

// As stored_profile_read_where.
MUST_CHECK struct error *profile_read_table(struct connection *connection,
                                            const struct id_ranges *ranges, enum table table,
                                            const char *condition, row_visitor *visit,
                                            void *context);

MUST_CHECK struct error *profile_delete_rows(struct connection *connection,
                                             const struct id_ranges *ranges, enum table table);
// The same, and deletes the table's entry in id_ranges.
MUST_CHECK struct error *profile_clear_table(struct connection *connection,
                                             const struct id_ranges *ranges, enum table table);
MUST_CHECK struct error *profile_delete(struct connection *connection, int64_t profile_id);

// `text` as it is stored: valid UTF-8. The value lasts as long as the buffer.
struct value stored_text(struct buffer *buffer, const char *text);
