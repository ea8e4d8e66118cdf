// Reads the stored profiles that a request may be about, with their events. It leaves out most of
// the others, so that a question about a few profiles is no slower in a large database.
#pragma once

#include "report/selection/selection.h"

// Sets the selection's candidates, events and stored_count. Each candidate is on every side.
MUST_CHECK struct error *candidates_read(struct selection *selection, struct store *store);
