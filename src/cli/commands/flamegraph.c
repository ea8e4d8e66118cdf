#include "cli/commands/commands.h"
#include "cli/options/selection_options.h"
#include "cli/options/target_options.h"
#include "report/flame/flame.h"

#include <inttypes.h>
#include <strings.h>

static const struct option_spec flamegraph_options[] = {
    {"inverted", 0, NULL, "start from the innermost frames, and go on to their callers"},
    {"title", 0, "TEXT", "the heading"},
    {"diff", 0, NULL, "colour what changed since the profile before; --base names another"},
    {0},
};

static struct error *write_graph(const struct stack_report *report, struct stack_source *source,
                                 FILE *out)
{
    SCOPED(frame_tree_deinit) struct frame_tree tree;
    TRY(frame_tree_build(&tree, source, DETAIL_EVERYTHING));
    SCOPED(buffer_deinit) struct buffer subtitle = {0};
    buffer_printf(&subtitle, "%" PRIu64 " samples of %s%s%s", source->sample_count,
                  source->selection.description.bytes, source->condition ? " where " : "",
                  source->condition ? source->condition : "");
    const char *title = arguments_value(report->arguments, "title");
    const char *usual_title = report->request.compares ? "Differential flame graph" : "Flame graph";
    struct flame_graph graph = {
        .tree = &tree,
        .selection = &source->selection,
        .title = title ? title : usual_title,
        .subtitle = buffer_text(&subtitle),
        .is_inverted = arguments_has(report->arguments, "inverted"),
        .by_line = report->by_line,
    };
    const char *ending = strrchr(arguments_value(report->arguments, "output"), '.');
    if (ending && strcasecmp(ending, ".svg") == 0)
        flame_write_svg(&graph, out);
    else
        flame_write_html(&graph, out);
    return NULL;
}

static enum exit_status run_flamegraph(const struct arguments *arguments)
{
    if (!arguments_has(arguments, "output"))
        return exit_with_usage(arguments, error_new("give -o FILE.html or -o FILE.svg"));
    return stack_report_run(&(struct stack_report){.arguments = arguments, .write = write_graph});
}

const struct command flamegraph_command = {
    .name = "flamegraph",
    .usage = "TARGET [OPTION]... -o FILE",
    .summary = "Draw a flame graph as one HTML page, or as SVG if FILE ends in .svg",
    .options = {stack_option_specs, selection_option_specs, flamegraph_options, base_option_specs,
                target_option_specs},
    .run = run_flamegraph,
};
