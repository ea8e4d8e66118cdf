// Puts what the symbolizer found into a profile. An import and `symbolize` both end here, which is
// why they give the same rows.
#pragma once

#include "import/coverage.h"
#include "store/load/load.h"

// Sets the profile's dsos, addresses and frames, measures `coverage`, and adds the rows of the
// NAMED tables to the load. The text of `resolved` may be that of the profile's present frames.
void naming_finish(const struct locations *locations, const struct resolved *resolved,
                   struct coverage *coverage, struct load *load);
