#include "base/embed.h"
#include "base/text.h"
#include "report/flame/frame_style.h"
#include "report/flame/layout.h"

#include <inttypes.h>

EMBED_TEXT(picture_script, "src/report/flame/picture.js");

// picture.js relies on these too.
enum {
    WIDTH = 1200,
    MARGIN = 10,
    ROW_HEIGHT = 18,
    TEXT_INSET = 4,
    HEAD_HEIGHT = 52,
    FOOT_HEIGHT = 28,
};
static const double character_width = 7.25, least_share = 0.0002;

struct picture {
    const struct flame_graph *graph;
    struct flame_layout layout;
    struct buffer xml, text;
};

// Appends the picture's `text`, cut to `room` characters, and empties it.
static void flush_text(struct picture *picture, size_t room)
{
    SCOPED(buffer_deinit) struct buffer printable = {0};
    text_append_printable(&printable, picture->text.bytes, picture->text.size);
    picture->text.size = 0;
    size_t count = 0;
    for (const char *at = buffer_text(&printable); *at; at++) {
        if ((*at & 0xc0) != 0x80 && ++count == room && at[1]) {
            buffer_append_text(&picture->xml, "…");
            return;
        }
        if (text_starts_with(at, "\uffff") ||
            text_starts_with(at, "\ufffe")) { // not allowed in XML
            buffer_append_text(&picture->xml, "\ufffd");
            at += 2;
        } else if (strchr("<>&", *at)) {
            buffer_printf(&picture->xml, "&#%d;", *at);
        } else {
            buffer_append_char(&picture->xml, *at);
        }
    }
}

static double share_of(const struct picture *picture, const struct flame_box *box, enum side side)
{
    uint64_t whole = picture->layout.boxes.items[0].total[side].period;
    return whole ? (double)box->total[side].period / (double)whole : 0;
}

static void append_tooltip(struct picture *picture, const struct flame_box *box)
{
    const struct frame_tree *tree = picture->graph->tree;
    const struct tree_frame *frame = &tree->frames.items[box->frame];
    const struct selection *selection = picture->graph->selection;
    frame_tree_append_label(tree, box->frame, picture->graph->by_line, &picture->text);
    flush_text(picture, SIZE_MAX);
    for (enum side side = 0; side < SIDE_COUNT && selection->counts[side]; side++) {
        buffer_append_text(&picture->xml, side == SIDE_BASE ? "\nbase: " : "\n");
        buffer_printf(&picture->text, "%.2f%%, %" PRIu64 " %s in %" PRIu64 " samples",
                      100 * share_of(picture, box, side), box->total[side].period, selection->unit,
                      box->total[side].samples);
        flush_text(picture, SIZE_MAX);
    }
    const struct flame_changes *changes = picture->graph->changes;
    const struct function_change *change = changes ? flame_change_of(changes, box->frame) : NULL;
    if (change) {
        buffer_append_char(&picture->xml, '\n');
        flame_change_describe(changes, change, &picture->xml);
    }
    if (frame->file)
        buffer_printf(&picture->text, "%s:%u ", interner_text(&tree->texts, frame->file),
                      frame->line);
    if (frame->dso)
        buffer_printf(&picture->text, "%sin %s", frame->is_inlined ? "inlined " : "",
                      interner_text(&tree->texts, frame->dso));
    if (picture->text.size)
        buffer_append_char(&picture->xml, '\n');
    flush_text(picture, SIZE_MAX);
}

static void append_box(struct picture *picture, const struct flame_box *box)
{
    const struct flame_graph *graph = picture->graph;
    uint64_t whole = picture->layout.boxes.items[0].total[SIDE_CHOSEN].period;
    double scale = (WIDTH - 2.0 * MARGIN) / (double)MAX_OF(whole, 1);
    double x = MARGIN + (double)box->start * scale;
    double width = (double)box->total[SIDE_CHOSEN].period * scale;
    uint32_t row = graph->is_inverted ? box->depth : picture->layout.row_count - 1 - box->depth;
    uint32_t y = HEAD_HEIGHT + row * ROW_HEIGHT;
    buffer_append_text(&picture->xml, graph->tree->frames.items[box->frame].is_inlined
                                          ? "<g class=\"inlined\"><title>"
                                          : "<g><title>");
    append_tooltip(picture, box);
    buffer_printf(&picture->xml,
                  "</title><rect x=\"%.3f\" y=\"%u\" width=\"%.3f\" height=\"%d\" rx=\"2\""
                  " fill=\"#%06x\"/><text x=\"%.1f\" y=\"%u\">",
                  x, y, width, ROW_HEIGHT - 1, frame_color(graph, box->frame), x + TEXT_INSET,
                  y + 13);
    double room = (width - TEXT_INSET) / character_width;
    if (room >= 3) {
        frame_tree_append_label(graph->tree, box->frame, graph->by_line, &picture->text);
        flush_text(picture, (size_t)room);
    }
    buffer_append_text(&picture->xml, "</text></g>\n");
}

static void append_caption(struct picture *picture, const char *id, uint32_t y, const char *text)
{
    buffer_printf(&picture->xml, "<text id=\"%s\" x=\"%d\" y=\"%u\">", id, MARGIN, y);
    buffer_append_text(&picture->text, text);
    flush_text(picture, SIZE_MAX);
    buffer_append_text(&picture->xml, "</text>\n");
}

void flame_write_svg(const struct flame_graph *graph, FILE *out)
{
    struct picture picture = {.graph = graph};
    flame_layout_init(&picture.layout, graph, least_share);
    uint32_t height = HEAD_HEIGHT + picture.layout.row_count * ROW_HEIGHT + FOOT_HEIGHT;
    buffer_printf(&picture.xml,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\""
                  " viewBox=\"0 0 %d %u\">\n<style>\n"
                  "text { font: 12px sans-serif; fill: #59616e }\n"
                  "#title { font-size: 17px; font-weight: bold; fill: #1d2129 }\n"
                  "#search, #boxes { cursor: pointer }\n"
                  "#boxes text { font-family: monospace; fill: #1d2129 }\n"
                  "#boxes rect { stroke: #fff; stroke-width: 0.3 }\n"
                  "#boxes .inlined text { font-style: italic }\n"
                  "#boxes .found rect { fill: #c993f5 }\n"
                  "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                  WIDTH, height, WIDTH, height);
    append_caption(&picture, "title", 24, graph->title);
    append_caption(&picture, "subtitle", 42, graph->subtitle);
    append_caption(
        &picture, "legend", height - 10,
        graph->selection->request->compares
            ? "Red: regression. Blue: improvement. Grey: no clear change. Italic: inlined."
            : "Warm: user code. Teal: kernel. Grey: unnamed. Pale italic: inlined.");
    buffer_printf(&picture.xml,
                  "<text id=\"search\" x=\"%d\" y=\"24\" text-anchor=\"end\"/>\n<g id=\"boxes\">\n",
                  WIDTH - MARGIN);
    vector_each (box, &picture.layout.boxes) {
        append_box(&picture, box);
        fwrite(picture.xml.bytes, 1, picture.xml.size, out);
        picture.xml.size = 0;
    }
    fprintf(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", picture_script);
    flame_layout_deinit(&picture.layout);
    buffer_deinit(&picture.xml);
    buffer_deinit(&picture.text);
}
