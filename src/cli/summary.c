#include "cli/summary.h"

#include "cli/message.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_BINARIES_SHOWN = 3,
    LINELESS_PERCENT_WORTH_ADVICE = 5,
};

// Rounded down, so that 100% means all.
static double percent(uint64_t part, uint64_t whole)
{
    return floor((double)part * 1000 / (double)whole) / 10;
}

static void print_gap(const struct dso_gap *gap, uint64_t samples, const char *lack)
{
    const char *problem = gap->problem ? gap->problem : "its symbols do not cover these addresses";
    message_note("  %s: %" PRIu64 " %s no %s: %s%s%s", gap->name, samples,
                 samples == 1 ? "sample has" : "samples have", lack, problem,
                 gap->remedy ? "; " : "", gap->remedy ? gap->remedy : "");
}

static void print_gaps(const struct coverage *coverage)
{
    size_t shown = 0, more = 0;
    vector_each (gap, &coverage->gaps) {
        bool lacks_lines =
            gap->problem &&
            gap->lineless_samples * 100 >= coverage->sample_count * LINELESS_PERCENT_WORTH_ADVICE;
        if (!gap->unnamed_samples && !lacks_lines)
            continue;
        if (shown++ >= MOST_BINARIES_SHOWN)
            more++;
        else if (gap->unnamed_samples)
            print_gap(gap, gap->unnamed_samples, "name");
        else
            print_gap(gap, gap->lineless_samples, "line");
    }
    if (more)
        message_note("  and %zu more: see problem and remedy in the table dsos", more);
}

void summary_print(const char *heading, const struct coverage *coverage,
                   const struct diagnostics *diagnostics)
{
    uint64_t count = coverage->sample_count;
    if (count) {
        message_note("%s: %" PRIu64 " sample%s, %.1f%% with a symbol, %.1f%% with a line", heading,
                     count, count == 1 ? "" : "s", percent(coverage->named_samples, count),
                     percent(coverage->samples_with_line, count));
        print_gaps(coverage);
    } else {
        message_note("%s: no samples", heading);
    }
    if (diagnostics)
        vector_each (diagnostic, &diagnostics->all)
            if (diagnostic->severity == SEVERITY_WARNING)
                message_note("  %" PRIu64 " %s", diagnostic->count, diagnostic->detail);
}
