// The page gets the tree as JSON, in the shape that the top of tree.js describes.
#include "base/embed.h"
#include "base/text.h"
#include "report/flame/frame_style.h"

#include <math.h>

EMBED_TEXT(page_markup, "src/report/flame/page.html");
EMBED_TEXT(tree_script, "src/report/flame/tree.js");
EMBED_TEXT(page_script, "src/report/flame/page.js");

static void append_field(struct buffer *json, const char *name, const char *text)
{
    buffer_printf(json, "\"%s\":", name);
    text_append_json(json, text, strlen(text));
    buffer_append_char(json, ',');
}

static void append_number(struct buffer *json, uint64_t number)
{
    buffer_append_integer(json, (int64_t)number);
    buffer_append_char(json, ',');
}

// The list must end in a comma.
static void end_list(struct buffer *json, FILE *out)
{
    json->bytes[json->size - 1] = ']';
    fwrite(json->bytes, 1, json->size, out);
    json->size = 0;
}

// Only the texts that frames use go into the page, so it tells nothing of unselected samples.
static void write_frames(const struct flame_graph *graph, struct buffer *json, FILE *out)
{
    const struct frame_tree *tree = graph->tree;
    uint32_t *function_keys = frame_box_keys(graph, false),
             *line_keys = frame_box_keys(graph, true);
    SCOPED(interner_deinit) struct interner used = {0};
    buffer_append_text(json, "\"frames\":[");
    for (uint32_t id = 0; id < tree->frames.count; id++) {
        const struct tree_frame *frame = &tree->frames.items[id];
        append_number(json, intern_text(&used, interner_text(&tree->texts, frame->name)));
        append_number(json, intern_text(&used, interner_text(&tree->texts, frame->dso)));
        append_number(json, intern_text(&used, interner_text(&tree->texts, frame->file)));
        append_number(json, frame->line);
        append_number(json, frame->kind == FRAME_KERNEL);
        append_number(json, frame->is_inlined);
        append_number(json, frame_color(graph, id));
        append_number(json, function_keys[id]);
        append_number(json, line_keys[id]);
        append_number(json, graph->changes ? graph->changes->row_of_frame[id] : 0);
    }
    end_list(json, out);
    buffer_append_text(json, ",\n\"texts\":[\"\",");
    vector_each (text, &used.strings) {
        text_append_json(json, text->bytes, text->size);
        buffer_append_char(json, ',');
    }
    end_list(json, out);
    free(function_keys);
    free(line_keys);
}

static void append_change(const struct flame_changes *changes, const struct function_change *change,
                          struct buffer *json)
{
    SCOPED(buffer_deinit) struct buffer summary = {0};
    flame_change_describe(changes, change, &summary);
    buffer_append_char(json, '{');
    append_field(json, "name", change->function ? change->function : "");
    append_field(json, "dso", change->dso ? change->dso : "");
    append_field(json, "verdict", change->verdict);
    append_field(json, "summary", buffer_text(&summary));
    if (!isnan(change->change_pct))
        buffer_printf(json, "\"changePct\":%.1f,", change->change_pct);
    buffer_printf(json, "\"direction\":%d,\"sharePct\":[%.2f,%.2f],\"period\":[%.0f,%.0f]},",
                  change->direction, change->share_pct[SIDE_CHOSEN], change->share_pct[SIDE_BASE],
                  change->period[SIDE_CHOSEN], change->period[SIDE_BASE]);
}

static void write_changes(const struct flame_changes *changes, struct buffer *json, FILE *out)
{
    buffer_append_text(json, ",\n\"changes\":[null,");
    if (changes)
        vector_each (change, &changes->rows)
            append_change(changes, change, json);
    end_list(json, out);
}

static void write_nodes(const struct flame_graph *graph, struct buffer *json, FILE *out)
{
    enum side side_count = graph->selection->request->compares ? SIDE_COUNT : SIDE_BASE;
    buffer_append_text(json, ",\n\"nodes\":[");
    for (uint32_t id = 0; id < graph->tree->nodes.count; id++) {
        const struct tree_node *node = &graph->tree->nodes.items[id];
        append_number(json, id - node->parent);
        append_number(json, node->frame);
        for (enum side side = 0; side < side_count; side++) {
            append_number(json, node->self[side].samples);
            append_number(json, node->self[side].period);
        }
    }
    end_list(json, out);
}

void flame_write_html(const struct flame_graph *graph, FILE *out)
{
    const struct selection *selection = graph->selection;
    SCOPED(buffer_deinit) struct buffer json = {0};
    fprintf(out, "%s<script id=\"data\" type=\"application/json\">{", page_markup);
    append_field(&json, "title", graph->title);
    append_field(&json, "subtitle", graph->subtitle);
    append_field(&json, "unit", selection->unit);
    buffer_printf(&json, "\"inverted\":%d,\"byLine\":%d,\"profileCounts\":[%zu,%zu],\n",
                  graph->is_inverted, graph->by_line, selection->counts[SIDE_CHOSEN],
                  selection->counts[SIDE_BASE]);
    write_frames(graph, &json, out);
    write_changes(graph->changes, &json, out);
    write_nodes(graph, &json, out);
    fprintf(out, "}</script>\n<script>\n%s\n%s</script>\n", tree_script, page_script);
}
