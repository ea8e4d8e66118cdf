#include "cli/options/time_options.h"

#include "store/timestamp.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

enum {
    DAY = 24 * 60 * 60,
    MAX_AGE_DAYS = 36500,
    MICROSECONDS = 1000000,
};

// There is no "m": someone who means months would delete nearly everything.
static bool parse_age(const char *text, int64_t *seconds)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"s", 1},   {"min", 60},     {"h", 3600},
                 {"d", DAY}, {"w", 7L * DAY}, {"y", 365L * DAY}};
    char *unit;
    int64_t count = strtoll(text, &unit, 10);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i].name) == 0 && count > 0 &&
            count <= (int64_t)MAX_AGE_DAYS * DAY / units[i].seconds) {
            *seconds = count * units[i].seconds;
            return true;
        }
    return false;
}

struct error *age_parse_option(int64_t *seconds, const struct arguments *arguments,
                               const char *option)
{
    const char *text = arguments_value(arguments, option);
    if (!text || parse_age(text, seconds))
        return NULL;
    return error_new("--%s takes a whole number and s, min, h, d, w or y, such as 30d, from 1s to "
                     "100y; not '%s'",
                     option, text);
}

// Moves `text` past the part, if it is there.
static bool take_part(const char **text, const char *format, struct tm *parts)
{
    struct tm parsed = *parts;
    const char *rest = strptime(*text, format, &parsed);
    if (rest) {
        *parts = parsed;
        *text = rest;
    }
    return rest;
}

static bool parse_date(const char *text, int64_t *time)
{
    struct tm parts = {0};
    if (strspn(text, "0123456789") != strlen("YYYY") || !take_part(&text, "%Y-%m-%d", &parts))
        return false;
    int64_t fraction = 0;
    if ((take_part(&text, "T%H:%M", &parts) || take_part(&text, " %H:%M", &parts)) &&
        take_part(&text, ":%S", &parts) && *text == '.')
        for (int64_t unit = MICROSECONDS / 10; isdigit((unsigned char)*++text); unit /= 10)
            fraction += (*text - '0') * unit;
    if (!take_part(&text, " UTC", &parts))
        take_part(&text, " %z", &parts);
    struct tm given = parts;
    *time = ((int64_t)timegm(&parts) - given.tm_gmtoff) * MICROSECONDS + fraction;
    return !*text && parts.tm_mday == given.tm_mday; // timegm would take February 30
}

struct error *time_parse_option(int64_t *time, const struct arguments *arguments,
                                const char *option)
{
    const char *text = arguments_value(arguments, option);
    int64_t seconds;
    if (text && parse_age(text, &seconds))
        *time = timestamp_now() - seconds * MICROSECONDS;
    else if (text && !parse_date(text, time))
        return error_new("--%s takes a date such as 2024-05-01 or '2024-05-01 14:30', or an age in "
                         "s, min, h, d, w or y such as 2h; not '%s'",
                         option, text);
    if (text && *time < 1) // 0 would mean that there is no bound
        *time = 1;
    return NULL;
}
