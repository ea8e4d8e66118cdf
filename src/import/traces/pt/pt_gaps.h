// Counts the places where an Intel PT trace could not be followed, and says how to avoid them.
// Zero-initialised is empty.
#pragma once

#include "import/traces/pt/traced_code.h"
#include "trace/pt/flow.h"

struct pt_gaps {
    uint64_t by_cause[GAP_CAUSE_COUNT], by_missing_code[MISSING_CODE_COUNT];
    struct interner missing_files;
    uint64_t skipped_size;
};

void pt_gaps_add_missing_code(struct pt_gaps *gaps, struct traced_code *code, uint64_t address);

// Gives the number of places where trace is missing or was skipped.
uint64_t pt_gaps_report(const struct pt_gaps *gaps, const struct pt_settings *settings,
                        const struct call_tracker *tracker, uint64_t trace_size,
                        struct diagnostics *diagnostics);

void pt_gaps_deinit(struct pt_gaps *gaps);
