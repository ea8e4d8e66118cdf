// Whether a profile is provably older or newer than some time. A time that was guessed from a file
// proves nothing, but every recording was made before it was imported.
#pragma once

#include "base/buffer.h"

enum profile_age {
    PROFILE_OLDER,       // it started before that time
    PROFILE_NEWER,       // it started then or later
    PROFILE_AGE_UNKNOWN, // neither can be shown
};

// Appends a SQL condition, for either database and any format version, that holds if the row of
// `profiles` called `row` has that age. The time is in microseconds since 1970.
void profile_age_condition(struct buffer *sql, const char *row, enum profile_age age, int64_t time);
