#include "import/coverage.h"

#include <string.h>

static const char unresolved_samples[] = "unresolved_samples";
static const char unresolved_locations[] = "unresolved_locations";
static const char samples_without_line[] = "samples_without_line";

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
    vector_push(&coverage->gaps, gap);
}

static struct frame innermost_frame(const struct frames *frames, uint32_t location_id)
{
    size_t count;
    const struct frame *frame = frames_at(frames, location_id, &count);
    return count ? *frame : (struct frame){0};
}

void coverage_measure(struct coverage *coverage, const struct call_tree *tree,
                      const struct cost_table *stack_costs, const struct locations *locations,
                      const struct resolved *resolved, const struct frames *frames)
{
    static const struct symbol_report unmapped = {
        .problem = "the recording has no mapping for these addresses",
        .remedy = "if records were lost, raise --mmap-pages; for the kernel, record as root"};
    struct dso_gap *gaps = xcalloc(locations->dsos->all.count + 1, sizeof *gaps);
    vector_each (entry, &stack_costs->entries) {
        uint32_t id = entry->item_id ? tree->nodes.items[entry->item_id - 1].location_id : 0;
        struct dso_gap *gap = &gaps[id ? locations_at(locations, id)->dso_id : 0];
        struct frame frame = innermost_frame(frames, id);
        coverage->sample_count += entry->cost.samples;
        *(frame.function_id ? &coverage->named_samples : &gap->unnamed_samples) +=
            entry->cost.samples;
        *(frame.line ? &coverage->samples_with_line : &gap->lineless_samples) +=
            entry->cost.samples;
    }
    for (uint32_t id = 1; id <= locations->all.count; id++)
        if (!innermost_frame(frames, id).function_id)
            gaps[locations_at(locations, id)->dso_id].unnamed_locations++;

    add_gap(coverage, gaps[0], "no binary", &unmapped);
    vector_each (dso, &locations->dsos->all)
        add_gap(coverage, gaps[(*dso)->id], (*dso)->name, &resolved->reports[(*dso)->id - 1]);
    free(gaps);
    vector_sort(&coverage->gaps, compare_gaps);
}

void coverage_report(const struct coverage *coverage, struct diagnostics *diagnostics)
{
    static const char advice[] = "see problem and remedy in the table dsos";
    uint64_t locations = 0;
    vector_each (gap, &coverage->gaps)
        locations += gap->unnamed_locations;
    diagnostics_add(diagnostics, SEVERITY_NOTE, unresolved_samples,
                    coverage->sample_count - coverage->named_samples,
                    "samples have no function name: %s", advice);
    diagnostics_add(diagnostics, SEVERITY_NOTE, unresolved_locations, locations,
                    "code addresses, callers included, have no function name: %s", advice);
    diagnostics_add(diagnostics, SEVERITY_NOTE, samples_without_line,
                    coverage->sample_count - coverage->samples_with_line,
                    "samples have no source line: %s", advice);
}

bool coverage_owns_diagnostic(const char *kind)
{
    return strcmp(kind, unresolved_samples) == 0 || strcmp(kind, unresolved_locations) == 0 ||
           strcmp(kind, samples_without_line) == 0;
}

void coverage_deinit(struct coverage *coverage)
{
    vector_deinit(&coverage->gaps);
    arena_deinit(&coverage->text);
}
