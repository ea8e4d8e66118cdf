#include "cli/commands/commands.h"
#include "cli/options/query_settings.h"
#include "cli/options/selection_options.h"
#include "cli/options/stack_options.h"
#include "cli/options/symbol_options.h"
#include "cli/options/target_options.h"
#include "cli/report_run.h"
#include "report/flame/flame.h"
#include "report/selection/description.h"

#include <inttypes.h>
#include <strings.h>

static const struct option_spec flamegraph_options[] = {
    {"inverted", 0, NULL, "start from the innermost frames, and go on to their callers"},
    {"title", 0, "TEXT", "the heading"},
    {"no-timeline", 0, NULL, "leave out the page's time axis, for which every sample is read"},
    {"timeline", 0, NULL, "draw it even for more than 20 million samples"},
    {"diff", 0, NULL, "colour what changed since the profile before; --base names another"},
    {0},
};

static const struct option_spec verdict_options[] = {
    {"cost", 0, "self|total", "with --diff or a base: as for the query diff"},
    {"measure", 0, "both|cost|share", "with --diff or a base: as for the query diff"},
    {"threshold", 0, "PERCENT", "with --diff or a base: as for the query diff"},
    {0},
};

enum {
    MOST_SAMPLES_READ_UNASKED = 20000000
};

struct flamegraph_job {
    bool is_svg;
    struct stack_output output;
    struct query_settings diff;
};

static void write_subtitle(const struct report_run *run, struct buffer *out)
{
    if (narrowing_drops_samples(&run->narrowing))
        scope_describe_kept(&run->scope, SIDE_CHOSEN, out);
    else
        buffer_printf(out, "%" PRIu64 " samples", run->scope.kept[SIDE_CHOSEN].samples);
    buffer_append_text(out, " of ");
    selection_describe(&run->scope.selection, out);
    buffer_append_text(out, narrowing_is_active(&run->narrowing) ? ", with" : "");
    selection_options_describe(run->arguments, out);
    // The page is passed on without the command's messages.
    SCOPED(buffer_deinit) struct buffer warnings = {0};
    scope_append_warnings(&run->scope, &warnings);
    buffer_append_text(out, warnings.size ? "." : "");
    for (char *rest = buffer_text(&warnings); *rest;)
        buffer_printf(out, " %s", strsep(&rest, "\n"));
}

static bool has_too_many_samples(const struct report_run *run)
{
    uint64_t count =
        scope_whole(&run->scope, SIDE_CHOSEN).samples + scope_whole(&run->scope, SIDE_BASE).samples;
    return count > MOST_SAMPLES_READ_UNASKED && !narrowing_needs_samples(&run->narrowing) &&
           !arguments_has(run->arguments, "timeline");
}

static struct error *write_graph(struct report_run *run, void *context)
{
    const struct flamegraph_job *job = context;
    const struct stack_output *output = &job->output;
    TRY(report_run_select(run));
    bool wants_times = !job->is_svg && !arguments_has(run->arguments, "no-timeline");
    bool skips_times = wants_times && has_too_many_samples(run);
    SCOPED(timeline_deinit) struct timeline timeline = {0};
    struct tree_listener listener = timeline_listener(&timeline, wants_times && !skips_times);
    SCOPED(frame_tree_deinit) struct frame_tree tree;
    TRY(frame_tree_build(&tree, &run->scope, DETAIL_EVERYTHING, output->by_thread,
                         job->is_svg ? NULL : &listener));
    timeline_finish(&timeline);
    SCOPED(flame_changes_deinit) struct flame_changes changes = {0};
    if (run->request.compares)
        TRY(flame_changes_init(&changes, &tree, &run->scope, job->diff.items, job->diff.count));
    report_run_announce(run);

    SCOPED(buffer_deinit) struct buffer subtitle = {0};
    write_subtitle(run, &subtitle);
    if (skips_times)
        buffer_append_text(&subtitle, " (So many samples get a time axis only with --timeline.)");
    const char *title = arguments_value(run->arguments, "title");
    const char *usual_title = run->request.compares ? "Differential flame graph" : "Flame graph";
    struct flame_graph graph = {
        .tree = &tree,
        .timeline = &timeline,
        .selection = &run->scope.selection,
        .changes = run->request.compares ? &changes : NULL,
        .title = title ? title : usual_title,
        .subtitle = buffer_text(&subtitle),
        .is_inverted = arguments_has(run->arguments, "inverted"),
        .by_line = output->by_line,
    };
    struct output_file file;
    TRY(report_run_open_output(run, &file));
    if (job->is_svg)
        flame_write_svg(&graph, file.stream);
    else
        flame_write_html(&graph, file.stream);
    return output_file_close(&file, NULL);
}

static struct error *choose_format(struct flamegraph_job *job, const char *path)
{
    static const char *const others[] = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tiff",
                                         ".pdf", ".eps", ".svgz", ".gz",  ".json", ".txt"};
    const char *ending = strchr(path, '.') ? strrchr(path, '.') : "";
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcasecmp(ending, others[i]) == 0)
            return error_new("%s: a flame graph is written as .html or .svg, not as %s", path,
                             ending);
    job->is_svg = strcasecmp(ending, ".svg") == 0;
    return NULL;
}

static struct error *plan(struct flamegraph_job *job, const struct report_run *run)
{
    TRY(choose_format(job, arguments_value(run->arguments, "output")));
    if (arguments_has(run->arguments, "timeline") && arguments_has(run->arguments, "no-timeline"))
        return error_new("give --timeline or --no-timeline, not both");
    for (const struct option_spec *spec = verdict_options; spec->name; spec++)
        if (!run->request.compares && arguments_has(run->arguments, spec->name))
            return error_new("--%s needs --diff, --base or --base-label", spec->name);
    TRY(query_settings_parse(&job->diff, named_query_find("diff"), run->arguments, false));
    return stack_options_parse(run->arguments, &job->output);
}

static enum exit_status run_flamegraph(const struct arguments *arguments)
{
    if (!arguments_has(arguments, "output"))
        return exit_with_usage(arguments, error_new("give -o FILE.html or -o FILE.svg"));
    SCOPED(report_run_deinit) struct report_run run;
    struct flamegraph_job job;
    struct error *error = report_run_init(&run, arguments);
    if (error || (error = plan(&job, &run)))
        return exit_with_usage(arguments, error);
    return report_run_start(&run, write_graph, &job);
}

const struct command flamegraph_command = {
    .name = "flamegraph",
    .usage = "SOURCE [OPTION]... -o FILE",
    .summary = "Draw a flame graph as one HTML page, or as SVG if FILE ends in .svg",
    .details = SOURCE_HELP,
    .options = {stack_option_specs, selection_option_specs, flamegraph_options, base_option_specs,
                verdict_options, target_option_specs, symbol_option_specs},
    .run = run_flamegraph,
};
