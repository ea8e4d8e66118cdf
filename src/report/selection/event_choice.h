// The part of a selection that looks at events. It also defines selection_settle.
#pragma once

#include "report/selection/selection.h"

// The chosen side's newest profile with samples, of the event if one was named. Failing that it is
// one without samples, or NULL.
const struct candidate *event_choice_find_newest(struct selection *selection, bool *is_sampled);
// Leaves only that one on the chosen side.
MUST_CHECK struct error *event_choice_keep_newest(struct selection *selection);
