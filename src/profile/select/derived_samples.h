// The derived events have no rows in samples. This makes such rows from their own tables, so that
// reports can treat every event alike: a wait is a sample at its start, whose period is its length.
#pragma once

#include "profile/select/row_condition.h"

// Calls `visit` with an off_cpu_intervals_row for each part of the wait that lies in `times`, which
// narrowing_times has given. A wait without an end goes by its start.
void wait_visit_parts(const struct off_cpu_intervals_row *wait, const range_list *times,
                      row_visitor *visit, void *context);

// Calls `visit` with a samples_row for each sample of the taken derived events that the narrowing
// keeps. --focus, --ignore and --hide are not applied, so the stack ids are the stored ones. The
// rows have no id and are not in order of time. A wait is cut to the selected times.
MUST_CHECK struct error *derived_samples_read(const struct selected_profile *selected,
                                              row_visitor *visit, void *context);
