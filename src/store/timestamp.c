#include "store/timestamp.h"

#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

enum {
    MICROSECONDS = 1000000
};

struct timestamp_text timestamp_format(int64_t microseconds)
{
    int fraction = (int)((microseconds % MICROSECONDS + MICROSECONDS) % MICROSECONDS);
    time_t seconds = (microseconds - fraction) / MICROSECONDS;
    struct tm parts;
    struct timestamp_text out;
    size_t length = strftime(out.text, sizeof out.text, "%4Y-%m-%d %T", gmtime_r(&seconds, &parts));
    snprintf(out.text + length, sizeof out.text - length, ".%06d", fraction);
    return out;
}

bool timestamp_parse(const char *text, int64_t *microseconds)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d %T", &parts);
    if (!rest)
        return false;
    *microseconds = (int64_t)timegm(&parts) * MICROSECONDS;
    if (*rest == '.')
        for (int64_t unit = MICROSECONDS / 10; isdigit((unsigned char)*++rest); unit /= 10)
            *microseconds += (*rest - '0') * unit;
    return true;
}

int64_t timestamp_now(void)
{
    return clock_ns(CLOCK_REALTIME) / 1000;
}
