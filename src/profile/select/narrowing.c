#include "profile/select/narrowing.h"

#include "profile/select/time_range.h"

const char *pattern_option(enum pattern_kind kind)
{
    static const char *const names[PATTERN_KIND_COUNT] = {
        [PATTERN_FOCUS] = "focus", [PATTERN_IGNORE] = "ignore", [PATTERN_HIDE] = "hide"};
    return names[kind];
}

struct error *narrowing_add_pattern(struct narrowing *narrowing, enum pattern_kind kind,
                                    const char *text)
{
    // It would match everything, and usually comes from a shell variable that is not set.
    if (!*text)
        return error_new("--%s needs a regular expression, and this one is empty",
                         pattern_option(kind));
    regex_t *pattern = xmalloc(sizeof *pattern);
    int status = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (status == 0) {
        vector_push(&narrowing->patterns[kind], pattern);
        return NULL;
    }
    char cause[100];
    regerror(status, pattern, cause, sizeof cause);
    free(pattern);
    return error_new(
        "--%s '%s': %s; it is a regular expression, so put \\ before a ( [ * or + of a name",
        pattern_option(kind), text, cause);
}

struct error *narrowing_add_seconds(struct narrowing *narrowing, const char *text)
{
    struct filter_range range;
    struct error *error = time_range_parse(text, &range);
    bool is_valid = !error && !range.is_relative && strchr(text, ',') && range.first < range.last;
    error_free(error);
    if (!is_valid)
        return error_new(
            "--seconds takes FROM,TO since the first sample, such as 1.5,2 or 10, and not '%s'",
            text);
    range.last--;
    vector_push(&narrowing->seconds, range);
    return NULL;
}

bool narrowing_needs_threads(const struct narrowing *narrowing)
{
    const struct filter *filters = narrowing->filters.of;
    return filters[FILTER_COMMS].is_set || filters[FILTER_PID].is_set || filters[FILTER_TID].is_set;
}

bool narrowing_needs_samples(const struct narrowing *narrowing)
{
    const struct filter *filters = narrowing->filters.of;
    return narrowing_needs_threads(narrowing) || filters[FILTER_CPU].is_set ||
           filters[FILTER_TIME].is_set || narrowing->seconds.count || narrowing->conditions.count;
}

bool narrowing_drops_samples(const struct narrowing *narrowing)
{
    return narrowing_needs_samples(narrowing) || narrowing->patterns[PATTERN_FOCUS].count ||
           narrowing->patterns[PATTERN_IGNORE].count;
}

bool narrowing_is_active(const struct narrowing *narrowing)
{
    return narrowing_drops_samples(narrowing) || narrowing->patterns[PATTERN_HIDE].count ||
           narrowing->no_inline;
}

void narrowing_deinit(struct narrowing *narrowing)
{
    filters_deinit(&narrowing->filters);
    vector_deinit(&narrowing->seconds);
    vector_deinit(&narrowing->conditions);
    for (size_t kind = 0; kind < PATTERN_KIND_COUNT; kind++) {
        vector_each (pattern, &narrowing->patterns[kind]) {
            regfree(*pattern);
            free(*pattern);
        }
        vector_deinit(&narrowing->patterns[kind]);
    }
}
