// Copies the rows that a selected profile keeps of the tables outside the model: samples, what
// extends them, and waits.
#pragma once

#include "profile/select/select.h"
#include "store/load/load.h"

// Adds the kept rows of those `tables` that profile_write does not write. Call it first,
// since it tells the profile which stacks wait.
MUST_CHECK struct error *detail_rows_copy(struct selected_profile *selected, table_set tables,
                                          struct load *load);

typedef void table_row_visitor(void *context, enum table table, const void *row);

// Calls `visit` with the kept rows of `tables`, table by table. References to these rows are
// renumbered from 1 in the order of the visits. Rollups are given as stored, and not recomputed.
MUST_CHECK struct error *detail_rows_visit(const struct selected_profile *selected,
                                           table_set tables, table_row_visitor *visit,
                                           void *context);

typedef void sample_visitor(void *context, const struct samples_row *sample);

// Calls `visit` with each kept sample, whose ids are those of the selected profile. Those of
// derived events come last. A merged profile has none.
MUST_CHECK struct error *detail_rows_read_samples(const struct selected_profile *selected,
                                                  sample_visitor *visit, void *context);
