#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/selection_options.h"
#include "cli/options/target_options.h"
#include "report/export/exports.h"

#include <unistd.h>

static const struct option_spec export_options[] = {
    {"format", 'f', "folded|pprof", "folded stacks weighted by period, or a gzipped pprof profile"},
    {0},
};

static struct error *write_folded(const struct stack_report *report, struct stack_source *source,
                                  FILE *out)
{
    return export_folded(source, report->by_line, out);
}

static struct error *write_pprof(const struct stack_report *report, struct stack_source *source,
                                 FILE *out)
{
    (void)report;
    if (isatty(fileno(out)))
        return error_new("a pprof profile is not for a terminal: give -o FILE");
    return export_pprof(source, out);
}

static enum exit_status run_export(const struct arguments *arguments)
{
    const char *format = arguments_value(arguments, "format");
    bool is_folded = text_equal(format, "folded");
    if (!is_folded && !text_equal(format, "pprof"))
        return exit_with_usage(arguments, error_new("give --format folded or --format pprof"));
    return stack_report_run(&(struct stack_report){
        .arguments = arguments, .write = is_folded ? write_folded : write_pprof});
}

const struct command export_command = {
    .name = "export",
    .usage = "TARGET --format folded|pprof [OPTION]... [-o FILE]",
    .summary = "Write stacks for other tools",
    .options = {export_options, stack_option_specs, selection_option_specs, target_option_specs},
    .run = run_export,
};
