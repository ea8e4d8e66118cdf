#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/selection_options.h"
#include "cli/options/stack_options.h"
#include "cli/options/symbol_options.h"
#include "cli/options/target_options.h"
#include "cli/parquet_export.h"
#include "cli/report_run.h"
#include "report/export/exports.h"

#include <unistd.h>

static const struct option_spec export_options[] = {
    {"format", 'f', "folded|pprof|firefox|parquet",
     "folded stacks weighted by period, a gzipped profile for pprof or the Firefox Profiler, or "
     "tables in a folder"},
    {0},
};

struct export
{
    bool is_folded, is_firefox;
    struct stack_output output;
};

static struct error *write_stacks(const struct export *export, struct scope *scope, FILE *out)
{
    if (export->is_folded)
        return export_folded(scope, export->output.by_line, export->output.by_thread, out);
    if (isatty(fileno(out)))
        return error_new("a gzipped profile is not for a terminal: give -o FILE");
    if (export->is_firefox)
        return export_firefox(scope, out);
    return export_pprof(scope, export->output.by_thread, out);
}

static struct error *write_export(struct report_run *run, void *export)
{
    TRY(report_run_select(run));
    struct output_file file;
    TRY(report_run_open_output(run, &file));
    TRY(output_file_close(&file, write_stacks(export, &run->scope, file.stream)));
    report_run_announce(run);
    return NULL;
}

static enum exit_status run_export(const struct arguments *arguments)
{
    const char *format = arguments_value(arguments, "format");
    struct export export = {.is_folded = text_equal(format, "folded"),
                            .is_firefox = text_equal(format, "firefox")};
    bool is_parquet = text_equal(format, "parquet");
    if (!export.is_folded && !export.is_firefox && !is_parquet && !text_equal(format, "pprof"))
        return exit_with_usage(arguments,
                               error_new("give --format folded, pprof, firefox or parquet"));
    SCOPED(report_run_deinit) struct report_run run;
    struct error *error = report_run_init(&run, arguments);
    if (error || (error = is_parquet ? parquet_export_prepare(&run)
                                     : stack_options_parse(arguments, &export.output)))
        return exit_with_usage(arguments, error);
    return report_run_start(&run, is_parquet ? parquet_export_run : write_export, &export);
}

const struct command export_command = {
    .name = "export",
    .usage = "SOURCE --format folded|pprof|firefox|parquet [OPTION]... [-o FILE]",
    .summary = "Write stacks for other tools",
    .details = SOURCE_HELP
    " Parquet is added to the folder that -o names, and by default takes all profiles and events.",
    .options = {export_options, stack_option_specs, selection_option_specs, target_option_specs,
                symbol_option_specs},
    .run = run_export,
};
