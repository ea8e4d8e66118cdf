// A small profile costs a server more in statements than in rows. So once a reader has said which
// profiles it will read, each table is fetched for a window of them at once, when it is first read.
// Anything that is large, or not as perf2db stored it, is left to the usual statement.
#pragma once

#include "store/backend.h"

// NULL unless the profile is among those that were announced. Valid until the next call.
MUST_CHECK struct error *read_ahead_ranges(struct connection *connection, int64_t profile_id,
                                           const struct id_ranges **ranges);

// Visits the profile's rows of the table, if it can.
MUST_CHECK struct error *read_ahead_table(struct connection *connection, int64_t profile_id,
                                          enum table table, row_visitor *visit, void *context,
                                          bool *is_done);

void read_ahead_free(struct read_ahead *ahead); // takes NULL too
