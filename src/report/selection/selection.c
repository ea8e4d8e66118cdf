// Finds the profiles that a request allows. event_choice.c then takes their events.
#include "report/selection/selection.h"

#include "profile/repeats.h"
#include "report/selection/event_choice.h"
#include "store/labels.h"
#include "store/query.h"
#include "store/timestamp.h"

#include <inttypes.h>

bool profile_filter_is_open(const struct profile_filter *filter)
{
    return !filter->ids.count && !filter->labels.count && !filter->since && !filter->until &&
           !filter->takes_all;
}

struct candidate *selection_candidate(const struct selection *selection, int64_t id)
{
    struct candidate *candidates = selection->candidates.items;
    size_t count = vector_count_up_to(&selection->candidates, id, id);
    return count && candidates[count - 1].id == id ? &candidates[count - 1] : NULL;
}

static const char *keep_text(struct selection *selection, const struct value *value)
{
    return value->type == VALUE_TEXT ? arena_strdup(&selection->text, value->text) : NULL;
}

// If the user gave ids, only those profiles are read, so that a large database is no slower.
static void append_id_condition(const struct selection_request *request, struct buffer *sql)
{
    if (!request->filters[SIDE_CHOSEN].ids.count ||
        (request->compares && !request->filters[SIDE_BASE].ids.count))
        return;
    // One more profile is read, so that a wrong id is not reported as an empty database.
    buffer_append_text(sql, " WHERE p.id IN ((SELECT min(id) FROM profiles)");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        vector_each (id, &request->filters[side].ids)
            buffer_printf(sql, ", %" PRId64, *id);
    buffer_append_char(sql, ')');
}

static void add_candidate(struct selection *selection, const struct value *row)
{
    struct candidate candidate = {
        .id = row[0].integer,
        .sample_count = row[1].integer,
        .name = keep_text(selection, &row[2]),
        .recording = keep_text(selection, &row[3]),
        .is_time_guessed = !row[5].integer,
        .is_filtered = row[6].integer,
        .is_merged = row[13].type != VALUE_NULL,
        .is_from_release_1 = row[15].integer,
        .position = row[14].type == VALUE_INTEGER ? row[14].integer : row[0].integer,
        .first_event = selection->events.count,
        .is_on = {true, selection->request->compares},
    };
    if (row[4].type == VALUE_TEXT)
        timestamp_parse(row[4].text, &candidate.started_at);
    vector_push(&selection->candidates, candidate);
}

static struct error *read_candidates(struct selection *selection, struct store *store)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(&sql, "SELECT p.id, p.sample_count, p.name, " RECORDING_KEY_SQL ","
                             " p.started_at, p.started_at_is_exact, p.filters IS NOT NULL,"
                             " e.id, e.name, e.unit, e.pmu, e.sample_count, e.total_period");
    buffer_printf(&sql,
                  ", %s, substr(p.perf2db_version, 1, 2) = '1.'"
                  " FROM profiles p LEFT JOIN events e ON e.profile_id = p.id",
                  store_format_version(store) < 2 ? "NULL, NULL"
                                                  : "p.recording_count, p.last_replaced_id");
    append_id_condition(selection->request, &sql);
    buffer_append_text(&sql, " ORDER BY p.id, e.id");
    struct query *query;
    TRY(query_start(store, buffer_text(&sql), NULL, 0, &query));
    int64_t last_id = 0;
    for (const struct value *row; (row = query_next(query)); last_id = row[0].integer) {
        if (row[0].integer != last_id)
            add_candidate(selection, row);
        if (row[7].type == VALUE_NULL)
            continue;
        selection->candidates.items[selection->candidates.count - 1].event_count++;
        vector_push(&selection->events, (struct events_row){.id = row[7].integer,
                                                            .name = keep_text(selection, &row[8]),
                                                            .unit = keep_text(selection, &row[9]),
                                                            .pmu = keep_text(selection, &row[10]),
                                                            .sample_count = row[11].integer,
                                                            .total_period = row[12].integer});
    }
    vector_reserve(&selection->events, 1);
    selection->is_taken = xcalloc(selection->events.count, sizeof *selection->is_taken);
    return query_finish(query);
}

// Takes the profiles that are not among `ids` off the side, and tells whether any is left.
static bool keep_profiles(struct selection *selection, enum side side, const id_list *ids)
{
    SCOPED(hash_map_deinit) struct hash_map kept = {0};
    vector_each (id, ids)
        hash_map_number(&kept, (uint64_t)*id, 0);
    bool any = false;
    vector_each (candidate, &selection->candidates) {
        candidate->is_on[side] &= hash_map_get(&kept, (uint64_t)candidate->id, 0) != 0;
        any |= candidate->is_on[side];
    }
    return any;
}

static struct error *keep_ids(struct selection *selection, enum side side)
{
    const id_list *ids = &selection->request->filters[side].ids;
    vector_each (id, ids)
        if (!selection_candidate(selection, *id))
            return error_new("there is no profile %" PRId64 "; perf2db list shows them", *id);
    if (ids->count)
        keep_profiles(selection, side, ids);
    return NULL;
}

static struct error *keep_labelled(struct selection *selection, enum side side, struct store *store,
                                   const struct label *label)
{
    SCOPED(id_list_deinit) id_list labelled = {0};
    TRY(store_find_labelled(store, label, &labelled));
    if (keep_profiles(selection, side, &labelled))
        return NULL;
    return error_new("no profile%s has the label %s=%s; perf2db list shows them",
                     labelled.count ? " that meets the other conditions" : "", label->key,
                     label->value);
}

static struct error *keep_times(struct selection *selection, enum side side)
{
    const struct profile_filter *filter = &selection->request->filters[side];
    if (!filter->since && !filter->until)
        return NULL;
    bool any = false;
    vector_each (candidate, &selection->candidates) {
        candidate->is_on[side] &= candidate->started_at && candidate->started_at >= filter->since &&
                                  (!filter->until || candidate->started_at < filter->until);
        any |= candidate->is_on[side];
    }
    return any ? NULL
               : error_new("no chosen profile was recorded in that time; perf2db list shows when "
                           "they were, in UTC");
}

// Keeps only one import of each recording, unless the user named the profiles by id.
static struct error *drop_repeats(struct selection *selection, enum side side, struct store *store)
{
    if (selection->request->keeps_profiles_apart)
        return NULL;
    VECTOR(struct stored_import) imports = {0};
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[side])
            vector_push(&imports, (struct stored_import){
                                      candidate->id, candidate->sample_count, candidate->recording,
                                      candidate->is_filtered, .is_merged = candidate->is_merged});
    struct error *error = repeats_find(store, imports.items, imports.count);
    vector_each (import, &imports) {
        if (import->overlap == OVERLAP_ALL && !selection->request->filters[side].ids.count) {
            selection_candidate(selection, import->id)->is_on[side] = false;
            vector_push(&selection->omitted[OMITTED_AS_REPEAT], import->id);
        } else if (import->overlap != OVERLAP_NONE) {
            vector_push(&selection->overlapping, import->id);
        }
    }
    vector_deinit(&imports);
    return error;
}

struct error *selection_find(struct selection *selection, struct store *store,
                             const struct selection_request *request)
{
    *selection = (struct selection){.request = request};
    TRY(read_candidates(selection, store));
    if (!selection->candidates.count)
        return error_new("the database holds no profile");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        TRY(keep_ids(selection, side));
        vector_each (label, &request->filters[side].labels)
            TRY(keep_labelled(selection, side, store, label));
        TRY(keep_times(selection, side));
    }
    // If perf2db picks the chosen profile, it picks none that the user has named as the base.
    bool is_open = profile_filter_is_open(&request->filters[SIDE_CHOSEN]);
    if (!profile_filter_is_open(&request->filters[SIDE_BASE])) {
        vector_each (candidate, &selection->candidates)
            candidate->is_on[SIDE_CHOSEN] &= !is_open || !candidate->is_on[SIDE_BASE];
        TRY(drop_repeats(selection, SIDE_BASE, store));
    }
    if (is_open)
        return event_choice_keep_newest(selection);
    return drop_repeats(selection, SIDE_CHOSEN, store);
}

void selection_append_ids(const struct selection *selection, enum side side, struct buffer *out)
{
    buffer_append_text(out, "NULL");
    vector_each (candidate, &selection->candidates) {
        if (!candidate->is_on[side])
            continue;
        if (selection->request->ignores_events)
            buffer_printf(out, ", %" PRId64, candidate->id);
        else
            candidate_each_event (i, candidate)
                if (selection->is_taken[i])
                    buffer_printf(out, ", %" PRId64, selection->events.items[i].id);
    }
}

void selection_append_all_ids(const struct selection *selection, struct buffer *out)
{
    buffer_append_char(out, '(');
    selection_append_ids(selection, SIDE_CHOSEN, out);
    buffer_append_text(out, ", ");
    selection_append_ids(selection, SIDE_BASE, out);
    buffer_append_char(out, ')');
}

void selection_deinit(struct selection *selection)
{
    vector_deinit(&selection->candidates);
    vector_deinit(&selection->events);
    free(selection->is_taken);
    for (size_t i = 0; i < OMISSION_COUNT; i++)
        vector_deinit(&selection->omitted[i]);
    vector_deinit(&selection->overlapping);
    arena_deinit(&selection->text);
}
