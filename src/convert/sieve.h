// Applies the filters to one recording, and counts what each drops.
#pragma once

#include "convert/code_map.h"
#include "convert/filter.h"
#include "perfdata/recording.h"

// From the first timed sample to the last; both 0 while there is none.
struct time_span {
    uint64_t first_ns, last_ns;
};

static inline void time_span_include(struct time_span *span, uint64_t time_ns)
{
    if (time_ns && (!span->first_ns || time_ns < span->first_ns))
        span->first_ns = time_ns;
    span->last_ns = MAX_OF(span->last_ns, time_ns);
}

struct sieve {
    const struct filters *filters;
    struct code_map *code;
    struct time_span span; // the caller sets it if sieve_needs_span
    bool is_active;
    struct hash_map symbol_verdicts; // by location
    uint64_t dropped, dropped_by[FILTER_KIND_COUNT];
};

void sieve_init(struct sieve *sieve, const struct filters *filters, struct code_map *code);
// Whether a range is given in percent.
bool sieve_needs_span(const struct sieve *sieve);

// `thread` may be NULL.
bool sieve_keeps_sample(struct sieve *sieve, const struct record *record,
                        const struct thread *thread);
// For any record of a task, by the filters on name, pid, tid, cpu and time. Counts nothing.
bool sieve_keeps_task(const struct sieve *sieve, const struct record *record,
                      const struct thread *thread);

// Refuses a filter that this recording cannot answer, rather than store an empty profile.
MUST_CHECK struct error *sieve_check(const struct sieve *sieve, const struct recording_info *info);
void sieve_report(const struct sieve *sieve, struct diagnostics *diagnostics);
void sieve_deinit(struct sieve *sieve);
