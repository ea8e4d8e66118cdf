// Which samples and frames of a profile a report keeps. Zero-initialised keeps all.
#pragma once

#include "profile/select/filter.h"

#include <regex.h>

enum pattern_kind {
    PATTERN_FOCUS,  // a stack must have a match for each of these
    PATTERN_IGNORE, // and for none of these
    PATTERN_HIDE,   // frames that match are taken out
    PATTERN_KIND_COUNT,
};

struct narrowing {
    struct filters filters;              // on comms, pid, tid, cpu and time
    VECTOR(struct filter_range) seconds; // nanoseconds since the first sample
    VECTOR(const char *) conditions;     // SQL on sample_details; the text is the caller's
    VECTOR(regex_t *) patterns[PATTERN_KIND_COUNT];
    bool no_inline;
};

// The option's name, without dashes.
const char *pattern_option(enum pattern_kind kind);

// Errors name the option and the value.
MUST_CHECK struct error *narrowing_add_pattern(struct narrowing *narrowing, enum pattern_kind kind,
                                               const char *text);
// FROM,TO, of which either may be left out. TO itself is not in the range.
MUST_CHECK struct error *narrowing_add_seconds(struct narrowing *narrowing, const char *text);

// Whether it goes by the thread's name or ids.
bool narrowing_needs_threads(const struct narrowing *narrowing);
// Whether it goes by more than a sample's stack.
bool narrowing_needs_samples(const struct narrowing *narrowing);
// Whether it can leave samples out, as opposed to only frames.
bool narrowing_drops_samples(const struct narrowing *narrowing);
bool narrowing_is_active(const struct narrowing *narrowing);

void narrowing_deinit(struct narrowing *narrowing);
