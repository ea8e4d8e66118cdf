#include "cli/options/selection_options.h"

#include "base/text.h"
#include "cli/message.h"
#include "cli/options/profile_options.h"
#include "cli/options/target_options.h"

const struct option_spec selection_option_specs[] = {
    {"profile", 'p', "ID,...|all", "the profiles to add up (default: the newest)"},
    {"label", 'l', "KEY=VALUE", "the profiles with this label; repeat it to narrow them down"},
    {"event", 'e', "NAME", "the event (default: one that measures time, else the most sampled)"},
    {0},
};

const struct option_spec base_option_specs[] = {
    {"base", 0, "ID,...", "the profiles to compare with"},
    {"base-label", 0, "KEY=VALUE", "compare with the profiles that have this label"},
    {0},
};

const struct option_spec stack_option_specs[] = {
    {"output", 'o', "FILE", "the file to write, or - for standard output"},
    {"where", 0, "SQL",
     "only the samples, of any profile, that meet a condition on sample_details"},
    {"by", 0, "function|line", "what a frame is (default: function)"},
    {"by-thread", 0, NULL, "keep threads of different names apart"},
    {0},
};

static struct error *parse_filter(const struct arguments *arguments, const char *id_option,
                                  const char *label_option, struct profile_filter *filter)
{
    TRY(ids_parse_option(&filter->ids, arguments, id_option, &filter->takes_all));
    return labels_parse_option(&filter->labels, arguments, label_option);
}

struct error *selection_options_parse(const struct arguments *arguments,
                                      struct selection_request *request)
{
    *request = (struct selection_request){.event = arguments_value(arguments, "event")};
    TRY(parse_filter(arguments, "profile", "label", &request->filters[SIDE_CHOSEN]));
    TRY(parse_filter(arguments, "base", "base-label", &request->filters[SIDE_BASE]));
    request->compares =
        !profile_filter_is_open(&request->filters[SIDE_BASE]) || arguments_has(arguments, "diff");
    return NULL;
}

void selection_request_deinit(struct selection_request *request)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        labels_deinit(&request->filters[side].labels);
        vector_deinit(&request->filters[side].ids);
    }
}

void selection_announce(const struct selection *selection)
{
    if (selection->candidates.count > 1)
        message_note("Using %s%s.", selection->description.bytes, selection->remarks.bytes);
}

static struct error *parse_stack_options(struct stack_report *report)
{
    const struct arguments *arguments = report->arguments;
    TRY(selection_options_parse(arguments, &report->request));
    if (arguments->operands.count != 1)
        return error_new("give one database");
    const char *by = arguments_value(arguments, "by");
    report->by_line = text_equal(by, "line");
    if (by && !report->by_line && strcmp(by, "function") != 0)
        return error_new("--by takes function or line, not '%s'", by);
    // A condition may itself choose profiles, so it sees them all.
    if (arguments_has(arguments, "where") && !report->request.compares)
        report->request.filters[SIDE_CHOSEN].takes_all = true;
    return NULL;
}

static struct error *write_report(const struct stack_report *report, struct store *store)
{
    const struct arguments *arguments = report->arguments;
    SCOPED(stack_source_deinit) struct stack_source source;
    TRY(stack_source_open(&source, store, &report->request, arguments_value(arguments, "where"),
                          arguments_has(arguments, "by-thread")));
    if (!source.sample_count)
        return error_new("%s: %s", store_name(store),
                         source.condition ? "no sample meets the condition"
                                          : "the chosen profile and event have no samples");
    selection_announce(&source.selection);
    struct output_file file;
    bool is_file = store_dialect(store) == DIALECT_SQLITE;
    TRY(output_file_open(&file, arguments_value(arguments, "output"),
                         is_file ? arguments->operands.items[0] : NULL));
    return output_file_close(&file, report->write(report, &source, file.stream));
}

static struct error *open_and_write(const struct stack_report *report)
{
    struct store *store;
    TRY(target_open(report->arguments, STORE_READ, &store));
    struct error *error = write_report(report, store);
    return error_first(error, store_close(store));
}

enum exit_status stack_report_run(struct stack_report *report)
{
    enum exit_status status = exit_with_usage(report->arguments, parse_stack_options(report));
    if (status == EXIT_DONE)
        status = exit_with(open_and_write(report));
    selection_request_deinit(&report->request);
    return status;
}
