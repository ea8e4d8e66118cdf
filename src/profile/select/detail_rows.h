// Copies the rows that a selected profile keeps of the tables outside the model: samples, what
// extends them, and waits.
#pragma once

#include "profile/select/select.h"
#include "store/load/load.h"

// Adds the kept rows of those `tables` that profile_write leaves to others. `row_count` grows by
// those that tell of a thread at a time.
MUST_CHECK struct error *detail_rows_copy(const struct selected_profile *selected, table_set tables,
                                          struct load *load, uint64_t *row_count);

typedef void table_row_visitor(void *context, enum table table, const void *row);

// Calls `visit` with the kept rows of `tables`, table by table. A reference to one of them counts
// the rows that were visited. Rollups are given as they are stored, and not worked out anew.
MUST_CHECK struct error *detail_rows_visit(const struct selected_profile *selected,
                                           table_set tables, table_row_visitor *visit,
                                           void *context);

typedef void sample_visitor(void *context, const struct samples_row *sample);

// Calls `visit` with each kept sample, whose ids are those of the selected profile. Those of
// derived events come last. A merged profile has none.
MUST_CHECK struct error *detail_rows_read_samples(const struct selected_profile *selected,
                                                  sample_visitor *visit, void *context);
