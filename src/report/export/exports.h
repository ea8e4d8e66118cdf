// Writes the selected stacks in the formats of other tools. The caller checks `out` for errors.
#pragma once

#include "report/selection/scope.h"

#include <stdio.h>

// One line a stack, "outer;inner PERIOD", as flamegraph.pl and speedscope read.
MUST_CHECK struct error *export_folded(struct scope *scope, bool by_line, bool by_thread,
                                       FILE *out);
// A gzipped profile.proto with lines and inlined frames.
MUST_CHECK struct error *export_pprof(struct scope *scope, bool by_thread, FILE *out);
// The Firefox Profiler's gzipped JSON, with every sample's thread and time.
MUST_CHECK struct error *export_firefox(struct scope *scope, FILE *out);
