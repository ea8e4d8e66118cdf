#include "cli/commands/commands.h"

#include "cli/message.h"
#include "cli/options/target_options.h"
#include "store/schema.h"

static enum exit_status run_upgrade(const struct arguments *arguments)
{
    if (arguments->operands.count != 1)
        return exit_with_usage(arguments, error_new("upgrade takes one database"));
    struct store *store;
    struct error *error = target_open(arguments, STORE_WRITE, &store);
    if (!error && !store_was_upgraded(store))
        message_note("%s has format version %d already.", store_name(store), FORMAT_VERSION);
    return exit_with(error_first(error, store_close(store)));
}

static const struct option_spec upgrade_options[] = {
    {"keep-secrets", 0, NULL, "do not mask passwords and tokens in the recorded commands"},
    {0},
};

const struct command upgrade_command = {
    .name = "upgrade",
    .usage = "TARGET",
    .summary = "Bring a database of an earlier release to the current format",
    .details =
        "It is one transaction, which keeps your own tables, columns, indexes and views.\n"
        "Every command that writes does this first. Earlier releases cannot open the result.",
    .options = {upgrade_options, target_option_specs},
    .run = run_upgrade,
};
