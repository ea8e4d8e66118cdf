#include "cli/parquet_export.h"

#include "cli/message.h"
#include "cli/options/selection_options.h"
#include "cli/options/stack_options.h"
#include "report/export/parquet/parquet.h"
#include "report/selection/description.h"

#include <inttypes.h>

struct error *parquet_export_prepare(struct report_run *run)
{
    if (run->arguments->operands.count != 1)
        return error_new("give one database, recording or folder of recordings");
    const char *folder = arguments_value(run->arguments, "output");
    if (!folder || !*folder || strcmp(folder, "-") == 0)
        return error_new("Parquet is written to a folder: give -o FOLDER");
    if (strstr(folder, "://"))
        return error_new("-o takes a local folder for Parquet; copy that to where it is needed");
    for (const struct option_spec *spec = stack_option_specs; spec->name; spec++)
        if (strcmp(spec->name, "output") != 0 && arguments_has(run->arguments, spec->name))
            return error_new("--%s is not for Parquet, which keeps all lines and threads",
                             spec->name);
    struct profile_filter *chosen = &run->request.filters[SIDE_CHOSEN];
    chosen->takes_all |= profile_filter_is_open(chosen);
    run->request.ignores_events = !run->request.event;
    return NULL;
}

static void announce(const struct report_run *run, const struct parquet_options *options,
                     const struct parquet_result *result)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (*options->selection && result->added)
        buffer_printf(&text, ", narrowed by %s", options->selection);
    if (result->present)
        buffer_printf(&text, "; it had %zu already", result->present);
    message_note("Added %zu profile%s with %" PRIu64 " samples to %s%s.", result->added,
                 result->added == 1 ? "" : "s", result->sample_count, options->folder,
                 buffer_text(&text));
    if (run->narrowing.conditions.count && result->added)
        message_note("--where is about samples, so no waits, wake-ups or calls were exported.");
    report_run_warn(run);
}

struct error *parquet_export_run(struct report_run *run, void *unused)
{
    (void)unused;
    TRY(report_run_select(run));
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (run->request.event)
        buffer_printf(&text, " --event %s", run->request.event);
    selection_options_describe(run->arguments, &text);
    struct parquet_options options = {arguments_value(run->arguments, "output"),
                                      buffer_text(&text) + (text.size > 0), run->readers};
    SCOPED(parquet_result_deinit) struct parquet_result result = {0};
    TRY(export_parquet(&run->scope, &options, &result));
    announce(run, &options, &result);
    if (!result.overlapping.count)
        return NULL;
    text.size = 0;
    profile_ids_describe(&result.overlapping, &text);
    return error_new("%s: left out %s, of which the folder has a part that would count twice; to "
                     "replace that, remove %s/*/%s and export its profiles again",
                     options.folder, buffer_text(&text), options.folder,
                     buffer_text(&result.overlapped_export));
}
