// The part of a selection that looks at events. It also defines selection_settle.
#pragma once

#include "report/selection/selection.h"

// Leaves on the chosen side only the newest profile with samples, of the event if one was named.
MUST_CHECK struct error *event_choice_keep_newest(struct selection *selection);
