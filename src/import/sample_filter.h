// Applies the filters to one recording, and counts what each drops.
#pragma once

#include "import/stacks/code_map.h"
#include "perfdata/recording.h"
#include "profile/select/filter.h"

struct sample_filter {
    const struct filters *filters;
    const struct recording_info *info;
    struct code_map *code;
    struct time_span span; // the caller sets it if sample_filter_needs_span
    bool is_active;
    struct hash_map symbol_verdicts; // by location
    VECTOR(bool) wanted_events;      // by index
    uint64_t dropped, dropped_by[FILTER_KIND_COUNT];
};

void sample_filter_init(struct sample_filter *sample_filter, const struct filters *filters,
                        const struct recording_info *info, struct code_map *code);
// Whether a range is given in percent.
bool sample_filter_needs_span(const struct sample_filter *sample_filter);

// `thread` may be NULL.
bool sample_filter_keeps_sample(struct sample_filter *sample_filter, const struct record *record,
                                const struct thread *thread);
// For any record of a task, by the filters on name, pid, tid, cpu and time. Counts nothing.
bool sample_filter_keeps_task(const struct sample_filter *sample_filter,
                              const struct record *record, const struct thread *thread);

// Refuses a filter that this recording cannot answer, rather than store an empty profile.
MUST_CHECK struct error *sample_filter_check(struct sample_filter *sample_filter,
                                             const struct recording_info *info);
void sample_filter_report(const struct sample_filter *sample_filter,
                          struct diagnostics *diagnostics);
void sample_filter_deinit(struct sample_filter *sample_filter);
