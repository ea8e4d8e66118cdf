// The closing summary of a profile, on standard error.
#pragma once

#include "import/coverage.h"

// `heading` starts the first line. `diagnostics` may be NULL. Tells whether it advised
// running `perf2db symbolize`.
bool summary_print(const char *heading, const struct coverage *coverage,
                   const struct diagnostics *diagnostics);
