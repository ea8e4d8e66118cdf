// The derived events have no rows in samples. This makes such rows from their own tables, so that
// reports can treat every event alike: a wait is a sample at its start, whose period is its length.
#pragma once

#include "profile/select/row_condition.h"
#include "profile/select/select.h"

// Calls `visit` with an off_cpu_intervals_row for each part of the wait that lies in `times`, which
// narrowing_times has given. A wait without an end goes by its start.
void wait_visit_parts(const struct off_cpu_intervals_row *wait, const range_list *times,
                      row_visitor *visit, void *context);

// Whether all taken events are derived ones. The table samples is then not to be read, since
// --where may name columns that it lacks.
bool takes_only_derived_events(const struct selected_profile *selected);

// Calls `visit` with a samples_row for each sample of the taken derived events that the narrowing
// keeps, but for its patterns: the stack ids are the stored ones. The rows have no id, and are not
// in order of time. Only the part of a wait that lies in the selected times counts.
MUST_CHECK struct error *derived_samples_read(const struct selected_profile *selected,
                                              row_visitor *visit, void *context);
