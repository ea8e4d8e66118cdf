#include "report/selection/description.h"

#include "base/interner.h"
#include "base/text.h"
#include "profile/event_match.h"

#include <inttypes.h>

enum {
    MAX_LISTED = 8
};

static void append_ids(const id_list *ids, struct buffer *out)
{
    for (size_t i = 0; i < MIN_OF(ids->count, (size_t)MAX_LISTED); i++)
        buffer_printf(out, "%s%" PRId64, i ? ", " : "", ids->items[i]);
    buffer_append_text(out, ids->count > MAX_LISTED ? ", …" : "");
}

void profile_ids_describe(const id_list *ids, struct buffer *out)
{
    if (ids->count == 1) {
        buffer_printf(out, "profile %" PRId64, ids->items[0]);
        return;
    }
    buffer_printf(out, "%zu profiles (", ids->count);
    append_ids(ids, out);
    buffer_append_char(out, ')');
}

static void add_distinct(struct interner *listed, const char *name, struct buffer *out)
{
    size_t count = listed->strings.count;
    if (count <= MAX_LISTED && intern_text(listed, name) > count)
        buffer_printf(out, "%s%s", count ? ", " : "", count < MAX_LISTED ? name : "…");
}

void selection_list_events(const struct selection *selection, bool only_untaken, struct buffer *out)
{
    SCOPED(interner_deinit) struct interner listed = {0};
    vector_each (candidate, &selection->candidates)
        candidate_each_event (i, candidate)
            if (candidate->is_on[SIDE_CHOSEN] && selection->events.items[i].sample_count &&
                !(only_untaken && selection->is_taken[i]))
                add_distinct(&listed, selection->events.items[i].name, out);
}

static void describe_side(const struct selection *selection, enum side side, struct buffer *out)
{
    SCOPED(id_list_deinit) id_list ids = {0};
    const char *name = NULL;
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[side]) {
            vector_push(&ids, candidate->id);
            name = candidate->name;
        }
    profile_ids_describe(&ids, out);
    if (ids.count == 1)
        buffer_printf(out, " (%s)", name);
}

void selection_describe(const struct selection *selection, struct buffer *out)
{
    if (!selection->request->ignores_events)
        buffer_printf(out, "%s in ", selection->event);
    describe_side(selection, SIDE_CHOSEN, out);
    if (selection->request->compares) {
        buffer_append_text(out, " against ");
        describe_side(selection, SIDE_BASE, out);
    }
}

// Lists the distinct names of the taken events, or their quantities, and returns their number.
static size_t list_taken(const struct selection *selection, bool by_quantity, struct buffer *out)
{
    SCOPED(interner_deinit) struct interner listed = {0};
    vector_each (candidate, &selection->candidates)
        candidate_each_event (i, candidate) {
            const struct events_row *event = &selection->events.items[i];
            if (selection->is_taken[i] && candidate_is_selected(candidate))
                add_distinct(&listed, by_quantity ? event->quantity : event->name, out);
        }
    return listed.strings.count;
}

void selection_append_alternatives(const struct selection *selection, struct buffer *out)
{
    const struct selection_request *request = selection->request;
    SCOPED(buffer_deinit) struct buffer names = {0};
    if (!request->ignores_events && list_taken(selection, false, &names) > 1)
        buffer_printf(out, "; it %s %s", selection->is_wall_time ? "adds up" : "was recorded as",
                      buffer_text(&names));
    if (profile_filter_is_open(&request->filters[SIDE_CHOSEN]) && !request->compares &&
        selection->stored_count > 1)
        buffer_printf(out, "; --profile or --label chooses among %zu profiles",
                      selection->stored_count);
    names.size = 0;
    selection_list_events(selection, true, &names);
    if (names.size)
        buffer_printf(out, "; --event chooses %s", buffer_text(&names));
}

const char *selection_reimport_advice(const struct selection *selection)
{
    vector_each (candidate, &selection->candidates)
        if (candidate->is_on[SIDE_CHOSEN] && candidate->is_from_release_1)
            return " Release 1.0 stored no off-CPU costs, wake-ups, system calls or traces: import "
                   "its recordings again, with --replace.";
    return "";
}

static void warn_of_missing_event(const struct selection *selection, struct buffer *out)
{
    const id_list *ids = &selection->omitted[OMITTED_WITHOUT_EVENT];
    SCOPED(interner_deinit) struct interner listed = {0};
    buffer_printf(out, "%zu of %zu profiles lack that event, %s, and are left out: ", ids->count,
                  ids->count + selection->counts[SIDE_CHOSEN] + selection->counts[SIDE_BASE],
                  selection->event);
    append_ids(ids, out);
    buffer_append_text(out, ". They have ");
    vector_each (id, ids) {
        const struct candidate *candidate = selection_candidate(selection, *id);
        candidate_each_event (i, candidate)
            if (selection->events.items[i].sample_count)
                add_distinct(&listed, selection->events.items[i].name, out);
    }
    buffer_append_text(out, listed.strings.count ? ".\n" : "no samples.\n");
}

// Profiles still overlap if the user named them by id, or if a merged one shares only a part.
static void warn_of_overlap(const struct selection *selection, struct buffer *out)
{
    if (!selection->overlapping.count)
        return;
    buffer_append_text(
        out, "Samples may count twice: another chosen profile is of the same recording as ");
    profile_ids_describe(&selection->overlapping, out);
    buffer_append_text(out, ".\n");
}

static void warn_of_guessed_times(const struct selection *selection, struct buffer *out)
{
    const struct profile_filter *filter = &selection->request->filters[SIDE_CHOSEN];
    size_t count = 0;
    vector_each (candidate, &selection->candidates)
        count += candidate->is_time_guessed;
    if (count && (filter->since || filter->until))
        buffer_printf(out,
                      "The time of %zu stored profile%s is a guess from the file's time, so the "
                      "choice may be wrong: perf2db list marks them.\n",
                      count, count == 1 ? "" : "s");
}

// A count of context switches is easily mistaken for the time that threads waited.
static void warn_of_switch_counts(const struct selection *selection, struct buffer *out)
{
    SCOPED(buffer_deinit) struct buffer quantity = {0};
    event_append_quantity(&quantity, selection->event);
    if (text_starts_with(buffer_text(&quantity), "sched:sched_switch") ||
        text_starts_with(buffer_text(&quantity), "context-switches"))
        buffer_printf(out,
                      "This counts context switches, and is not time: --event %s shows how long "
                      "threads waited.\n",
                      off_cpu_event);
}

void selection_append_warnings(const struct selection *selection, struct buffer *out)
{
    if (selection->omitted[OMITTED_WITHOUT_EVENT].count)
        warn_of_missing_event(selection, out);
    if (selection->omitted[OMITTED_AS_REPEAT].count) {
        buffer_append_text(out, "Each recording counts once, so these imports of one with other "
                                "filters are left out: ");
        append_ids(&selection->omitted[OMITTED_AS_REPEAT], out);
        buffer_append_text(out, ". --profile takes just the profiles that it names.\n");
    }
    warn_of_overlap(selection, out);
    warn_of_switch_counts(selection, out);
    warn_of_guessed_times(selection, out);
    SCOPED(buffer_deinit) struct buffer quantities = {0};
    if (!selection->request->ignores_events && !selection->is_wall_time &&
        list_taken(selection, true, &quantities) > 1)
        buffer_printf(out, "The profiles do not all count the same code: they have %s.\n",
                      buffer_text(&quantities));
}
