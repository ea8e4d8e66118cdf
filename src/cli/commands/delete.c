#include "cli/commands/commands.h"

#include "base/buffer.h"
#include "cli/message.h"
#include "cli/options/profile_options.h"
#include "cli/options/target_options.h"
#include "cli/options/time_options.h"
#include "store/edit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void selection_deinit(struct profile_selection *selection)
{
    labels_deinit(&selection->labels);
    vector_deinit(&selection->ids);
}

static struct error *parse_selection(const struct arguments *arguments,
                                     struct profile_selection *selection)
{
    if (arguments->operands.count != 1)
        return error_new("delete takes one database");
    TRY(ids_parse_option(&selection->ids, arguments, "profile", NULL));
    TRY(labels_parse_option(&selection->labels, arguments, "label"));
    TRY(age_parse_option(&selection->older_than_seconds, arguments, "older-than"));
    if (!selection->ids.count && !selection->labels.count && !selection->older_than_seconds)
        return error_new("nothing was deleted: choose with --profile, --label or --older-than");
    return NULL;
}

static void note_undated(const id_list *undated)
{
    SCOPED(buffer_deinit) struct buffer ids = {0};
    vector_each (id, undated)
        buffer_printf(&ids, "%s%" PRId64, ids.size ? "," : "", *id);
    if (undated->count)
        message_note("Kept %zu whose age is only guessed from a file's time, and so counts from the"
                     " import. To delete them all the same: --profile %s",
                     undated->count, buffer_text(&ids));
}

static enum exit_status run_delete(const struct arguments *arguments)
{
    SCOPED(selection_deinit) struct profile_selection selection = {0};
    struct error *error = parse_selection(arguments, &selection);
    if (error)
        return exit_with_usage(arguments, error);

    struct store *store;
    id_list deleted = {0}, undated = {0};
    struct store_options options =
        target_options(arguments, arguments->operands.items[0], STORE_WRITE);
    options.frees_space = true;
    error = store_open(&options, &store);
    if (!error)
        error = store_delete_profiles(store, &selection, &deleted, &undated);
    error = error_first(error, store_close(store));
    if (!error) {
        vector_each (id, &deleted)
            printf("%" PRId64 "\n", *id);
        message_note("Deleted %zu profile%s.", deleted.count, deleted.count == 1 ? "" : "s");
        note_undated(&undated);
    }
    vector_deinit(&deleted);
    vector_deinit(&undated);
    return exit_with(error);
}

static const struct option_spec delete_options[] = {
    {"profile", 'p', "ID,...", "these profiles"},
    {"label", 'l', "KEY=VALUE", "the profiles with this label; repeat it to narrow them down"},
    {"older-than", 0, "AGE",
     "profiles recorded longer ago than this: 90s, 15min, 12h, 30d, 8w, 1y"},
    {0},
};

const struct command delete_command = {
    .name = "delete",
    .usage = "TARGET --profile ID | --label KEY=VALUE | --older-than AGE",
    .summary = "Delete profiles, and print their ids",
    .details = "Given several conditions, it deletes the profiles that meet them all.",
    .options = {delete_options, target_option_specs},
    .run = run_delete,
};
