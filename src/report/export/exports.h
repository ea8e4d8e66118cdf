// Writes the selected stacks in the formats of other tools. The caller checks `out` for errors.
#pragma once

#include "report/stack_source.h"

#include <stdio.h>

// One line a stack, "outer;inner PERIOD", as flamegraph.pl and speedscope read.
MUST_CHECK struct error *export_folded(struct stack_source *source, bool by_line, FILE *out);
// A gzipped profile.proto with lines and inlined frames.
MUST_CHECK struct error *export_pprof(struct stack_source *source, FILE *out);
