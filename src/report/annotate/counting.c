#include "report/annotate/counting.h"

#include "base/text.h"
#include "profile/stored_code.h"
#include "report/annotate/hottest.h"
#include "report/annotate/machine_code.h"
#include "report/selection/subjects.h"
#include "search/host.h"

#include <inttypes.h>

enum mark_kind {
    MARK_BUILD,
    MARK_FUNCTION,
    MARK_SITE,
    MARK_INSTRUCTION,
};

// Something whose costs a location adds to. It is named by ids and not by a pointer, since the
// vectors that hold the costs move as they grow.
struct mark {
    enum mark_kind kind;
    uint32_t build_id, id;
    bool takes_self;
};

// The counting of one profile.
struct counter {
    struct annotation *annotation;
    const struct profile *profile;
    int64_t profile_id;
    bool *is_name_covered;           // by name id
    VECTOR(struct mark) marks;       // by location
    size_t *first_marks, *mark_ends; // by location id
    struct cost *self, *total;       // by stack id
};

struct visit {
    struct annotation *annotation;
    struct hottest hottest;
    bool chooses_at_once; // there is one profile, which need not be read twice
};

// Code without a build id cannot be shown to be the same in two profiles.
static struct build *open_build(struct counter *counter, uint32_t dso_id)
{
    struct annotation *annotation = counter->annotation;
    const struct dsos_row *row = &counter->profile->dsos.items[dso_id - 1];
    SCOPED(arena_deinit) struct arena text = {0};
    struct dso_origin origin = stored_dso_origin(counter->profile, row, &text);
    struct dso_identity identity = stored_identity(row, &text);
    SCOPED(buffer_deinit) struct buffer key = {0};
    if (identity.build_id.size && (identity.kind != DSO_KERNEL || identity.reference_address))
        buffer_printf(&key, "%s %s", row->kind, row->build_id);
    else
        buffer_printf(&key, "%" PRId64 " %" PRIu32, counter->profile_id, dso_id);
    uint32_t id = intern_text(&annotation->build_keys, buffer_text(&key));
    if (id > annotation->builds.count)
        vector_push(&annotation->builds, (struct build){.kind = identity.kind,
                                                        .arch = cpu_arch_from_name(origin.arch),
                                                        .build_id = identity.build_id,
                                                        .recorded_at_ns = origin.ended_at_ns});
    struct build *build = &annotation->builds.items[id - 1];
    build->name = interner_keep(&build->text, row->name);
    build->build_id_text = interner_keep(&build->text, row->build_id);
    if (row->problem) {
        build->problem = interner_keep(&build->text, row->problem);
        build->remedy = interner_keep(&build->text, row->remedy);
    }
    build->recorded_at_ns = MIN_OF(build->recorded_at_ns, origin.ended_at_ns);
    build->is_from_this_machine |= origin_is_this_machine(&origin);
    if (!build->profiles.count ||
        build->profiles.items[build->profiles.count - 1] != counter->profile_id)
        vector_push(&build->profiles, counter->profile_id);
    build->symbols = dso_symbols_open(annotation->symbolizer, &origin, &identity);
    return build;
}

static bool is_covered(const struct counter *counter, const struct frame *frame)
{
    const struct function *functions = counter->profile->frames.functions.items;
    return frame->function_id &&
           counter->is_name_covered[functions[frame->function_id - 1].name_id];
}

static void mark_location(struct counter *counter, struct build *build, uint32_t location_id,
                          const struct lookup *lookup)
{
    const struct profile *profile = counter->profile;
    uint32_t build_id = (uint32_t)(build - counter->annotation->builds.items) + 1, site_id = 0;
    for (uint32_t i = 0; i < lookup->result.frame_count; i++)
        build_learn_file(build, &lookup->result.frames[i]);
    counter->first_marks[location_id] = counter->marks.count;
    size_t count;
    const struct frame *frames = frames_at(&profile->frames, location_id, &count);
    vector_push(&counter->marks,
                (struct mark){MARK_BUILD, build_id, 0, is_covered(counter, frames)});
    while (count--) {
        bool is_own = is_covered(counter, &frames[count]);
        if (!is_own && !site_id)
            continue;
        struct source_frame frame = frames_describe(&profile->frames, &frames[count]);
        site_id = build_add_site(build, is_own ? 0 : site_id, &frame, &lookup->result);
        vector_push(&counter->marks, (struct mark){MARK_SITE, build_id, site_id, !count});
        if (is_own)
            vector_push(&counter->marks,
                        (struct mark){MARK_FUNCTION, build_id,
                                      build_add_function(build, frame.name), !count});
    }
    if (counter->annotation->wants_instructions)
        vector_push(&counter->marks,
                    (struct mark){MARK_INSTRUCTION, build_id,
                                  machine_code_find_instruction(counter->annotation, build, lookup),
                                  true});
    counter->mark_ends[location_id] = counter->marks.count;
}

struct covered_location {
    uint32_t dso_id, id;
};

static int compare_locations(const void *left, const void *right)
{
    const struct covered_location *a = left, *b = right;
    return a->dso_id != b->dso_id ? COMPARE(a->dso_id, b->dso_id) : COMPARE(a->id, b->id);
}

// The stored frames would do for the costs. The binary is resolved too, because a source file is
// shown only if the debug info names it as well as the database.
static void mark_dso(struct counter *counter, const struct covered_location *locations,
                     size_t count)
{
    struct build *build = open_build(counter, locations->dso_id);
    struct lookup *lookups = xcalloc(count, sizeof *lookups);
    for (size_t i = 0; i < count; i++)
        lookups[i] = (struct lookup){
            .symbols = build->symbols,
            .file_offset = counter->profile->locations.items[locations[i].id - 1].offset};
    symbolizer_resolve(counter->annotation->symbolizer, lookups, count);
    build->report = dso_symbols_report(build->symbols);
    for (size_t i = 0; i < count; i++)
        mark_location(counter, build, locations[i].id, &lookups[i]);
    free(lookups);
    // The symbolizer keeps what the next profile may need, within its budget.
    machine_code_close(build->code);
    dso_symbols_close(build->symbols);
    build->code = NULL;
    build->symbols = NULL;
    build->report = (struct symbol_report){0};
}

static bool is_location_covered(const struct counter *counter, uint32_t id)
{
    const struct annotation *annotation = counter->annotation;
    const char *wanted = annotation->function ? annotation->dso : annotation->hottest_dso;
    const struct dsos_row *dso = profile_location_dso(counter->profile, id);
    size_t count;
    const struct frame *frames = frames_at(&counter->profile->frames, id, &count);
    for (size_t i = 0; i < count; i++)
        if (is_covered(counter, &frames[i]))
            return dso && (!wanted || text_equal(wanted, dso->name));
    return false;
}

static void mark_locations(struct counter *counter)
{
    const struct profile *profile = counter->profile;
    bool *has_cost = xcalloc(profile->locations.count + 1, sizeof *has_cost);
    for (uint32_t id = 1; id <= profile->tree.nodes.count; id++)
        has_cost[profile->tree.nodes.items[id - 1].location_id] |= counter->total[id].samples > 0;
    VECTOR(struct covered_location) covered = {0};
    for (uint32_t id = 1; id <= profile->locations.count; id++)
        if (has_cost[id] && is_location_covered(counter, id))
            vector_push(&covered,
                        (struct covered_location){profile->locations.items[id - 1].dso_id, id});
    vector_sort(&covered, compare_locations);
    for (size_t first = 0, end; first < covered.count; first = end) {
        end = vector_count_up_to(&covered, dso_id, covered.items[first].dso_id);
        mark_dso(counter, &covered.items[first], end - first);
    }
    vector_deinit(&covered);
    free(has_cost);
}

static struct code_costs *costs_of(const struct counter *counter, const struct mark *mark)
{
    struct build *build = &counter->annotation->builds.items[mark->build_id - 1];
    switch (mark->kind) {
    case MARK_FUNCTION:
        return &build->functions.items[mark->id - 1].costs;
    case MARK_SITE:
        return &build->sites.items[mark->id - 1].costs;
    case MARK_INSTRUCTION:
        return &build->instructions.items[mark->id - 1].costs;
    default:
        return &build->costs;
    }
}

static void enter_node(void *context, uint32_t id, struct call_node node)
{
    const struct counter *counter = context;
    for (size_t i = counter->first_marks[node.location_id];
         i < counter->mark_ends[node.location_id]; i++) {
        struct code_costs *costs = costs_of(counter, &counter->marks.items[i]);
        if (counter->marks.items[i].takes_self)
            cost_add(&costs->self, counter->self[id]);
        if (!costs->depth++)
            cost_add(&costs->total, counter->total[id]);
    }
}

static void leave_node(void *context, uint32_t id, struct call_node node)
{
    (void)id;
    const struct counter *counter = context;
    for (size_t i = counter->first_marks[node.location_id];
         i < counter->mark_ends[node.location_id]; i++)
        costs_of(counter, &counter->marks.items[i])->depth--;
}

static void counter_init(struct counter *counter, struct annotation *annotation,
                         const struct scoped_profile *scoped)
{
    const struct profile *profile = scoped->profile;
    const struct interner *names = &profile->frames.names;
    size_t node_count = profile->tree.nodes.count;
    *counter = (struct counter){
        .annotation = annotation,
        .profile = profile,
        .profile_id = id_ranges_profile(&scoped->selected->stored.ranges),
        .is_name_covered = xcalloc(names->strings.count + 1, sizeof(bool)),
        .first_marks = xcalloc(profile->locations.count + 1, sizeof(size_t)),
        .mark_ends = xcalloc(profile->locations.count + 1, sizeof(size_t)),
        .self = xcalloc(node_count + 1, sizeof(struct cost)),
        .total = xcalloc(node_count + 1, sizeof(struct cost)),
    };
    for (uint32_t id = 1; id <= names->strings.count; id++)
        counter->is_name_covered[id] = annotation_covers(annotation, interner_text(names, id));
    vector_each (entry, &scoped->costs->entries)
        cost_add(&counter->self[entry->key.stack_id], entry->cost);
    for (size_t id = node_count; id; id--) {
        cost_add(&counter->total[id], counter->self[id]);
        cost_add(&counter->total[profile->tree.nodes.items[id - 1].parent_id], counter->total[id]);
    }
}

static void counter_deinit(struct counter *counter)
{
    free(counter->is_name_covered);
    vector_deinit(&counter->marks);
    free(counter->first_marks);
    free(counter->mark_ends);
    free(counter->self);
    free(counter->total);
}

static struct error *rank_functions(void *context, const struct scoped_profile *scoped)
{
    struct visit *visit = context;
    hottest_add(&visit->hottest, scoped, visit->annotation->dso);
    return NULL;
}

static struct error *count_profile(void *context, const struct scoped_profile *scoped)
{
    struct visit *visit = context;
    struct annotation *annotation = visit->annotation;
    if (visit->chooses_at_once) {
        hottest_add(&visit->hottest, scoped, annotation->dso);
        hottest_choose(&visit->hottest, &annotation->hottest_function, &annotation->hottest_dso);
    }
    SCOPED(counter_deinit) struct counter counter;
    counter_init(&counter, annotation, scoped);
    mark_locations(&counter);
    const struct call_tree *tree = &scoped->profile->tree;
    if (counter.marks.count)
        call_nodes_walk(tree->nodes.items, tree->nodes.count, enter_node, leave_node, &counter);
    return NULL;
}

static struct error *explain_absence(const struct annotation *annotation, const struct scope *scope)
{
    SCOPED(interner_deinit) struct interner names = {0};
    if (annotation->dso)
        TRY(subjects_check_dso(scope, annotation->dso));
    if (!annotation->function)
        return error_new("no sample of the selection was taken in a function that has a name; "
                         "`perf2db query SOURCE quality` tells why");
    TRY(subjects_find_functions(scope, annotation->function, &names));
    return error_new("no sample of the selection has the function '%s'%s%s", annotation->function,
                     annotation->dso ? " of " : "", annotation->dso ? annotation->dso : "");
}

static int compare_builds(const void *left, const void *right)
{
    const struct build *a = left, *b = right;
    int order = COMPARE(b->costs.total.period, a->costs.total.period);
    return order ? order : COMPARE(a->profiles.items[0], b->profiles.items[0]);
}

static int compare_functions(const void *left, const void *right)
{
    const struct annotated_function *a = left, *b = right;
    int order = COMPARE(b->costs.total.period, a->costs.total.period);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_instructions(const void *left, const void *right)
{
    return COMPARE(((const struct instruction *)left)->offset,
                   ((const struct instruction *)right)->offset);
}

struct error *annotation_count(struct annotation *annotation, struct scope *scope)
{
    struct visit visit = {.annotation = annotation,
                          .chooses_at_once =
                              !annotation->function && scope->selection.counts[SIDE_CHOSEN] == 1};
    struct error *error = NULL;
    if (!annotation->function && !visit.chooses_at_once) {
        error = scope_visit(scope, false, rank_functions, &visit);
        hottest_choose(&visit.hottest, &annotation->hottest_function, &annotation->hottest_dso);
    }
    scope->extra_parts = PART_RECORDINGS;
    error = error ? error : scope_visit(scope, false, count_profile, &visit);
    hottest_deinit(&visit.hottest);
    TRY(error);
    vector_sort(&annotation->builds, compare_builds);
    vector_each (build, &annotation->builds) {
        vector_sort(&build->functions, compare_functions);
        vector_sort(&build->instructions, compare_instructions);
    }
    return annotation->builds.count ? NULL : explain_absence(annotation, scope);
}
