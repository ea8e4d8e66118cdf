#include "cli/options/selection_options.h"

#include "cli/options/profile_options.h"
#include "cli/options/time_options.h"

enum {
    FIRST_NARROWING_OPTION = 5
};

const struct option_spec selection_option_specs[] = {
    {"profile", 'p', "ID,...|all", "the profiles to add up (default: the newest)"},
    {"label", 'l', "KEY=VALUE", "the profiles with this label; repeat it to narrow them down"},
    {"since", 0, "TIME", "the profiles recorded from a date in UTC, or an age such as 2h, on"},
    {"until", 0, "TIME", "the profiles recorded before that"},
    {"event", 'e', "NAME",
     "an event, off-cpu or wall (default: one of time, else the most sampled)"},
    [FIRST_NARROWING_OPTION] = {"comms", 'c', "LIST", "only samples of threads with these names"},
    {"pid", 0, "LIST", "only samples of these processes"},
    {"tid", 0, "LIST", "only samples of these threads"},
    {"cpu", 'C', "LIST", "only samples on these processors, such as 0,4-7"},
    {"time", 0, "RANGES", "only samples in START,STOP of the recorded clock, or in 10%-30%"},
    {"seconds", 0, "FROM,TO", "only samples in these seconds since the first, as timeline shows"},
    {"where", 0, "SQL", "only samples that meet a condition on sample_details"},
    {"focus", 0, "REGEX", "only stacks with a function that matches; repeat it to ask for several"},
    {"ignore", 0, "REGEX", "only stacks without such a function"},
    {"hide", 0, "REGEX", "leave out the frames that match; their cost goes to the caller"},
    {"no-inline", 0, NULL, "leave out inlined frames in the same way"},
    {0},
};

const struct option_spec base_option_specs[] = {
    {"base", 0, "ID,...", "the profiles to compare with"},
    {"base-label", 0, "KEY=VALUE", "compare with the profiles that have this label"},
    {0},
};

static struct error *parse_filter(const struct arguments *arguments, const char *id_option,
                                  const char *label_option, struct profile_filter *filter)
{
    TRY(ids_parse_option(&filter->ids, arguments, id_option, &filter->takes_all));
    return labels_parse_option(&filter->labels, arguments, label_option);
}

static struct error *parse_narrowing(const struct arguments *arguments, struct narrowing *narrowing)
{
    static const enum filter_kind filters[] = {FILTER_COMMS, FILTER_PID, FILTER_TID, FILTER_CPU,
                                               FILTER_TIME};
    const char *value;
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        for (size_t position = 0;
             (value = arguments_next(arguments, filter_option(filters[i]), &position));)
            TRY(filters_add(&narrowing->filters, filters[i], value));
    for (enum pattern_kind kind = 0; kind < PATTERN_KIND_COUNT; kind++)
        for (size_t position = 0;
             (value = arguments_next(arguments, pattern_option(kind), &position));)
            TRY(narrowing_add_pattern(narrowing, kind, value));
    for (size_t position = 0; (value = arguments_next(arguments, "seconds", &position));)
        TRY(narrowing_add_seconds(narrowing, value));
    for (size_t position = 0; (value = arguments_next(arguments, "where", &position));)
        vector_push(&narrowing->conditions, value);
    narrowing->no_inline = arguments_has(arguments, "no-inline");
    return NULL;
}

struct error *selection_options_parse(const struct arguments *arguments,
                                      struct selection_request *request,
                                      struct narrowing *narrowing)
{
    *request = (struct selection_request){.event = arguments_value(arguments, "event")};
    *narrowing = (struct narrowing){0};
    struct profile_filter *chosen = &request->filters[SIDE_CHOSEN];
    TRY(parse_filter(arguments, "profile", "label", chosen));
    TRY(parse_filter(arguments, "base", "base-label", &request->filters[SIDE_BASE]));
    TRY(time_parse_option(&chosen->since, arguments, "since"));
    TRY(time_parse_option(&chosen->until, arguments, "until"));
    if (chosen->until && chosen->since >= chosen->until)
        return error_new("--since must be earlier than --until");
    request->compares =
        !profile_filter_is_open(&request->filters[SIDE_BASE]) || arguments_has(arguments, "diff");
    return parse_narrowing(arguments, narrowing);
}

void selection_request_deinit(struct selection_request *request)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        labels_deinit(&request->filters[side].labels);
        vector_deinit(&request->filters[side].ids);
    }
}

void selection_options_describe(const struct arguments *arguments, struct buffer *out)
{
    const char *value;
    for (const struct option_spec *spec = &selection_option_specs[FIRST_NARROWING_OPTION];
         spec->name; spec++)
        for (size_t position = 0; (value = arguments_next(arguments, spec->name, &position));)
            buffer_printf(out, " --%s%s%s", spec->name, *value ? " " : "", value);
}
