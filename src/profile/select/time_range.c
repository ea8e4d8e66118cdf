#include "profile/select/time_range.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    SECOND_DECIMALS = 9,
    PERCENT_DECIMALS = 7, // so that 100% is WHOLE_RECORDING
    NS_PER_SECOND = 1000000000,
};

// Reads a decimal number times 10^decimals. A double would round nanoseconds.
static bool take_decimal(const char **text, int decimals, uint64_t *value)
{
    bool has_digit = false, has_point = false, overflows = false;
    for (*value = 0; isdigit((unsigned char)**text) || (**text == '.' && !has_point); ++*text) {
        if (**text == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        decimals -= has_point;
        overflows |= __builtin_mul_overflow(*value, 10, value) ||
                     __builtin_add_overflow(*value, **text - '0', value);
    }
    for (int i = 0; i < decimals; i++)
        overflows |= __builtin_mul_overflow(*value, 10, value);
    return has_digit && decimals >= 0 && !overflows;
}

static bool take(const char **text, char expected)
{
    bool found = **text == expected;
    *text += found;
    return found;
}

static bool take_percent(const char **text, uint64_t *value)
{
    return take_decimal(text, PERCENT_DECIMALS, value) && take(text, '%') &&
           *value <= WHOLE_RECORDING;
}

static bool parse_relative(const char *text, struct filter_range *range)
{
    uint64_t share;
    if (!take_percent(&text, &share))
        return false;
    if (take(&text, '-')) {
        range->first = share;
        return take_percent(&text, &range->last) && !*text;
    }
    int64_t slice = 1;
    if (*text && !(take(&text, '/') && text_to_integer(text, 1, WHOLE_RECORDING, &slice)))
        return false;
    range->last = share * (uint64_t)slice;
    range->first = range->last - share;
    return range->last <= WHOLE_RECORDING;
}

static bool parse_seconds(const char *text, struct filter_range *range)
{
    range->last = UINT64_MAX;
    if (*text != ',' && !take_decimal(&text, SECOND_DECIMALS, &range->first))
        return false;
    if (take(&text, ',') && *text && !take_decimal(&text, SECOND_DECIMALS, &range->last))
        return false;
    return !*text;
}

struct error *time_range_parse(const char *text, struct filter_range *range)
{
    *range = (struct filter_range){.is_relative = strchr(text, '%') != NULL};
    if (!(range->is_relative ? parse_relative(text, range) : parse_seconds(text, range)))
        return error_new("expected START,STOP in seconds as perf script shows them, "
                         "or a part such as 10%%-30%% or 10%%/2");
    return range->first > range->last ? error_new("it ends before it starts") : NULL;
}

char *time_range_to_text(struct filter_range range)
{
    if (range.is_relative)
        return xasprintf("%.9g%%-%.9g%%", (double)range.first * 100 / WHOLE_RECORDING,
                         (double)range.last * 100 / WHOLE_RECORDING);
    struct buffer text = {0};
    buffer_printf(&text, "%" PRIu64 ".%09" PRIu64 ",", range.first / NS_PER_SECOND,
                  range.first % NS_PER_SECOND);
    if (range.last != UINT64_MAX)
        buffer_printf(&text, "%" PRIu64 ".%09" PRIu64, range.last / NS_PER_SECOND,
                      range.last % NS_PER_SECOND);
    return buffer_take(&text);
}
