#include "report/selection.h"

#include "base/text.h"
#include "store/query.h"

#include <inttypes.h>

enum {
    MAX_LISTED = 8
};

bool profile_filter_is_open(const struct profile_filter *filter)
{
    return !filter->ids.count && !filter->labels.count && !filter->takes_all;
}

static const char *keep_text(struct selection *selection, const struct value *value)
{
    return value->type == VALUE_TEXT ? interner_keep(&selection->texts, value->text) : NULL;
}

// Profiles that are chosen by id cost the same however many others are stored.
static void append_id_condition(const struct selection_request *request, struct buffer *sql)
{
    if (!request->filters[SIDE_CHOSEN].ids.count ||
        (request->compares && !request->filters[SIDE_BASE].ids.count))
        return;
    // Any one profile tells a wrong id from an empty database.
    buffer_append_text(sql, " WHERE p.id IN ((SELECT min(id) FROM profiles)");
    for (enum side side = 0; side < SIDE_COUNT; side++)
        vector_each (id, &request->filters[side].ids)
            buffer_printf(sql, ", %" PRId64, *id);
    buffer_append_char(sql, ')');
}

static struct error *read_candidates(struct selection *selection, struct store *store)
{
    SCOPED(buffer_deinit) struct buffer sql = {0};
    buffer_append_text(
        &sql, "SELECT p.id, coalesce(e.id, 0), coalesce(e.sample_count, 0), p.name, e.name,"
              " e.unit FROM profiles p LEFT JOIN events e ON e.profile_id = p.id");
    append_id_condition(selection->request, &sql);
    buffer_append_text(&sql, " ORDER BY p.id, e.id");
    struct query *query;
    TRY(query_start(store, buffer_text(&sql), NULL, 0, &query));
    for (const struct value *row; (row = query_next(query));)
        vector_push(&selection->candidates, (struct candidate){
                                                .profile_id = row[0].integer,
                                                .event_id = row[1].integer,
                                                .sample_count = row[2].integer,
                                                .profile = keep_text(selection, &row[3]),
                                                .event = keep_text(selection, &row[4]),
                                                .unit = keep_text(selection, &row[5]),
                                                .is_on = {true, selection->request->compares},
                                            });
    return query_finish(query);
}

// Takes every other profile off the side, and tells whether any is left.
static bool keep_profiles(struct selection *selection, enum side side, const struct hash_map *ids)
{
    bool any = false;
    vector_each (candidate, &selection->candidates) {
        candidate->is_on[side] &= hash_map_get(ids, (uint64_t)candidate->profile_id, 0) != 0;
        any |= candidate->is_on[side];
    }
    return any;
}

static struct error *keep_ids(struct selection *selection, enum side side)
{
    SCOPED(hash_map_deinit) struct hash_map stored = {0};
    SCOPED(hash_map_deinit) struct hash_map wanted = {0};
    vector_each (candidate, &selection->candidates)
        hash_map_number(&stored, (uint64_t)candidate->profile_id, 0);
    vector_each (id, &selection->request->filters[side].ids) {
        if (!hash_map_get(&stored, (uint64_t)*id, 0))
            return error_new("there is no profile %" PRId64 "; perf2db list shows them", *id);
        hash_map_number(&wanted, (uint64_t)*id, 0);
    }
    if (wanted.count)
        keep_profiles(selection, side, &wanted);
    return NULL;
}

static struct error *keep_labelled(struct selection *selection, enum side side, struct store *store,
                                   const struct label *label)
{
    const struct value parameters[] = {{VALUE_TEXT, .text = label->key},
                                       {VALUE_TEXT, .text = label->value}};
    SCOPED(hash_map_deinit) struct hash_map labelled = {0};
    struct query *query;
    TRY(query_start(store, "SELECT profile_id FROM labels WHERE key = $1 AND value = $2",
                    parameters, COUNT_OF(parameters), &query));
    for (const struct value *row; (row = query_next(query));)
        hash_map_number(&labelled, (uint64_t)row[0].integer, 0);
    TRY(query_finish(query));
    if (keep_profiles(selection, side, &labelled))
        return NULL;
    return error_new("no profile%s has the label %s=%s; perf2db list shows them",
                     labelled.count ? " that meets the other conditions" : "", label->key,
                     label->value);
}

// "cycles" also means "cycles:u" and "cycles/period=100/".
static bool has_event(const struct candidate *candidate, const char *wanted, bool is_exact)
{
    int64_t id;
    if (!candidate->event)
        return false;
    if (text_to_integer(wanted, 1, INT64_MAX, &id))
        return id == candidate->event_id;
    return text_starts_with(candidate->event, wanted) &&
           strchr(is_exact ? "" : ":/", candidate->event[strlen(wanted)]);
}

// The distinct events with samples on the chosen side; of one profile, unless that is 0.
static void list_events(const struct selection *selection, int64_t profile_id,
                        const struct candidate *except, struct buffer *out)
{
    SCOPED(hash_map_deinit) struct hash_map listed = {0};
    vector_each (candidate, &selection->candidates) {
        size_t count = listed.count;
        if (!candidate->is_on[SIDE_CHOSEN] || !candidate->sample_count || candidate == except ||
            (profile_id && candidate->profile_id != profile_id) ||
            hash_map_number(&listed, (uintptr_t)candidate->event, 0) <= count)
            continue;
        buffer_printf(out, "%s%s", count ? ", " : "", count < MAX_LISTED ? candidate->event : "…");
        if (count == MAX_LISTED)
            return;
    }
}

static bool any_has_event(const struct selection *selection, bool is_exact)
{
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[SIDE_CHOSEN] &&
            has_event(candidate, selection->request->event, is_exact))
            return true;
    return false;
}

static struct error *keep_event(struct selection *selection)
{
    const char *wanted = selection->request->event;
    bool is_exact = any_has_event(selection, true);
    if (!is_exact && !any_has_event(selection, false)) {
        SCOPED(buffer_deinit) struct buffer known = {0};
        list_events(selection, 0, NULL, &known);
        return error_new("there is no event '%s'; those with samples are: %s", wanted,
                         known.size ? buffer_text(&known) : "none");
    }
    vector_each (candidate, &selection->candidates)
        candidate->is_on[SIDE_CHOSEN] &= has_event(candidate, wanted, is_exact);
    return NULL;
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
    }
    // A profile that was named as the base is not compared with itself unasked.
    if (profile_filter_is_open(&request->filters[SIDE_CHOSEN]) &&
        !profile_filter_is_open(&request->filters[SIDE_BASE]))
        vector_each (candidate, &selection->candidates)
            candidate->is_on[SIDE_CHOSEN] &= !candidate->is_on[SIDE_BASE];
    return request->event ? keep_event(selection) : NULL;
}

static bool measures_time(const struct candidate *candidate)
{
    return text_equal(candidate->unit, "nanoseconds") || text_equal(candidate->unit, "cycles");
}

static bool is_better(const struct selection *selection, const struct candidate *a,
                      const struct candidate *b)
{
    if (!b)
        return true;
    if (!selection->request->ignores_events && !a->sample_count != !b->sample_count)
        return a->sample_count != 0;
    if (a->profile_id != b->profile_id)
        return a->profile_id > b->profile_id;
    return measures_time(a) != measures_time(b) ? measures_time(a)
                                                : a->sample_count > b->sample_count;
}

static bool is_same_event(const struct candidate *a, const struct candidate *b)
{
    return a->event == b->event && a->unit == b->unit;
}

// The best base for `chosen`. An open one is another profile, and an older one if there is any.
static const struct candidate *find_base(const struct selection *selection,
                                         const struct candidate *chosen)
{
    const struct profile_filter *filters = selection->request->filters;
    const struct candidate *older = NULL, *newer = NULL;
    vector_each (candidate, &selection->candidates) {
        bool is_chosen = profile_filter_is_open(&filters[SIDE_CHOSEN])
                             ? candidate->profile_id == chosen->profile_id
                             : candidate->is_on[SIDE_CHOSEN];
        if (!candidate->is_on[SIDE_BASE] || !is_same_event(candidate, chosen) ||
            (is_chosen && profile_filter_is_open(&filters[SIDE_BASE])))
            continue;
        if (candidate->profile_id < chosen->profile_id && is_better(selection, candidate, older))
            older = candidate;
        else if (!newer)
            newer = candidate;
    }
    return older ? older : newer;
}

// The best chosen candidate. To compare, the best of that profile's that the base has too.
static const struct candidate *find_lead(const struct selection *selection)
{
    const struct candidate *best = NULL, *comparable = NULL;
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[SIDE_CHOSEN] && is_better(selection, candidate, best))
            best = candidate;
    if (!best || !selection->request->compares)
        return best;
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[SIDE_CHOSEN] && candidate->profile_id == best->profile_id &&
            is_better(selection, candidate, comparable) && find_base(selection, candidate))
            comparable = candidate;
    return comparable ? comparable : best;
}

static void narrow_side(struct selection *selection, enum side side, const struct candidate *lead)
{
    bool is_open = profile_filter_is_open(&selection->request->filters[side]);
    int64_t last_seen = 0, last_kept = 0;
    size_t seen = 0;
    vector_each (candidate, &selection->candidates) {
        if (!candidate->is_on[side])
            continue;
        seen += candidate->profile_id != last_seen;
        last_seen = candidate->profile_id;
        if (is_open || candidate->profile_id == lead->profile_id)
            candidate->is_on[side] = candidate == lead;
        else
            candidate->is_on[side] =
                candidate->profile_id != last_kept &&
                (selection->request->ignores_events || is_same_event(candidate, lead));
        if (candidate->is_on[side]) {
            last_kept = candidate->profile_id;
            selection->counts[side]++;
        }
    }
    if (seen == selection->counts[side] || (is_open && selection->request->compares))
        return;
    if (is_open)
        buffer_printf(&selection->remarks, "; --profile or --label chooses among %zu profiles",
                      seen);
    else
        buffer_printf(&selection->remarks, "; %zu of %zu profiles lack that event and are left out",
                      seen - selection->counts[side], seen);
}

static void describe_side(struct selection *selection, enum side side, const struct candidate *lead)
{
    struct buffer *out = &selection->description;
    if (side == SIDE_BASE)
        buffer_append_text(out, " against ");
    else if (!selection->request->ignores_events)
        buffer_printf(out, "%s in ", selection->event);
    size_t count = selection->counts[side], listed = 0;
    if (count == 1) {
        buffer_printf(out, "profile %" PRId64 " (%s)", lead->profile_id, lead->profile);
        return;
    }
    buffer_printf(out, "%zu profiles (", count);
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[side] && listed++ < MAX_LISTED)
            buffer_printf(out, "%s%" PRId64, listed > 1 ? ", " : "", candidate->profile_id);
    buffer_append_text(out, count > MAX_LISTED ? ", …)" : ")");
}

struct error *selection_settle(struct selection *selection)
{
    const struct selection_request *request = selection->request;
    const struct candidate *leads[SIDE_COUNT] = {find_lead(selection)};
    const struct candidate *lead = leads[SIDE_CHOSEN];
    if (!lead)
        return error_new("no profile is left to compare with the base");
    selection->event = lead->event ? lead->event : "none";
    selection->unit = lead->unit ? lead->unit : "events";
    if (request->compares && !(leads[SIDE_BASE] = find_base(selection, lead)))
        return error_new("no %s profile has the event %s to compare with profile %" PRId64,
                         profile_filter_is_open(&request->filters[SIDE_BASE]) ? "other" : "base",
                         selection->event, lead->profile_id);

    SCOPED(buffer_deinit) struct buffer others = {0};
    list_events(selection, lead->profile_id, lead, &others);
    for (enum side side = 0; side < SIDE_COUNT && leads[side]; side++) {
        narrow_side(selection, side, leads[side]);
        describe_side(selection, side, leads[side]);
    }
    if (others.size && !request->ignores_events)
        buffer_printf(&selection->remarks, "; --event chooses %s", buffer_text(&others));
    buffer_text(&selection->description);
    buffer_text(&selection->remarks);
    return NULL;
}

void selection_append_ids(const struct selection *selection, enum side side, struct buffer *out)
{
    const char *separator = "";
    vector_each (candidate, &selection->candidates) {
        if (!candidate->is_on[side])
            continue;
        buffer_append_text(out, separator);
        buffer_append_integer(out, selection->request->ignores_events ? candidate->profile_id
                                                                      : candidate->event_id);
        separator = ", ";
    }
    if (!*separator)
        buffer_append_text(out, "NULL");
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
    buffer_deinit(&selection->description);
    buffer_deinit(&selection->remarks);
    interner_deinit(&selection->texts);
}
