#include "report/selection/event_choice.h"

#include "base/interner.h"
#include "base/text.h"
#include "profile/event_match.h"
#include "report/selection/description.h"

#include <inttypes.h>

// A large database has many candidates, so their events are described only when they are needed.
static struct events_row *events_of(struct selection *selection, const struct candidate *candidate)
{
    struct events_row *events = &selection->events.items[candidate->first_event];
    if (candidate->event_count && !events->quantity)
        events_describe(events, candidate->event_count, &selection->text);
    return events;
}

static void mark_named(const struct events_row *events, size_t count, const char *wanted,
                       bool *is_marked)
{
    int64_t id;
    bool is_id = text_to_integer(wanted, 1, INT64_MAX, &id);
    const char **names = xcalloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = events[i].name;
        is_marked[i] = is_id && events[i].id == id;
    }
    if (!is_id)
        events_match(wanted, names, count, is_marked);
    free(names);
}

// Takes the events that a report on this profile alone would add up. Returns the best, or NULL.
static const struct events_row *take_own(struct selection *selection,
                                         const struct candidate *candidate,
                                         const struct hash_map *eligible)
{
    const struct events_row *events = events_of(selection, candidate);
    bool *is_taken = &selection->is_taken[candidate->first_event];
    const char *wanted = selection->request->event;
    if (wanted)
        mark_named(events, candidate->event_count, wanted, is_taken);
    if (text_equal(wanted, wall_event) && !memchr(is_taken, true, candidate->event_count))
        return events_choose_wall(events, candidate->event_count, is_taken);
    for (size_t i = 0; !wanted && i < candidate->event_count; i++)
        is_taken[i] = !eligible || hash_map_get(eligible, (uint64_t)events[i].id, 0);
    return events_choose(events, candidate->event_count, wanted, is_taken);
}

static bool counts_alike(const struct events_row *a, const struct events_row *b,
                         bool ignores_limits)
{
    size_t length = quantity_base_length(a->quantity);
    return text_equal(a->unit, b->unit) &&
           (ignores_limits ? length == quantity_base_length(b->quantity) &&
                                 strncmp(a->quantity, b->quantity, length) == 0
                           : strcmp(a->quantity, b->quantity) == 0);
}

// `--event wall` means wall time, unless a recorded event has been given that name.
static bool means_wall_time(const struct selection *selection, const struct events_row *lead)
{
    return text_equal(selection->request->event, wall_event) && lead->is_wall_time;
}

// Takes the profile's events that count what `lead` does, and tells whether it has any. An event
// that is named without modifiers, such as cycles, may be cycles:u in some profiles.
static bool take_like(struct selection *selection, const struct candidate *candidate,
                      const struct events_row *lead)
{
    const char *wanted = selection->request->event;
    const struct events_row *events = events_of(selection, candidate);
    bool *is_taken = &selection->is_taken[candidate->first_event];
    bool is_named = wanted && take_own(selection, candidate, NULL);
    if (means_wall_time(selection, lead))
        return is_named;
    int64_t id;
    if (wanted && !is_named &&
        !(text_to_integer(wanted, 1, INT64_MAX, &id) && candidate->is_on[SIDE_BASE]))
        return false;
    for (size_t i = 0; i < candidate->event_count; i++)
        is_taken[i] = (!is_named || is_taken[i]) && counts_alike(&events[i], lead, is_named);
    return events_choose(events, candidate->event_count, wanted, is_taken);
}

static struct error *refuse_event(const struct selection *selection)
{
    SCOPED(buffer_deinit) struct buffer known = {0};
    selection_list_events(selection, false, &known);
    const char *wanted = selection->request->event;
    bool is_wall = strcmp(wanted, wall_event) == 0;
    if (!known.size)
        buffer_append_text(&known, "none");
    if (is_wall || strcmp(wanted, off_cpu_event) == 0)
        buffer_printf(&known,
                      ". For %s, record with `-e %ssched:sched_switch --switch-events -g`.%s",
                      wanted, is_wall ? "cpu-clock," : "", selection_reimport_advice(selection));
    return error_new("there is no event '%s'; those with samples are: %s", wanted,
                     buffer_text(&known));
}

const struct candidate *event_choice_find_newest(struct selection *selection, bool *is_sampled)
{
    const struct selection_request *request = selection->request;
    const struct candidate *newest = NULL;
    *is_sampled = false;
    for (size_t i = selection->candidates.count; i-- > 0;) {
        const struct candidate *candidate = &selection->candidates.items[i];
        if (!candidate->is_on[SIDE_CHOSEN] ||
            (*is_sampled && candidate->position < newest->position))
            continue;
        const struct events_row *event = take_own(selection, candidate, NULL);
        if (request->event && !event)
            continue;
        bool has_samples = request->ignores_events || (event && event->sample_count);
        newest = has_samples || !newest ? candidate : newest;
        *is_sampled |= has_samples;
    }
    return newest;
}

struct error *event_choice_keep_newest(struct selection *selection)
{
    bool is_sampled;
    const struct candidate *newest = event_choice_find_newest(selection, &is_sampled);
    if (!newest)
        return selection->request->event ? refuse_event(selection)
                                         : error_new("no profile is left to compare with the base");
    vector_each (candidate, &selection->candidates)
        candidate->is_on[SIDE_CHOSEN] = candidate == newest;
    return NULL;
}

// If perf2db picks the base, it picks none of the chosen profiles.
static bool may_be_base(const struct selection *selection, const struct candidate *candidate)
{
    return candidate->is_on[SIDE_BASE] &&
           !(candidate->is_on[SIDE_CHOSEN] &&
             profile_filter_is_open(&selection->request->filters[SIDE_BASE]));
}

// For each quantity, the number of a side's profiles that have samples of it.
struct census {
    struct interner quantities;
    struct hash_map counts; // by quantity and side
};

static void census_init(struct census *census, struct selection *selection)
{
    *census = (struct census){0};
    SCOPED(hash_map_deinit) struct hash_map seen = {0};
    vector_each (candidate, &selection->candidates)
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            if (side == SIDE_BASE ? !may_be_base(selection, candidate) : !candidate->is_on[side])
                continue;
            const struct events_row *events = events_of(selection, candidate);
            for (size_t i = 0; i < candidate->event_count; i++) {
                uint32_t quantity = intern_text(&census->quantities, events[i].quantity);
                size_t count = seen.count;
                if (events[i].sample_count && hash_map_number(&seen, (uint64_t)candidate->id,
                                                              quantity * SIDE_COUNT + side) > count)
                    ++*hash_map_at(&census->counts, quantity, side);
            }
        }
}

static uint32_t census_count(const struct census *census, const struct events_row *event,
                             enum side side)
{
    return hash_map_get(&census->counts, interner_find(&census->quantities, event->quantity), side);
}

static void census_deinit(struct census *census)
{
    interner_deinit(&census->quantities);
    hash_map_deinit(&census->counts);
}

// The lead is the event whose quantity the report counts. Each chosen profile proposes its best
// event, and the one whose quantity most of them have wins. In a tie the newest profile's does.
static const struct events_row *find_lead(struct selection *selection, const struct census *census,
                                          const struct hash_map *eligible)
{
    const struct events_row *lead = NULL;
    vector_each (candidate, &selection->candidates) {
        const struct events_row *own =
            candidate->is_on[SIDE_CHOSEN] ? take_own(selection, candidate, eligible) : NULL;
        if (own && (!lead || census_count(census, own, SIDE_CHOSEN) >=
                                 census_count(census, lead, SIDE_CHOSEN)))
            lead = own;
    }
    return lead;
}

// A comparison prefers an event that the base has too, even if that is not the default one.
static const struct events_row *choose_lead(struct selection *selection,
                                            const struct hash_map *eligible)
{
    SCOPED(census_deinit) struct census census;
    census_init(&census, selection);
    SCOPED(hash_map_deinit) struct hash_map comparable = {0};
    vector_each (event, &selection->events)
        if (event->sample_count && census_count(&census, event, SIDE_BASE) &&
            (!eligible || hash_map_get(eligible, (uint64_t)event->id, 0)))
            hash_map_number(&comparable, (uint64_t)event->id, 0);
    const struct events_row *lead =
        comparable.count ? find_lead(selection, &census, &comparable) : NULL;
    lead = lead ? lead : find_lead(selection, &census, eligible);
    return lead ? lead : find_lead(selection, &census, NULL);
}

static void keep_those_like(struct selection *selection, enum side side,
                            const struct events_row *lead)
{
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[side] && !take_like(selection, candidate, lead)) {
            candidate->is_on[side] = false;
            vector_push(&selection->omitted[OMITTED_WITHOUT_EVENT], candidate->id);
        }
}

// Whether `a` is a better base than `b`. Any profile before the chosen one beats those after it.
static bool is_nearer(const struct candidate *a, const struct candidate *b,
                      const struct candidate *chosen)
{
    int64_t position = chosen ? chosen->position : 0;
    if ((a->position < position) != (b->position < position))
        return a->position < position;
    return (a->position < position) == (a->position > b->position);
}

// The base is the last profile before the newest chosen one, or else the first after it.
static void keep_nearest_base(struct selection *selection, const struct events_row *lead)
{
    const struct candidate *chosen = NULL, *base = NULL;
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[SIDE_CHOSEN] && (!chosen || candidate->position > chosen->position))
            chosen = candidate;
    vector_each (candidate, &selection->candidates)
        if (may_be_base(selection, candidate) && candidate->sample_count &&
            (!base || is_nearer(candidate, base, chosen)) && take_like(selection, candidate, lead))
            base = candidate;
    vector_each (candidate, &selection->candidates)
        candidate->is_on[SIDE_BASE] = candidate == base;
}

// The name that the report shows. If the taken events have different names, it is their quantity,
// without its modifiers if those differ too. This also unmarks the events of unselected profiles.
static const char *name_of_taken(struct selection *selection, const struct events_row *lead)
{
    const char *name = lead->name, *base = NULL;
    vector_each (candidate, &selection->candidates)
        candidate_each_event (i, candidate) {
            const struct events_row *event = &selection->events.items[i];
            selection->is_taken[i] &= candidate_is_selected(candidate);
            if (selection->is_taken[i] && strcmp(event->quantity, lead->quantity) != 0)
                base = base ? base
                            : arena_strndup(&selection->text, lead->quantity,
                                            quantity_base_length(lead->quantity));
            if (selection->is_taken[i] && strcmp(event->name, lead->name) != 0)
                name = lead->quantity;
        }
    return base ? base : name;
}

static struct error *take_events(struct selection *selection, const struct hash_map *eligible)
{
    const struct selection_request *request = selection->request;
    const struct events_row *lead = choose_lead(selection, eligible);
    if (!lead && request->event)
        return refuse_event(selection);
    if (!lead)
        return request->compares ? error_new("the chosen profile has no event to compare") : NULL;
    if (request->compares && profile_filter_is_open(&request->filters[SIDE_BASE]))
        keep_nearest_base(selection, lead);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        keep_those_like(selection, side, lead);
    selection->event = name_of_taken(selection, lead);
    selection->is_wall_time = means_wall_time(selection, lead);
    selection->event = selection->is_wall_time ? wall_event : selection->event;
    selection->unit = lead->unit;
    return NULL;
}

struct error *selection_settle(struct selection *selection, const struct hash_map *eligible)
{
    const struct selection_request *request = selection->request;
    selection->event = "none";
    selection->unit = "events";
    if (request->ignores_events)
        memset(selection->is_taken, true, selection->events.count);
    else
        TRY(take_events(selection, eligible));
    int64_t newest_id = 0;
    vector_each (candidate, &selection->candidates) {
        for (enum side side = 0; side < SIDE_COUNT; side++)
            selection->counts[side] += candidate->is_on[side];
        newest_id = candidate->is_on[SIDE_CHOSEN] ? candidate->id : newest_id;
    }
    if (!request->compares || selection->counts[SIDE_BASE])
        return NULL;
    return error_new("no %s profile has the event %s to compare with profile %" PRId64,
                     profile_filter_is_open(&request->filters[SIDE_BASE]) ? "other" : "base",
                     selection->event, newest_id);
}
