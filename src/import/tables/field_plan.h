// Turns a tracepoint's raw data into a JSON object. Its format is compiled once, to a list of
// steps that each sample runs through. libtraceevent is not used: it trusts its input.
#pragma once

#include "base/buffer.h"
#include "perfdata/record.h"

struct field_plan;

// NULL if the format is malformed.
struct field_plan *field_plan_new(const struct trace_format *format);
void field_plan_free(struct field_plan *plan); // takes NULL too

// A field that lies outside `raw` becomes null, and makes the result false.
bool field_plan_run(const struct field_plan *plan, struct cursor raw, struct buffer *json);
