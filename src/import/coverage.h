// How many samples have a name and a line at their innermost frame, and which binaries lack them.
#pragma once

#include "import/stacks/locations.h"

struct dso_gap {
    const char *name, *problem, *remedy; // the last two may be NULL
    bool lacks_only_lines;
    uint64_t unnamed_samples, lineless_samples;
    uint64_t unnamed_locations; // callers included
};

// Zero-initialised is empty.
struct coverage {
    uint64_t sample_count, named_samples, samples_with_line;
    VECTOR(struct dso_gap) gaps; // the worst first: names count before lines
    struct arena text;
};

void coverage_measure(struct coverage *coverage, const struct profile *profile,
                      const struct resolved *resolved);

// Replaces what an earlier report has put into `diagnostics`.
void coverage_report(const struct coverage *coverage, struct diagnostics *diagnostics);

void coverage_deinit(struct coverage *coverage);
