#include "cli/summary.h"

#include "base/text.h"
#include "cli/message.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_BINARIES_SHOWN = 3,
    UNNAMED_PERMILLE_WORTH_ADVICE = 1,
    LINELESS_PERCENT_WORTH_ADVICE = 5,
};

// Rounded down, so that 100% means all.
static double percent(uint64_t part, uint64_t whole)
{
    return floor((double)part * 1000 / (double)whole) / 10;
}

// One line of the summary.
struct advice {
    const char *lack, *problem, *remedy; // `lack` is NULL for a gap that is too small to show
    uint64_t samples;
};

static struct advice advice_for(const struct dso_gap *gap, uint64_t sample_count)
{
    if (gap->unnamed_samples * 1000 >= sample_count * UNNAMED_PERMILLE_WORTH_ADVICE) {
        bool explains = gap->problem && !gap->lacks_only_lines;
        return (struct advice){"name",
                               explains ? gap->problem : "its symbols do not cover these addresses",
                               explains ? gap->remedy : NULL, gap->unnamed_samples};
    }
    if (gap->problem && gap->lineless_samples * 100 >= sample_count * LINELESS_PERCENT_WORTH_ADVICE)
        return (struct advice){"line", gap->problem, gap->remedy, gap->lineless_samples};
    return (struct advice){0};
}

static void print_advice(const char *name, struct advice advice, struct advice before)
{
    if (advice.remedy && text_equal(advice.remedy, before.remedy))
        advice.remedy = "same remedy";
    message_note("  %s: %" PRIu64 " %s no %s: %s%s%s", name, advice.samples,
                 advice.samples == 1 ? "sample has" : "samples have", advice.lack, advice.problem,
                 advice.remedy ? "; " : "", advice.remedy ? advice.remedy : "");
}

static bool print_gaps(const struct coverage *coverage)
{
    size_t shown = 0, more = 0;
    struct advice before = {0};
    bool advises_symbolize = false;
    vector_each (gap, &coverage->gaps) {
        struct advice advice = advice_for(gap, coverage->sample_count);
        if (advice.lack && shown < MOST_BINARIES_SHOWN) {
            print_advice(gap->name, advice, before);
            advises_symbolize |= advice.remedy && strstr(advice.remedy, "perf2db symbolize");
            before = advice;
            shown++;
        } else if (advice.lack || gap->unnamed_samples) {
            more++;
        }
    }
    if (more)
        message_note("  %s%zu %s: see problem and remedy in the table dsos", shown ? "and " : "",
                     more,
                     shown       ? "more"
                     : more == 1 ? "binary lacks a few names"
                                 : "binaries lack a few names");
    return advises_symbolize;
}

bool summary_print(const char *heading, const struct coverage *coverage,
                   const struct diagnostics *diagnostics)
{
    uint64_t count = coverage->sample_count;
    bool advises_symbolize = false;
    if (count) {
        message_note("%s: %" PRIu64 " sample%s, %.1f%% with a symbol, %.1f%% with a line", heading,
                     count, count == 1 ? "" : "s", percent(coverage->named_samples, count),
                     percent(coverage->samples_with_line, count));
        advises_symbolize = print_gaps(coverage);
    } else {
        message_note("%s: no samples", heading);
    }
    if (diagnostics)
        vector_each (diagnostic, &diagnostics->all)
            if (diagnostic->severity == SEVERITY_WARNING)
                message_note("  %" PRIu64 " %s", diagnostic->count, diagnostic->detail);
    return advises_symbolize;
}
