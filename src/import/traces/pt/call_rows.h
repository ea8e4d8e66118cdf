// Writes a row of `calls` for each call that ends. The filters judge a call by its start.
#pragma once

#include "import/traces/pt/exact_costs.h"

struct call_rows {
    const struct exact_costs *costs; // a call is kept only if one of these events is
    struct sample_filter filter;     // not the conversion's, whose counts are of samples
    VECTOR(uint32_t) stack_ids;      // by path; 0 until it is needed
    uint64_t stored_count, open_count, dropped_count;
};

void call_rows_init(struct call_rows *rows, const struct exact_costs *costs);

void call_rows_begin(struct call_rows *rows, struct call_frame *frame,
                     const struct trace_moment *moment, uint64_t address);
void call_rows_end(struct call_rows *rows, const struct call_stack *stack,
                   const struct call_frame *frame, enum call_end end);
void call_rows_report(const struct call_rows *rows, struct diagnostics *diagnostics);
void call_rows_deinit(struct call_rows *rows);
