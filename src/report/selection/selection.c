// Finds the profiles that a request allows. event_choice.c then takes their events.
#include "report/selection/selection.h"

#include "profile/repeats.h"
#include "report/selection/candidates.h"
#include "report/selection/event_choice.h"
#include "store/labels.h"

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
    TRY(candidates_read(selection, store));
    if (!selection->stored_count)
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
