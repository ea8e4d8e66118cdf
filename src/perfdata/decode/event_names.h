// Names and units for events, from their attrs.
#pragma once

#include "base/buffer.h"
#include "perfdata/record.h"

// Appends the name that perf gives an event for which the recording has none.
void event_append_name(struct buffer *name, const struct perf_event_attr *attr, const char *pmu);

// What the period of a named event counts.
const char *event_unit(const struct recorded_event *event);

// The period of samples that do not give theirs: 1 if it is not known.
uint64_t event_implied_period(const struct perf_event_attr *attr);

// Whether each sample of a named event is a branch from its ip to its addr.
bool event_is_one_branch(const struct recorded_event *event);

// The name of a PMU whose type is the same on every machine, or NULL.
const char *fixed_pmu_name(uint32_t type);

// The clock of an attr's `clockid` as `perf record -k` spells it, or NULL.
const char *clock_name(int32_t clock_id);
