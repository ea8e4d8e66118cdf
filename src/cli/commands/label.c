#include "cli/commands/commands.h"

#include "cli/options/profile_options.h"
#include "cli/options/target_options.h"
#include "store/edit.h"

struct label_request {
    int64_t profile_id;
    const char *name;
    label_list labels;
};

static void request_deinit(struct label_request *request)
{
    labels_deinit(&request->labels);
}

static struct error *parse_request(const struct arguments *arguments, struct label_request *request)
{
    if (!arguments->operands.count)
        return error_new("label needs a database");
    TRY(arguments_integer(arguments, "profile", 1, INT64_MAX, &request->profile_id));
    size_t position = 0;
    if (!arguments_next(arguments, "profile", &position) ||
        arguments_next(arguments, "profile", &position))
        return error_new("label needs one --profile ID");
    for (size_t i = 1; i < arguments->operands.count; i++)
        TRY(labels_parse(&request->labels, arguments->operands.items[i]));
    request->name = arguments_value(arguments, "name");
    if (!request->name && !request->labels.count)
        return error_new("label needs a KEY=VALUE or --name");
    return NULL;
}

static enum exit_status run_label(const struct arguments *arguments)
{
    SCOPED(request_deinit) struct label_request request = {0};
    struct error *error = parse_request(arguments, &request);
    if (error)
        return exit_with_usage(arguments, error);
    struct store *store;
    error = target_open(arguments, STORE_WRITE, &store);
    if (!error)
        error = store_label_profile(store, request.profile_id, request.name, request.labels.items,
                                    request.labels.count);
    return exit_with(error_first(error, store_close(store)));
}

static const struct option_spec label_options[] = {
    {"profile", 'p', "ID", "the profile to change"},
    {"name", 0, "NAME", "its new name"},
    {0},
};

const struct command label_command = {
    .name = "label",
    .usage = "TARGET --profile ID [KEY=VALUE]... [--name NAME]",
    .summary = "Label or rename a stored profile",
    .details = "A label replaces the profile's earlier one with the same key.",
    .options = {label_options, target_option_specs},
    .run = run_label,
};
