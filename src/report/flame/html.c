// The page gets its data as JSON, which web/data.js reads in the same order.
#include "report/flame/base64.h"
#include "report/flame/frame_style.h"
#include "report/json_writer.h"

#include <math.h>

static const char page_markup[] =
#include "generated/flame_page.inc"
    ;

// Most cells hold one sample of the usual period. Such a cell is written as just one number: its
// distance from the cell before.
enum cell_form {
    CELL_ONE_USUAL,
    CELL_ALL_USUAL,
    CELL_ANY,
    CELL_WAIT,
    CELL_FORM_COUNT,
};

// Only the texts that frames use go into the page, so it tells nothing of unselected samples.
static void append_frames(const struct flame_graph *graph, struct buffer *json)
{
    const struct frame_tree *tree = graph->tree;
    uint32_t *function_keys = frame_box_keys(graph, false),
             *line_keys = frame_box_keys(graph, true);
    SCOPED(interner_deinit) struct interner used = {0};
    json_integer(json, "frameCount", (int64_t)tree->frames.count);
    json_open(json, "frames", '"');
    for (uint32_t id = 0; id < tree->frames.count; id++) {
        const struct tree_frame *frame = &tree->frames.items[id];
        const char *name = interner_text(&tree->texts, frame->name);
        append_vlq(json, intern_text(&used, name));
        append_vlq(json, intern_text(&used, interner_text(&tree->texts, frame->dso)));
        append_vlq(json, intern_text(&used, interner_text(&tree->texts, frame->file)));
        append_vlq(json, frame->line);
        append_vlq(json, frame_name_last_part(name));
        append_vlq(json, frame->kind);
        append_vlq(json, frame->is_inlined);
        append_vlq(json, frame_color(graph, id));
        append_vlq(json, function_keys[id]);
        append_vlq(json, line_keys[id]);
        append_vlq(json, graph->changes ? graph->changes->row_of_frame[id] : 0);
    }
    json_close(json, '"');
    json_open(json, "texts", '[');
    json_text(json, NULL, "");
    vector_each (text, &used.strings)
        json_text(json, NULL, text->bytes);
    json_close(json, ']');
    free(function_keys);
    free(line_keys);
}

struct numbering {
    struct buffer *json;
    uint32_t *numbers; // by node
    uint32_t count;
};

static void append_node(void *context, uint32_t id, struct call_node node)
{
    struct numbering *numbering = context;
    numbering->numbers[id] = ++numbering->count;
    append_vlq(numbering->json, numbering->count - numbering->numbers[node.parent_id]);
    append_vlq(numbering->json, node.location_id);
}

// The page gets the nodes depth first, so that its walks of the tree go straight through memory.
// Returns the number that each node has there, in an array that the caller frees.
static uint32_t *append_nodes(const struct frame_tree *tree, struct buffer *json)
{
    struct numbering numbering = {json, xcalloc(tree->nodes.count, sizeof(uint32_t)), 0};
    json_integer(json, "nodeCount", (int64_t)tree->nodes.count);
    json_open(json, "nodes", '"');
    frame_tree_walk(tree, append_node, NULL, &numbering);
    json_close(json, '"');
    return numbering.numbers;
}

static void append_change(const struct flame_changes *changes, const struct function_change *change,
                          struct buffer *json)
{
    SCOPED(buffer_deinit) struct buffer summary = {0};
    flame_change_describe(changes, change, &summary);
    json_open(json, NULL, '{');
    json_text(json, "name", change->function);
    json_text(json, "summary", buffer_text(&summary));
    json_integer(json, "direction", change->direction);
    if (!isnan(change->change_pct))
        buffer_printf(json, "\"changePct\":%.1f,", change->change_pct);
    buffer_printf(json, "\"period\":[%.0f,%.0f]},", change->period[SIDE_CHOSEN],
                  change->period[SIDE_BASE]);
}

static void append_changes(const struct flame_changes *changes, struct buffer *json)
{
    json_open(json, "changes", '[');
    json_text(json, NULL, NULL);
    if (changes)
        vector_each (change, &changes->rows)
            append_change(changes, change, json);
    json_close(json, ']');
}

static void append_cell(const struct timeline_cell *cell, uint64_t steps, uint64_t step_ns,
                        uint64_t usual_period, struct buffer *json)
{
    struct cost cost = cell->cost;
    enum cell_form form = cell->is_wait                                ? CELL_WAIT
                          : cost.period != cost.samples * usual_period ? CELL_ANY
                          : cost.samples == 1                          ? CELL_ONE_USUAL
                                                                       : CELL_ALL_USUAL;
    append_vlq(json, steps * CELL_FORM_COUNT + form);
    if (form != CELL_ONE_USUAL)
        append_vlq(json, form == CELL_WAIT ? cell->time_ns % step_ns : cost.samples);
    if (form >= CELL_ANY)
        append_vlq(json, cost.period);
}

// A cell tells how many steps it is after the one before. Costs without a time come after the last.
static void append_series(const struct timeline *timeline, const uint32_t *node_numbers,
                          struct buffer *json)
{
    const struct timeline_cell *cell = timeline->cells.items;
    uint64_t usual_period = cell->cost.period / MAX_OF(cell->cost.samples, 1);
    json_integer(json, "usualPeriod", (int64_t)usual_period);
    json_integer(json, "seriesCount", (int64_t)timeline->series.count);
    json_integer(json, "cellCount", (int64_t)timeline->cells.count);
    json_open(json, "series", '"');
    vector_each (series, &timeline->series) {
        append_vlq(json, (uint64_t)series->thread * SIDE_COUNT + series->side);
        append_vlq(json, node_numbers[series->node]);
        append_vlq(json, series->cell_count);
        for (uint64_t left = series->cell_count, last = 0; left--; cell++) {
            uint64_t step = cell->time_ns == TIMELINE_NO_TIME
                                ? timeline->step_count
                                : cell->time_ns / timeline->step_ns - timeline->first_step;
            append_cell(cell, step - last, timeline->step_ns, usual_period, json);
            last = step;
        }
    }
    json_close(json, '"');
}

static void append_timeline(const struct timeline *timeline, const uint32_t *node_numbers,
                            struct buffer *json)
{
    json_integer(json, "stepNs", (int64_t)timeline->step_ns);
    json_integer(json, "firstStep", (int64_t)timeline->first_step);
    json_integer(json, "stepCount", (int64_t)timeline->step_count);
    json_open(json, "threads", '[');
    vector_each (thread, &timeline->threads) {
        json_open(json, NULL, '{');
        if (thread->tid != SQL_NULL)
            json_integer(json, "tid", thread->tid);
        json_open(json, "names", '[');
        for (size_t i = 0; i < TIMELINE_NAME_COUNT && thread->names[i]; i++)
            json_text(json, NULL, thread->names[i]);
        if (thread->has_more_names)
            json_text(json, NULL, "…");
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
    append_series(timeline, node_numbers, json);
}

void flame_write_html(const struct flame_graph *graph, FILE *out)
{
    const struct selection *selection = graph->selection;
    SCOPED(buffer_deinit) struct buffer json = {0};
    json_open(&json, NULL, '{');
    json_text(&json, "title", graph->title);
    json_text(&json, "subtitle", graph->subtitle);
    json_text(&json, "unit", selection->unit);
    json_integer(&json, "inverted", graph->is_inverted);
    json_integer(&json, "byLine", graph->by_line);
    json_integer(&json, "compares", selection->request->compares);
    json_integer(&json, "profileCount", (int64_t)selection->counts[SIDE_CHOSEN]);
    json_open(&json, "runCounts", '[');
    for (enum side side = 0; side < SIDE_COUNT; side++)
        json_integer(&json, NULL, flame_run_count(selection, side));
    json_close(&json, ']');
    append_frames(graph, &json);
    append_changes(graph->changes, &json);
    uint32_t *node_numbers = append_nodes(graph->tree, &json);
    append_timeline(graph->timeline, node_numbers, &json);
    free(node_numbers);
    json_end(&json);
    fprintf(out, "%s<script id=\"data\" type=\"application/json\">", page_markup);
    fwrite(json.bytes, 1, json.size, out);
    fputs("</script>\n", out);
}
