// Tells the user what an input is that is no recording, and what to do about it.
#pragma once

#include "base/cursor.h"

// `start` is the input's first bytes, up to a few hundred.
MUST_CHECK struct error *foreign_input_error(struct span start);
