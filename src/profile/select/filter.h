// Which samples the user asked for, as given on the command line. Zero-initialised keeps all.
#pragma once

#include "base/buffer.h"
#include "base/interner.h"

#include <stdbool.h>

enum filter_kind {
    FILTER_COMMS,
    FILTER_DSOS,
    FILTER_SYMBOLS,
    FILTER_EVENT,
    FILTER_PID,
    FILTER_TID,
    FILTER_CPU,
    FILTER_TIME,
    FILTER_HOST_ONLY,
    FILTER_GUEST_ONLY,
    FILTER_KIND_COUNT,
};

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

// Both ends count. A relative range is in billionths of the time from first sample to last.
struct filter_range {
    uint64_t first, last;
    bool is_relative;
};

enum {
    WHOLE_RECORDING = 1000000000
};

struct filter {
    bool is_set;
    struct interner items; // names, or the ranges in one spelling
    VECTOR(struct filter_range) ranges;
};

struct filters {
    struct filter of[FILTER_KIND_COUNT];
};

// The option's name, without dashes.
const char *filter_option(enum filter_kind kind);

// Adds what one use of the option says, in perf's syntax. An error names the option and the value.
MUST_CHECK struct error *filters_add(struct filters *filters, enum filter_kind kind,
                                     const char *value);

// The range in absolute numbers, for a recording whose samples cover `span`.
struct filter_range filter_range_within(struct filter_range range, struct time_span span);
bool filter_has_number(const struct filter *filter, struct time_span span, uint64_t number);

// Appends a space and the sorted items, if there are any. Fingerprints depend on this spelling.
void filter_append_items(const struct filter *filter, char separator, struct buffer *text);
// Appends " --option value" for each, spelled the same however the filter was typed.
void filters_describe(const struct filters *filters, struct buffer *text);
void filters_deinit(struct filters *filters);
