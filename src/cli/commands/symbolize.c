#include "cli/commands/commands.h"
#include "cli/message.h"
#include "cli/options/profile_options.h"
#include "cli/options/symbol_options.h"
#include "cli/options/target_options.h"
#include "cli/summary.h"
#include "import/resymbolize.h"
#include "store/profile_ids.h"

#include <inttypes.h>

static const struct option_spec symbolize_option_specs[] = {
    {"profile", 'p', "ID,...|all", "the profiles to resolve (default: all)"},
    {0},
};

static struct error *symbolize_profile(struct store *store, int64_t id,
                                       struct symbolizer *symbolizer)
{
    struct resymbolize_result result = {0};
    struct error *error = resymbolize_profile(store, id, symbolizer, &result);
    if (!error) {
        char *heading = xasprintf("Profile %" PRId64 ", %" PRIu64 " addresses improved", id,
                                  result.improved_locations);
        summary_print(heading, &result.coverage, NULL);
        free(heading);
        if (result.short_stack_samples)
            message_note("  %" PRIu64 " stacks could not be unwound at import and stay short: "
                         "import the recording again with --replace",
                         result.short_stack_samples);
    }
    coverage_deinit(&result.coverage);
    return error;
}

// One profile's failure does not stop the others.
static enum exit_status symbolize_profiles(struct store *store, const id_list *only,
                                           const struct symbolizer_options *options)
{
    SCOPED(profile_ids_deinit) struct profile_ids profiles = {0};
    vector_each (id, only)
        vector_push(&profiles.all, (struct profile_id){.id = *id});
    if (!only->count && exit_with(profile_ids_read(&profiles, store)) != EXIT_DONE)
        return EXIT_FAILED;
    enum exit_status status = EXIT_DONE;
    struct symbolizer *symbolizer = symbolizer_new(options);
    vector_each (profile, &profiles.all)
        if (exit_with(symbolize_profile(store, profile->id, symbolizer)) != EXIT_DONE)
            status = EXIT_FAILED;
    symbolizer_free(symbolizer);
    return status;
}

static enum exit_status run_on(const struct arguments *arguments, id_list *only)
{
    if (arguments->operands.count != 1)
        return exit_with_usage(arguments, error_new("name one TARGET"));
    SCOPED(symbol_options_deinit) struct symbolizer_options options;
    bool takes_all = false;
    struct error *error = symbol_options_init(&options, arguments);
    if (error || (error = ids_parse_option(only, arguments, "profile", &takes_all)))
        return exit_with_usage(arguments, error);
    if (takes_all)
        only->count = 0;
    struct store *store;
    if ((error = target_open(arguments, STORE_WRITE, &store)))
        return exit_with(error);
    enum exit_status status = symbolize_profiles(store, only, &options);
    return exit_with(store_close(store)) == EXIT_DONE ? status : EXIT_FAILED;
}

static enum exit_status run(const struct arguments *arguments)
{
    id_list only = {0};
    enum exit_status status = run_on(arguments, &only);
    vector_deinit(&only);
    return status;
}

const struct command symbolize_command = {
    .name = "symbolize",
    .usage = "TARGET [--debug-dir DIR]... [OPTION]...",
    .summary = "Resolve stored profiles again, now that binaries or debug files are at hand",
    .details = "It needs no recording. Each profile changes all at once, and no frame gets worse.",
    .options = {symbolize_option_specs, target_option_specs, symbol_option_specs},
    .run = run,
};
