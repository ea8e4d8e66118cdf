#include "import/coverage.h"

#include "perfdata/read_stats.h"

#include <string.h>

static int compare_gaps(const void *a, const void *b)
{
    const struct dso_gap *x = a, *y = b;
    int order = COMPARE(y->unnamed_samples, x->unnamed_samples);
    if (!order)
        order = COMPARE(y->lineless_samples, x->lineless_samples);
    return order ? order : strcmp(x->name, y->name);
}

static void add_gap(struct coverage *coverage, struct dso_gap gap, const char *name,
                    const struct symbol_report *report)
{
    if (!gap.unnamed_samples && !gap.lineless_samples && !gap.unnamed_locations)
        return;
    gap.name = arena_strdup(&coverage->text, name);
    gap.problem = arena_strdup(&coverage->text, report->problem);
    gap.remedy = arena_strdup(&coverage->text, report->remedy);
    gap.lacks_only_lines = report->lacks_only_lines;
    vector_push(&coverage->gaps, gap);
}

static struct frame innermost_frame(const struct frames *frames, uint32_t location_id)
{
    size_t count;
    return *frames_at(frames, location_id, &count);
}

// For the mode with the most such samples. NULL if nothing shows what would help.
static const char *remedy_for_unmapped(const struct profile *profile,
                                       const uint64_t samples[MODE_COUNT])
{
    enum cpu_mode worst = MODE_USER;
    for (enum cpu_mode mode = 0; mode < MODE_COUNT; mode++)
        worst = samples[mode] > samples[worst] ? mode : worst;
    if (worst == MODE_USER)
        return read_stats_remedy_for_lost_mappings(&profile->diagnostics);
    bool has_kernel = false;
    vector_each (dso, &profile->dsos)
        has_kernel |= dso_kind_from_name(dso->kind) == DSO_KERNEL;
    return worst == MODE_KERNEL && !has_kernel
               ? "record as root, so that perf sees where the kernel lies"
               : NULL;
}

void coverage_measure(struct coverage *coverage, const struct profile *profile,
                      const struct resolved *resolved)
{
    uint64_t unmapped_samples[MODE_COUNT] = {0};
    struct dso_gap *gaps = xcalloc(profile->dsos.count + 1, sizeof *gaps);
    vector_each (entry, &profile->stack_costs.entries) {
        if (!profile_cost_is_sampled(profile, entry))
            continue;
        uint32_t id = call_tree_location_id(&profile->tree, entry->key.stack_id);
        struct dso_gap *gap = &gaps[id ? profile->locations.items[id - 1].dso_id : 0];
        struct frame frame = innermost_frame(&profile->frames, id);
        coverage->sample_count += entry->cost.samples;
        if (id && gap == gaps)
            unmapped_samples[profile->locations.items[id - 1].mode] += entry->cost.samples;
        *(frame.function_id ? &coverage->named_samples : &gap->unnamed_samples) +=
            entry->cost.samples;
        *(frame.line ? &coverage->samples_with_line : &gap->lineless_samples) +=
            entry->cost.samples;
    }
    for (uint32_t id = 1; id <= profile->locations.count; id++)
        if (!innermost_frame(&profile->frames, id).function_id)
            gaps[profile->locations.items[id - 1].dso_id].unnamed_locations++;

    struct symbol_report unmapped = {.problem = "the recording has no mapping for these addresses",
                                     .remedy = remedy_for_unmapped(profile, unmapped_samples)};
    add_gap(coverage, gaps[0], "no binary", &unmapped);
    for (size_t i = 0; i < profile->dsos.count; i++)
        add_gap(coverage, gaps[i + 1], profile->dsos.items[i].name, &resolved->reports[i]);
    free(gaps);
    vector_sort(&coverage->gaps, compare_gaps);
}

static void report(struct diagnostics *diagnostics, const char *kind, uint64_t count,
                   const char *lack)
{
    diagnostics_remove(diagnostics, kind);
    diagnostics_add(diagnostics, SEVERITY_NOTE, kind, count,
                    "%s: see problem and remedy in the table dsos", lack);
}

void coverage_report(const struct coverage *coverage, struct diagnostics *diagnostics)
{
    uint64_t locations = 0;
    vector_each (gap, &coverage->gaps)
        locations += gap->unnamed_locations;
    report(diagnostics, "unresolved_samples", coverage->sample_count - coverage->named_samples,
           "samples have no function name");
    report(diagnostics, "unresolved_locations", locations,
           "code addresses, callers included, have no function name");
    report(diagnostics, "samples_without_line",
           coverage->sample_count - coverage->samples_with_line, "samples have no source line");
}

void coverage_deinit(struct coverage *coverage)
{
    vector_deinit(&coverage->gaps);
    arena_deinit(&coverage->text);
}
