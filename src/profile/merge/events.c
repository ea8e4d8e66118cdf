// Merges the events that count the same on the same kind of core. Two events of one profile never
// become one, since that would count their cost twice.
#include "profile/merge/added_profile.h"

#include "base/text.h"
#include "profile/event_match.h"

// Where some recordings are of a hybrid processor, the others' cores count as one more kind.
static const char other_cores[] = "cpu_other";

static bool counts_alike(const struct events_row *a, const struct events_row *b)
{
    return text_equal(a->quantity, b->quantity) && text_equal(a->unit, b->unit);
}

// NULL if the event is not for one kind of core. The caller frees it.
static char *core_kind(const struct events_row *event)
{
    return text_equal(event->pmu, other_cores) ? NULL : event_core_kind(event);
}

static bool is_match(const struct events_row *a, const struct events_row *b)
{
    if (!counts_alike(a, b))
        return false;
    char *kind = core_kind(a), *other_kind = core_kind(b);
    bool is_same = text_equal(kind, other_kind);
    free(kind);
    free(other_kind);
    return is_same;
}

static void match_events(struct added_profile *added, bool *is_used, bool by_name)
{
    const struct profile *merged = &added->merge->profile;
    for (size_t i = 0; i < added->profile->events.count; i++)
        for (uint32_t k = 0; k < merged->events.count && !added->event_ids[i + 1]; k++) {
            const struct events_row *event = &added->profile->events.items[i],
                                    *kept = &merged->events.items[k];
            if (is_used[k] || (by_name && !text_equal(event->name, kept->name)) ||
                !is_match(event, kept))
                continue;
            is_used[k] = true;
            added->event_ids[i + 1] = k + 1;
        }
}

static int64_t count_recordings(const struct profile *profile, const struct events_row *like,
                                int64_t least)
{
    int64_t count = 0;
    vector_each (event, &profile->events)
        if (counts_alike(event, like))
            count = MAX_OF(count, MAX_OF((int64_t)zero_if_null(event->recording_count), least));
    return count;
}

static void add_event(struct merge *merge, const struct events_row *event)
{
    struct events_row row;
    row_copy(&row, TABLE_EVENTS, event, &merge->profile.text);
    row.recording_count = count_recordings(&merge->profile, event, 0);
    row.group_leader_id = 0;
    vector_push(&merge->profile.events, row);
    vector_push(&merge->period_squares, 0);
}

static void update_event(struct merge *merge, struct events_row *kept,
                         const struct events_row *event)
{
    struct events_row before = *kept;
    row_keep_common(kept, TABLE_EVENTS, event);
    kept->recording_count = before.recording_count;
    char *kind = core_kind(event);
    if (kind && !kept->pmu)
        kept->pmu = arena_strdup(&merge->profile.text, kind);
    if (!kept->name)
        kept->name = kind ? before.name : kept->quantity;
    free(kind);
}

void merge_events(struct added_profile *added)
{
    struct merge *merge = added->merge;
    bool *is_used = xcalloc(merge->profile.events.count, sizeof *is_used);
    match_events(added, is_used, true);
    match_events(added, is_used, false);
    free(is_used);
    for (size_t i = 0; i < added->profile->events.count; i++) {
        const struct events_row *event = &added->profile->events.items[i];
        uint32_t *id = &added->event_ids[i + 1];
        if (!*id) {
            add_event(merge, event);
            *id = (uint32_t)merge->profile.events.count;
        }
        update_event(merge, &merge->profile.events.items[*id - 1], event);
        merge->period_squares.items[*id - 1] +=
            (double)event->weighted_period * (double)(uint64_t)event->total_period;
    }
    vector_each (kept, &merge->profile.events)
        kept->recording_count += count_recordings(added->profile, kept, 1);
}

// On a hybrid processor a report adds up one event for each kind of core. An event from another
// processor has no kind and would be left out, so it gets the kind `other_cores`.
static void give_kind_if_others_have(struct profile *profile, const struct events_row *like)
{
    struct events_row *plain = NULL;
    bool has_kinds = false;
    vector_each (event, &profile->events) {
        char *kind = core_kind(event);
        if (counts_alike(event, like) && !kind && !plain)
            plain = event;
        has_kinds |= counts_alike(event, like) && kind;
        free(kind);
    }
    if (plain && has_kinds)
        plain->pmu = other_cores;
}

void merge_finish_events(struct merge *merge)
{
    struct profile *profile = &merge->profile;
    for (size_t i = 0; i < profile->events.count; i++) {
        struct events_row *event = &profile->events.items[i];
        event->weighted_period =
            weighted_period_of(merge->period_squares.items[i], (uint64_t)event->total_period);
        give_kind_if_others_have(profile, event);
    }
    events_describe(profile->events.items, profile->events.count, &profile->text);
}
