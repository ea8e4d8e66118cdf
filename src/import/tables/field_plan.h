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

// One of the event's own fields, or NULL. It lasts as long as the plan.
const struct step *field_plan_find(const struct field_plan *plan, const char *name);
// False if the field is no number, or lies outside `raw`.
bool field_read_number(const struct step *field, const struct cursor *raw, int64_t *number);
// Without the NUL that ends it. Empty if it lies outside `raw`.
struct span field_read_text(const struct step *field, struct cursor raw);
