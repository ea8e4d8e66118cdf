// How many samples have a name and a line at their innermost frame, and which binaries lack them.
#pragma once

#include "base/diagnostics.h"
#include "import/frames.h"
#include "profile/call_tree.h"
#include "profile/cost_table.h"

struct dso_gap {
    const char *name, *problem, *remedy; // the last two may be NULL
    uint64_t unnamed_samples, lineless_samples;
    uint64_t unnamed_locations; // callers included
};

// Zero-initialised is empty.
struct coverage {
    uint64_t sample_count, named_samples, samples_with_line;
    VECTOR(struct dso_gap) gaps; // the worst first: names count before lines
    struct arena text;
};

void coverage_measure(struct coverage *coverage, const struct call_tree *tree,
                      const struct cost_table *stack_costs, const struct locations *locations,
                      const struct resolved *resolved, const struct frames *frames);

void coverage_report(const struct coverage *coverage, struct diagnostics *diagnostics);
// Whether coverage_report writes this kind.
bool coverage_owns_diagnostic(const char *kind);

void coverage_deinit(struct coverage *coverage);
