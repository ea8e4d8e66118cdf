#include "report/selection/scope.h"

#include "profile/event_match.h"
#include "profile/rollups/wait_rollups.h"
#include "profile/select/detail_rows.h"
#include "profile/select/row_condition.h"
#include "profile/write.h"
#include "report/selection/description.h"

#include <inttypes.h>

// --where can name an event, so the default is taken among the events that have a match.
static struct error *find_matching_events(const struct scope *scope, struct hash_map *matching)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    size_t profile_count = 0, event_count = 0;
    vector_each (candidate, &scope->selection.candidates) {
        if (!candidate->is_on[SIDE_CHOSEN])
            continue;
        buffer_printf(&sql, "%s%" PRId64,
                      profile_count++
                          ? ", "
                          : "SELECT DISTINCT event_id FROM sample_details WHERE profile_id IN (",
                      candidate->id);
        size_t sampled = 0;
        candidate_each_event (i, candidate)
            sampled += scope->selection.events.items[i].sample_count > 0;
        event_count = MAX_OF(event_count, sampled);
    }
    if (event_count < 2 && profile_count < 2)
        return NULL;
    buffer_append_char(&sql, ')');
    row_condition_append_where(&sql, scope->narrowing);
    struct query *query;
    TRY(query_start(scope->store, buffer_text(&sql), NULL, 0, &query));
    for (const struct value *row; (row = query_next(query));)
        hash_map_number(matching, (uint64_t)row->integer, 0);
    return query_finish(query);
}

struct error *scope_open(struct scope *scope, struct store *store,
                         const struct selection_request *request, const struct narrowing *narrowing)
{
    *scope = (struct scope){.store = store, .narrowing = narrowing};
    TRY(selection_find(&scope->selection, store, request));
    SCOPED(hash_map_deinit) struct hash_map matching = {0};
    if (narrowing->conditions.count && !request->event && !request->ignores_events)
        TRY(error_wrap(find_matching_events(scope, &matching), "--where"));
    return selection_settle(&scope->selection, matching.count ? &matching : NULL);
}

struct error *scope_require_samples(struct scope *scope)
{
    struct selection *selection = &scope->selection;
    bool has_emptied_side = false;
    vector_each (candidate, &selection->candidates) {
        if (candidate->is_merged && candidate_is_selected(candidate))
            vector_push(&scope->merged, candidate->id);
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (candidate->is_merged && candidate->is_on[side]) {
                candidate->is_on[side] = false;
                has_emptied_side |= --selection->counts[side] == 0;
            }
    }
    if (!has_emptied_side)
        return NULL;
    SCOPED(buffer_deinit) struct buffer ids = {0};
    profile_ids_describe(&scope->merged, &ids);
    return error_new("%s: this needs single samples, which the merged %s gave up",
                     store_name(scope->store), buffer_text(&ids));
}

struct cost scope_whole(const struct scope *scope, enum side side)
{
    const struct selection *selection = &scope->selection;
    struct cost whole = {0};
    vector_each (candidate, &selection->candidates)
        candidate_each_event (i, candidate)
            if (candidate->is_on[side] && selection->is_taken[i])
                cost_add(&whole, (struct cost){(uint64_t)selection->events.items[i].sample_count,
                                               (uint64_t)selection->events.items[i].total_period});
    return whole;
}

static void begin_reading(struct scope *scope)
{
    memset(scope->kept, 0, sizeof scope->kept);
    scope->unusable.count = 0;
    id_list ids = {0};
    vector_each (candidate, &scope->selection.candidates)
        if (candidate_is_selected(candidate))
            vector_push(&ids, candidate->id);
    stored_profiles_announce(scope->store, &ids);
}

static struct error *read_candidate(struct scope *scope, const struct candidate *candidate,
                                    const struct narrowing *narrowing, enum profile_parts parts,
                                    struct selected_profile *selected)
{
    TRY(profile_select(selected, scope->store, candidate->id, narrowing,
                       &scope->selection.is_taken[candidate->first_event], parts));
    if (selected->lack) {
        scope->lack = selected->lack;
        vector_push(&scope->unusable, candidate->id);
    }
    for (enum side side = 0; side < SIDE_COUNT; side++)
        vector_each (event, &selected->profile.events)
            if (candidate->is_on[side])
                cost_add(&scope->kept[side], (struct cost){(uint64_t)event->sample_count,
                                                           (uint64_t)event->total_period});
    return NULL;
}

static struct error *refuse_empty_side(const struct scope *scope)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!scope->selection.counts[side] || scope->kept[side].samples)
            continue;
        const char *which = side == SIDE_BASE ? " of the base" : "";
        SCOPED(buffer_deinit) struct buffer ids = {0};
        profile_ids_describe(&scope->unusable, &ids);
        if (scope->lack)
            return error_new("%s: no sample%s can be selected so: in %s they lack %s",
                             store_name(scope->store), which, buffer_text(&ids), scope->lack);
        if (scope_whole(scope, side).samples)
            return error_new("%s: no sample%s meets the selection", store_name(scope->store),
                             which);
        return error_new("%s: the %s profile and event have no samples", store_name(scope->store),
                         side == SIDE_BASE ? "base" : "chosen");
    }
    return NULL;
}

struct error *scope_visit(struct scope *scope, bool by_thread, scope_visitor *visit, void *context)
{
    enum profile_parts parts =
        PART_THREADS | (by_thread ? PART_THREAD_COSTS : 0) | scope->extra_parts;
    begin_reading(scope);
    vector_each (candidate, &scope->selection.candidates) {
        if (!candidate_is_selected(candidate))
            continue;
        SCOPED(selected_profile_deinit) struct selected_profile selected;
        TRY(read_candidate(scope, candidate, scope->narrowing, parts, &selected));
        const struct profile *profile = &selected.profile;
        struct scoped_profile scoped = {
            &selected, profile, by_thread ? &profile->thread_stack_costs : &profile->stack_costs,
            SIDE_CHOSEN, by_thread};
        for (; scoped.side < SIDE_COUNT; scoped.side++)
            if (candidate->is_on[scoped.side] && profile->thread_costs.entries.count)
                TRY(visit(context, &scoped));
    }
    return refuse_empty_side(scope);
}

static struct error *store_selected(struct scope *scope, struct selected_profile *selected,
                                    table_set tables)
{
    TRY(store_set_next_profile_id(scope->scratch, id_ranges_profile(&selected->stored.ranges)));
    struct load *load = load_begin(scope->scratch, &(struct load_plan){.is_new = true});
    struct error *error = detail_rows_copy(selected, tables, load);
    if (error) {
        load_abort(load);
        return error;
    }
    profile_write(&selected->profile, tables, load);
    return load_commit(load, &selected->profile.header, NULL);
}

static enum profile_parts parts_for(table_set tables)
{
    return (tables & TABLE_BIT(TABLE_THREAD_ROLLUPS) ? PART_THREAD_COSTS : 0) |
           (tables & (TABLE_BIT(TABLE_THREADS) | TABLE_BIT(TABLE_PROCESSES)) ? PART_THREADS : 0) |
           (tables & TABLE_BIT(TABLE_DIAGNOSTICS) ? PART_DIAGNOSTICS : 0);
}

// A query about waits or calls reads no sample, so --where is about its own rows only.
static bool is_about_samples(table_set tables)
{
    tables |= wait_rollups_sources(tables);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (tables & TABLE_BIT(table) && table != TABLE_SAMPLES && timed_table_of(table))
            return false;
    return true;
}

table_set scope_unread_tables(const struct narrowing *narrowing, table_set tables)
{
    table_set details = 0;
    for (enum table table = 0; table < TABLE_COUNT; table++)
        if (timed_table_of(table) || table_column(table, "sample_id"))
            details |= TABLE_BIT(table);
    if (narrowing->conditions.count)
        return 0;
    bool reads_details = narrowing_is_active(narrowing) || tables & details;
    return reads_details ? TABLE_BIT(TABLE_SAMPLE_TRACEPOINTS) & ~tables : details;
}

// A derived event has rows in samples only in a scratch database.
static bool needs_derived_samples(const struct selection *selection, table_set tables)
{
    if (!(tables & TABLE_BIT(TABLE_SAMPLES)) || selection->request->ignores_events)
        return false;
    for (size_t i = 0; i < selection->events.count; i++)
        if (selection->is_taken[i] && event_is_derived(&selection->events.items[i]))
            return true;
    return false;
}

// Whether the query reads what a merged profile has given up. That keeps the tables of struct
// profile, and also the SUMMED tables, but those cannot be narrowed.
static bool needs_samples(const struct scope *scope, table_set tables)
{
    table_set kept = profile_tables() | TABLE_BIT(TABLE_PROFILES) | TABLE_BIT(TABLE_LABELS) |
                     TABLE_BIT(TABLE_ID_RANGES) | TABLE_BIT(TABLE_MERGED_RECORDINGS) |
                     TABLE_BIT(TABLE_THREAD_STACK_ROLLUPS);
    return tables & ~kept &
           ~(narrowing_is_active(scope->narrowing) ? 0 : table_set_with(TRAIT_SUMMED));
}

struct error *scope_prepare_query(struct scope *scope, table_set tables, int format_version)
{
    if (needs_samples(scope, tables))
        TRY(scope_require_samples(scope));
    bool copies_derived_samples = needs_derived_samples(&scope->selection, tables);
    if (!narrowing_is_active(scope->narrowing) && !copies_derived_samples &&
        store_format_version(scope->store) >= format_version)
        return NULL;
    TRY(store_open_scratch(store_name(scope->store), &scope->scratch));
    begin_reading(scope);
    struct narrowing of_samples = *scope->narrowing;
    if (!is_about_samples(tables))
        of_samples.conditions.count = 0;
    tables |= TABLE_BIT(TABLE_EVENTS);
    vector_each (candidate, &scope->selection.candidates) {
        if (!candidate_is_selected(candidate))
            continue;
        SCOPED(selected_profile_deinit) struct selected_profile selected;
        TRY(read_candidate(scope, candidate, &of_samples, parts_for(tables), &selected));
        selected.narrowing = scope->narrowing;
        selected.copies_derived_samples = copies_derived_samples;
        TRY(store_selected(scope, &selected, tables));
        struct stored_profile copy;
        TRY(stored_profile_find(&copy, scope->scratch, candidate->id));
        for (size_t i = 0; i < candidate->event_count; i++)
            scope->selection.events.items[candidate->first_event + i].id =
                copy.ranges.offset[TABLE_EVENTS] + 1 + (int64_t)i;
    }
    if (!is_about_samples(tables))
        memset(scope->kept, 0, sizeof scope->kept); // the answer does not rest on them
    else if (narrowing_drops_samples(scope->narrowing))
        TRY(refuse_empty_side(scope));
    scope->store = scope->scratch;
    return NULL;
}

void scope_describe_kept(const struct scope *scope, enum side side, struct buffer *out)
{
    struct cost kept = scope->kept[side], whole = scope_whole(scope, side);
    buffer_printf(out, "%" PRIu64 " of %" PRIu64 " samples", kept.samples, whole.samples);
    if (whole.period && !scope->selection.request->ignores_events)
        buffer_printf(out, " (%.3g%% of the cost)",
                      100 * (double)kept.period / (double)whole.period);
}

void scope_append_warnings(const struct scope *scope, struct buffer *out)
{
    selection_append_warnings(&scope->selection, out);
    if (scope->merged.count) {
        buffer_append_text(out, "This needs single samples, so it could not use the merged ");
        profile_ids_describe(&scope->merged, out);
        buffer_append_text(out, ".\n");
    }
    if (!scope->unusable.count)
        return;
    buffer_append_text(out, "The selection could not use ");
    profile_ids_describe(&scope->unusable, out);
    buffer_printf(out, ", whose samples lack %s.\n", scope->lack);
}

void scope_deinit(struct scope *scope)
{
    selection_deinit(&scope->selection);
    vector_deinit(&scope->unusable);
    vector_deinit(&scope->merged);
    error_free(store_close(scope->scratch));
}
