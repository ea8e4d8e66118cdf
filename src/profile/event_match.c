#include "profile/event_match.h"

const char off_cpu_event[] = "off-cpu", on_cpu_event[] = "on-cpu", wall_event[] = "wall";

// See perf-list(1).
static const char modifier_letters[] = "ukhIGHpPSDWebRX";

// An event's name, taken apart: PMU/TERMS/MODIFIERS or TERMS:MODIFIERS. The parts lie in `text`.
struct event_name {
    char *text;
    const char *pmu;       // NULL if none is named
    char *terms;           // with commas between them
    const char *modifiers; // "" for none
};

static bool is_modifiers(const char *text)
{
    return !text[strspn(text, modifier_letters)];
}

static struct event_name event_name_parse(const char *name)
{
    struct event_name parsed = {.text = xstrdup(name), .modifiers = ""};
    parsed.terms = parsed.text;
    char *open = strchr(parsed.text, '/'), *close = strrchr(parsed.text, '/');
    if (open != close && is_modifiers(close + 1 + (close[1] == ':'))) {
        *open = *close = '\0';
        parsed.pmu = parsed.text;
        parsed.terms = open + 1;
        parsed.modifiers = close + 1;
    }
    // Older versions put the modifiers of a hybrid processor's event between the slashes.
    char *colon = strrchr(parsed.terms, ':');
    if (colon && colon[1] && is_modifiers(colon + 1) && !text_starts_with(name, "mem:")) {
        *colon = '\0';
        parsed.modifiers = colon + 1;
    }
    return parsed;
}

static void event_name_deinit(struct event_name *name)
{
    free(name->text);
}

// One kind of core among several that a machine may have.
static bool is_core_kind(const char *pmu)
{
    static const char *const patterns[] = {"cpu_*", "armv[6-9]*", "apple_*_pmu"};
    return pmu && text_fits_any(pmu, patterns, COUNT_OF(patterns));
}

// A PMU whose name says nothing about what is counted.
static bool is_usual_pmu(const char *pmu)
{
    static const char *const names[] = {"cpu", "software", "cpum_cf", "default_core"};
    return !pmu || text_fits_any(pmu, names, COUNT_OF(names));
}

// A term that says how to sample, and not what to count.
static bool is_sampling_term(const char *term)
{
    static const char *const patterns[] = {
        "period=*",   "freq=*",   "time=*",        "call-graph=*", "stack-size=*", "max-stack=*",
        "*overwrite", "*inherit", "branch_type=*", "nr=*",         "cpu=*"};
    return text_fits_any(term, patterns, COUNT_OF(patterns));
}

static const char *usual_spelling(const char *term)
{
    static const char *const synonyms[][2] = {
        {"cpu-cycles", "cycles"},
        {"cpu_cycles", "cycles"},
        {"task-clock", "cpu-clock"},
        {"offcpu-time", off_cpu_event},
        {"branch-instructions", "branches"},
        {"faults", "page-faults"},
        {"cs", "context-switches"},
        {"migrations", "cpu-migrations"},
        {"idle-cycles-frontend", "stalled-cycles-frontend"},
        {"idle-cycles-backend", "stalled-cycles-backend"},
    };
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcasecmp(term, synonyms[i][0]) == 0)
            return synonyms[i][1];
    return term;
}

// A named event is the same on every kind of core, but a raw code is not.
static void append_what(struct buffer *out, struct event_name *name)
{
    SCOPED(buffer_deinit) struct buffer terms = {0};
    for (const char *term; (term = strsep(&name->terms, ","));)
        if (*term && !is_sampling_term(term))
            buffer_printf(&terms, "%s%s", terms.size ? "," : "", usual_spelling(term));
    bool is_raw = strcspn(buffer_text(&terms), "=") < strcspn(buffer_text(&terms), ",");
    if (!terms.size && name->pmu) // as in cycles/period=100/
        buffer_append_text(out, usual_spelling(name->pmu));
    else if (name->pmu && (is_raw || !(is_usual_pmu(name->pmu) || is_core_kind(name->pmu))))
        buffer_printf(out, "%s/%s/", name->pmu, buffer_text(&terms));
    else
        buffer_append_text(out, buffer_text(&terms));
}

static void append_limits(struct buffer *out, const char *modifiers)
{
    bool in_user = strchr(modifiers, 'u'), in_kernel = strchr(modifiers, 'k');
    bool in_guest_only = strchr(modifiers, 'G') && !strchr(modifiers, 'H');
    const char *level = in_user != in_kernel                 ? (in_user ? "u" : "k")
                        : !in_user && strchr(modifiers, 'h') ? "h"
                                                             : "";
    if (*level || in_guest_only)
        buffer_printf(out, ":%s%s", level, in_guest_only ? "G" : "");
}

void event_append_quantity(struct buffer *out, const char *name)
{
    SCOPED(event_name_deinit) struct event_name parsed = event_name_parse(name);
    append_what(out, &parsed);
    append_limits(out, parsed.modifiers);
}

size_t quantity_base_length(const char *quantity)
{
    const char *colon = strrchr(quantity, ':');
    bool has_limits = colon && colon[1] && !colon[1 + strspn(colon + 1, "ukhG")];
    return has_limits ? (size_t)(colon - quantity) : strlen(quantity);
}

// Whether `text` is `start`, perhaps followed by modifiers, terms or a tracepoint's name.
static bool begins_with_word(const char *text, const char *start)
{
    return text_starts_with(text, start) && strchr(":/,", text[strlen(start)]);
}

static bool counts_the_same(const char *wanted, const char *name)
{
    SCOPED(event_name_deinit) struct event_name asked = event_name_parse(wanted);
    SCOPED(event_name_deinit) struct event_name recorded = event_name_parse(name);
    if (is_core_kind(asked.pmu) && !text_equal(asked.pmu, recorded.pmu))
        return false;
    SCOPED(buffer_deinit) struct buffer asked_for = {0};
    SCOPED(buffer_deinit) struct buffer counted = {0};
    event_append_quantity(&asked_for, wanted);
    event_append_quantity(&counted, name);
    return begins_with_word(buffer_text(&counted), buffer_text(&asked_for));
}

bool events_match(const char *wanted, const char *const *names, size_t count, bool *is_marked)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= is_marked[i] = begins_with_word(names[i], wanted);
    if (any)
        return true;
    for (size_t i = 0; i < count; i++)
        any |= is_marked[i] = counts_the_same(wanted, names[i]);
    return any;
}

static bool measures_time(const struct events_row *event)
{
    return text_equal(event->unit, "nanoseconds") || text_equal(event->unit, "cycles");
}

static bool is_better(const struct events_row *a, const struct events_row *b, const char *wanted)
{
    int order = COMPARE(a->sample_count > 0, b->sample_count > 0);
    order = order ? order : COMPARE(text_equal(a->name, wanted), text_equal(b->name, wanted));
    order = order ? order : COMPARE(measures_time(a), measures_time(b));
    return order ? order > 0 : a->sample_count > b->sample_count;
}

char *event_core_kind(const struct events_row *event)
{
    SCOPED(event_name_deinit) struct event_name name = event_name_parse(event->name);
    const char *pmu = is_core_kind(name.pmu) ? name.pmu : event->pmu;
    return is_core_kind(pmu) ? xstrdup(pmu) : NULL;
}

// Two events that count the same on one kind of core would count it twice.
static bool are_counterparts(const struct events_row *a, const struct events_row *b)
{
    char *kind = event_core_kind(a), *other = event_core_kind(b);
    bool differ = kind && other && strcmp(kind, other) != 0;
    free(kind);
    free(other);
    return differ && text_equal(a->quantity, b->quantity) && text_equal(a->unit, b->unit);
}

const struct events_row *events_choose(const struct events_row *events, size_t count,
                                       const char *wanted, bool *is_marked)
{
    for (size_t i = 0; !wanted && i < count; i++)
        is_marked[i] &= !event_is_derived(&events[i]);
    VECTOR(size_t) chosen = {0};
    for (size_t best = 0; best < count;) {
        best = count;
        for (size_t i = 0; i < count; i++)
            if (is_marked[i] && (best == count || is_better(&events[i], &events[best], wanted)))
                best = i;
        if (best < count)
            vector_push(&chosen, best);
        for (size_t i = 0; best < count && i < count; i++)
            is_marked[i] = is_marked[i] && are_counterparts(&events[best], &events[i]);
    }
    vector_each (index, &chosen)
        is_marked[*index] = true;
    const struct events_row *best = chosen.count ? &events[chosen.items[0]] : NULL;
    vector_deinit(&chosen);
    return best;
}

// The best event that counts `base` in nanoseconds, with or without limits such as :u.
static const struct events_row *best_time(const struct events_row *events, size_t count,
                                          const char *base)
{
    const struct events_row *best = NULL;
    for (const struct events_row *event = events; event < events + count; event++)
        if (begins_with_word(event->quantity, base) && text_equal(event->unit, "nanoseconds") &&
            (!best || is_better(event, best, base)))
            best = event;
    return best;
}

const struct events_row *events_choose_wall(const struct events_row *events, size_t count,
                                            bool *is_marked)
{
    const struct events_row *off = best_time(events, count, off_cpu_event);
    const struct events_row *on = best_time(events, count, on_cpu_event);
    // Profiles of format version 1 have no derived events.
    on = on ? on : best_time(events, count, "cpu-clock");
    for (size_t i = 0; i < count; i++)
        is_marked[i] = off && on && (&events[i] == off || &events[i] == on);
    return on ? off : NULL;
}

void events_describe(struct events_row *events, size_t count, struct arena *text)
{
    SCOPED(buffer_deinit) struct buffer quantity = {0};
    for (size_t i = 0; i < count; i++, quantity.size = 0) {
        event_append_quantity(&quantity, events[i].name);
        events[i].quantity = arena_strdup(text, buffer_text(&quantity));
    }
    bool *is_marked = memset(xmalloc(count), true, count);
    events_choose(events, count, NULL, is_marked);
    for (size_t i = 0; i < count; i++)
        events[i].is_default = is_marked[i];
    events_choose_wall(events, count, is_marked);
    for (size_t i = 0; i < count; i++)
        events[i].is_wall_time = is_marked[i];
    free(is_marked);
}
