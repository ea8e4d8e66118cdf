// Timestamps as SQLite stores them and as queries give them: "2024-05-01 12:00:00.000000", in UTC.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct timestamp_text {
    char text[40];
};

int64_t timestamp_now(void); // in microseconds since 1970, as are the others
struct timestamp_text timestamp_format(int64_t microseconds);
// Also takes fewer decimals or none, and ignores what follows them.
bool timestamp_parse(const char *text, int64_t *microseconds);
