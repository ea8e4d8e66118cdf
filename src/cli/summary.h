// The closing summary of a profile, on standard error.
#pragma once

#include "import/coverage.h"

// `heading` starts the first line. `diagnostics` may be NULL.
void summary_print(const char *heading, const struct coverage *coverage,
                   const struct diagnostics *diagnostics);
