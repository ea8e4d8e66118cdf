// The row of `profiles` for a converted recording.
#pragma once

#include "import/conversion.h"

// Fills in what the recording and its conversion tell. Text stays theirs.
void profile_row_describe(struct profiles_row *row, const struct conversion *conversion);
