// What to make of a hardware trace, in the letters of perf's --itrace. Zero-initialised is the
// default: all calls of an Intel PT trace, and all records of an ARM SPE trace.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum period_unit {
    PERIOD_DEFAULT,
    PERIOD_INSTRUCTIONS,
    PERIOD_TICKS,
    PERIOD_NANOSECONDS,
};

struct itrace {
    char letters[24]; // each once, in a fixed order
    uint64_t period;  // of i
    enum period_unit unit;
    uint32_t stack_depth;  // of g; 0 for whole stacks
    uint32_t branch_count; // of l
};

// An error names the letter that is wrong or not supported.
MUST_CHECK struct error *itrace_parse(struct itrace *itrace, const char *text);

// Refuses a letter that is not among `letters`, which are those that apply to such a trace.
MUST_CHECK struct error *itrace_check(const struct itrace *itrace, const char *letters,
                                      const char *trace_name);

static inline bool itrace_has(const struct itrace *itrace, char letter)
{
    return strchr(itrace->letters, letter);
}

// Appends " --itrace SPEC", spelled the same however it was typed; nothing for the default.
void itrace_describe(const struct itrace *itrace, struct buffer *text);
