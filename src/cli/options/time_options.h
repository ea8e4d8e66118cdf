// Ages and points in time, which all commands spell alike.
#pragma once

#include "cli/command.h"

// Reads an age such as 30d. Leaves `seconds` alone if the option was not given.
MUST_CHECK struct error *age_parse_option(int64_t *seconds, const struct arguments *arguments,
                                          const char *option);

// Reads a date, a date and time, or an age, as microseconds since 1970. A time without a zone is in
// UTC, like those that perf2db shows. Leaves `time` alone if the option was not given.
MUST_CHECK struct error *time_parse_option(int64_t *time, const struct arguments *arguments,
                                           const char *option);
