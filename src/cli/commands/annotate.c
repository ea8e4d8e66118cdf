#include "cli/commands/commands.h"
#include "cli/message.h"
#include "cli/options/selection_options.h"
#include "cli/options/symbol_options.h"
#include "cli/options/target_options.h"
#include "cli/report_run.h"
#include "report/annotate/counting.h"
#include "report/annotate/disassembler.h"
#include "report/annotate/listing/listing.h"

static const struct option_spec annotate_options[] = {
    {"function", 0, "NAME", "the function (default: the one with the most self cost)"},
    {"dso", 0, "NAME", "only in the binary of this name"},
    {"asm", 0, NULL, "show its instructions too"},
    {"source-dir", 0, "DIR", "look for source files below DIR, and allow them (repeatable)"},
    {"trust-sources", 0, NULL, "show a source file that only seems changed, as by its time"},
    {"full", 0, NULL, "fold away no lines or instructions"},
    {"format", 'f', "FORMAT", RESULT_FORMAT_NAMES " (default: table)"},
    {"output", 'o', "FILE", "the file to write (default: standard output)"},
    {0},
};

struct annotate {
    enum result_format format;
    struct symbolizer_options symbols;
    struct source_search sources;
};

static void annotate_deinit(struct annotate *annotate)
{
    symbol_options_deinit(&annotate->symbols);
    source_search_deinit(&annotate->sources);
}

static struct error *parse_options(struct annotate *annotate, const struct arguments *arguments)
{
    if (arguments->operands.count != 1)
        return error_new("give one database or recording");
    TRY(result_format_parse(arguments_value(arguments, "format"), &annotate->format));
    TRY(symbol_options_init(&annotate->symbols, arguments));
    annotate->symbols.no_inline = false; // the selection sees to that
    annotate->symbols.describes_sources = true;
    annotate->sources.trusts_user = arguments_has(arguments, "trust-sources");
    const char *folder;
    for (size_t position = 0; (folder = arguments_next(arguments, "source-dir", &position));)
        TRY(source_search_add_folder(&annotate->sources, folder));
    return arguments_has(arguments, "asm") ? disassembler_check_build() : NULL;
}

static void warn_of_missing_code(const struct annotation *annotation)
{
    vector_each (build, &annotation->builds) {
        if (build->code_problem)
            message_warning("Instructions of %s are missing: %s.", build->name,
                            build->code_problem);
    }
}

static struct error *write_listing(struct report_run *run, struct annotate *annotate,
                                   struct symbolizer *symbolizer)
{
    const struct arguments *arguments = run->arguments;
    SCOPED(annotation_deinit)
    struct annotation annotation;
    annotation_init(&annotation, arguments_value(arguments, "function"),
                    arguments_value(arguments, "dso"), arguments_has(arguments, "asm"), symbolizer);
    TRY(annotation_count(&annotation, &run->scope));
    struct output_file file;
    TRY(report_run_open_output(run, &file));
    struct listing listing = {&annotation, &annotate->sources, run->scope.kept[SIDE_CHOSEN].period,
                              arguments_has(arguments, "full"), file.stream};
    if (annotate->format == RESULT_TABLE)
        listing_print(&listing);
    else
        listing_print_rows(&listing, annotate->format);
    TRY(output_file_close(&file, NULL));
    report_run_announce(run);
    warn_of_missing_code(&annotation);
    return NULL;
}

static struct error *annotate_source(struct report_run *run, void *context)
{
    struct annotate *annotate = context;
    TRY(report_run_select(run));
    struct symbolizer *symbolizer = symbolizer_new(&annotate->symbols);
    struct error *error = write_listing(run, annotate, symbolizer);
    symbolizer_free(symbolizer);
    return error;
}

static enum exit_status run_annotate(const struct arguments *arguments)
{
    SCOPED(annotate_deinit) struct annotate annotate = {0};
    SCOPED(report_run_deinit) struct report_run run;
    struct error *error = report_run_init(&run, arguments);
    if (error || (error = parse_options(&annotate, arguments)))
        return exit_with_usage(arguments, error);
    run.takes_symbol_options = true;
    return report_run_start(&run, annotate_source, &annotate);
}

const struct command annotate_command = {
    .name = "annotate",
    .usage = "SOURCE [--function NAME] [--asm] [OPTION]...",
    .summary = "Show a function's source with the cost of each line",
    .details = SOURCE_HELP,
    .options = {annotate_options, selection_option_specs, target_option_specs, symbol_option_specs},
    .run = run_annotate,
};
