#include "base/text.h"
#include "report/flame/frame_style.h"
#include "report/flame/layout.h"
#include "report/flame/search_index.h"

#include <inttypes.h>

static const char picture_script[] =
#include "generated/flame_picture.inc"
    ;

// web/picture.js repeats the width, margin, inset and `character_width`.
enum {
    WIDTH = 1200,
    MARGIN = 10,
    ROW_HEIGHT = 18,
    TEXT_INSET = 4,
    LEAST_ROOM_FOR_MARK = 8,
    CAPTION_HEIGHT = 16,
    CAPTION_CHARACTERS = 170,
    TOOLTIP_CHARACTERS = 500,
    MOST_ROWS = 400,
    MOST_BYTES = 1900000,
    LEAST_BOX_BYTES = 400000, // however large the search index is
};
static const double character_width = 7.25, least_share = 0.0002;

struct picture {
    const struct flame_graph *graph;
    struct flame_layout layout;
    uint32_t *labels; // of the search index, by frame
    struct buffer xml, text;
};

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static void append_escaped(struct buffer *xml, const char *text, size_t skipped, size_t room)
{
    size_t count = 0;
    for (const char *at = text; *at; at++) {
        count += starts_character(*at);
        if (count <= skipped)
            continue;
        if (count > skipped + room)
            return;
        if (text_starts_with(at, "\uffff") ||
            text_starts_with(at, "\ufffe")) { // not allowed in XML
            buffer_append_text(xml, "\ufffd");
            at += 2;
        } else if (strchr("<>&", *at)) {
            buffer_printf(xml, "&#%d;", *at);
        } else {
            buffer_append_char(xml, *at);
        }
    }
}

// Appends the picture's `text` in at most `room` characters, and empties it. Up to `last_part` of
// them are dropped from its start before its end is cut, as in web/labels.js.
static void flush_text(struct picture *picture, size_t last_part, size_t room)
{
    SCOPED(buffer_deinit) struct buffer printable = {0};
    text_append_printable(&printable, picture->text.bytes, picture->text.size);
    picture->text.size = 0;
    size_t length = 0;
    for (size_t i = 0; i < printable.size; i++)
        length += starts_character(printable.bytes[i]);
    bool loses_start = length > room && last_part > 1;
    bool has_mark = loses_start && room >= LEAST_ROOM_FOR_MARK;
    size_t skipped = loses_start ? MIN_OF(last_part, length - room + has_mark) : 0;
    buffer_append_text(&picture->xml, has_mark ? "…" : "");
    room -= has_mark;
    bool is_cut = length - skipped > room;
    append_escaped(&picture->xml, buffer_text(&printable), skipped, room - is_cut);
    buffer_append_text(&picture->xml, is_cut ? "…" : "");
}

// In the words of the page's tooltip.
static void append_cost(struct picture *picture, const struct flame_box *box, enum side side)
{
    const struct flame_graph *graph = picture->graph;
    const char *name = side == SIDE_BASE                  ? "Base"
                       : graph->is_inverted && box->depth ? "Self"
                                                          : "Total";
    uint64_t whole = picture->layout.boxes.items[0].total[side].period;
    double period = (double)box->total[side].period;
    buffer_printf(&picture->text, "%s %.2f%% · ", name, whole ? 100 * period / (double)whole : 0);

    int64_t runs = flame_run_count(graph->selection, side);
    period /= (double)runs;
    if (text_equal(graph->selection->unit, "nanoseconds")) {
        static const char *const units[] = {"ns", "µs", "ms", "s"};
        size_t unit = 0;
        for (; period >= 1000 && unit + 1 < COUNT_OF(units); unit++)
            period /= 1000;
        buffer_printf(&picture->text, "%.2f %s", period, units[unit]);
    } else {
        buffer_printf(&picture->text, "%.0f %s", period, graph->selection->unit);
    }
    buffer_printf(&picture->text, "%s · %" PRIu64 " sample%s", runs > 1 ? " a run" : "",
                  box->total[side].samples, box->total[side].samples == 1 ? "" : "s");
}

static void flush_line(struct picture *picture)
{
    buffer_append_text(&picture->xml, picture->text.size ? "\n" : "");
    flush_text(picture, 0, TOOLTIP_CHARACTERS);
}

static void append_tooltip(struct picture *picture, const struct flame_box *box, size_t last_part)
{
    const struct frame_tree *tree = picture->graph->tree;
    const struct tree_frame *frame = &tree->frames.items[box->frame];
    frame_tree_append_label(tree, box->frame, picture->graph->by_line, &picture->text);
    flush_text(picture, last_part, TOOLTIP_CHARACTERS);
    for (enum side side = 0; side < SIDE_COUNT && picture->graph->selection->counts[side]; side++) {
        append_cost(picture, box, side);
        flush_line(picture);
    }
    const struct flame_changes *changes = picture->graph->changes;
    const struct function_change *change = changes ? flame_change_of(changes, box->frame) : NULL;
    if (change)
        flame_change_describe(changes, change, &picture->text);
    flush_line(picture);
    if (frame->file)
        buffer_printf(&picture->text, "%s:%u ", interner_text(&tree->texts, frame->file),
                      frame->line);
    if (frame->dso)
        buffer_printf(&picture->text, "%sin %s", frame->is_inlined ? "inlined " : "",
                      interner_text(&tree->texts, frame->dso));
    flush_line(picture);
}

static void append_box(struct picture *picture, const struct flame_box *box, uint32_t y)
{
    const struct flame_graph *graph = picture->graph;
    const struct tree_frame *frame = &graph->tree->frames.items[box->frame];
    uint64_t whole = picture->layout.boxes.items[0].total[SIDE_CHOSEN].period;
    double scale = (WIDTH - 2.0 * MARGIN) / (double)MAX_OF(whole, 1);
    double x = MARGIN + (double)box->start * scale;
    double width = (double)box->total[SIDE_CHOSEN].period * scale;
    uint32_t last_part = frame_name_last_part(interner_text(&graph->tree->texts, frame->name));
    buffer_printf(&picture->xml, "<g data-name=\"%u %u\"%s><title>", picture->labels[box->frame],
                  last_part, frame->is_inlined ? " class=\"inlined\"" : "");
    append_tooltip(picture, box, last_part);
    buffer_printf(&picture->xml,
                  "</title><rect x=\"%.3f\" y=\"%u\" width=\"%.3f\" height=\"%d\" fill=\"#%06x\"/>",
                  x, y, width, ROW_HEIGHT - 1, frame_color(graph, box->frame));
    double room = (width - TEXT_INSET) / character_width;
    if (room >= 3) {
        buffer_printf(&picture->xml, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_INSET, y + 13);
        frame_tree_append_label(graph->tree, box->frame, graph->by_line, &picture->text);
        flush_text(picture, last_part, (size_t)room);
        buffer_append_text(&picture->xml, "</text>");
    }
    buffer_append_text(&picture->xml, "</g>\n");
}

// Keeps the widest boxes that fit. Returns the share of the widest that does not, or else 0.
static double fit_boxes(struct picture *picture, size_t bytes)
{
    enum {
        WIDEST_Y = 9999
    };
    struct flame_layout *layout = &picture->layout;
    const struct flame_box *boxes = layout->boxes.items;
    size_t count = 0, all = layout->boxes.count;
    for (layout->row_count = 1; count < all; count++) {
        append_box(picture, &boxes[count], WIDEST_Y);
        if (picture->xml.size > bytes)
            break;
        layout->row_count = MAX_OF(layout->row_count, boxes[count].depth + 1);
    }
    picture->xml.size = 0;
    layout->boxes.count = count;
    return count < all ? (double)boxes[count].total[SIDE_CHOSEN].period /
                             (double)boxes[0].total[SIDE_CHOSEN].period
                       : 0;
}

// Breaks the text into lines at blanks, and returns the height after them.
static uint32_t append_caption(struct picture *picture, uint32_t y, const char *text)
{
    while (*text) {
        const char *end = strchrnul(text + strnlen(text, CAPTION_CHARACTERS - 20), ' ');
        buffer_printf(&picture->xml, "<text x=\"%d\" y=\"%u\">", MARGIN, y += CAPTION_HEIGHT);
        buffer_append(&picture->text, text, (size_t)(end - text));
        flush_text(picture, 0, CAPTION_CHARACTERS);
        buffer_append_text(&picture->xml, "</text>\n");
        text = end + (*end != 0);
    }
    return y;
}

// Returns its height.
static uint32_t append_head(struct picture *picture, double dropped_share)
{
    const struct flame_graph *graph = picture->graph;
    buffer_printf(&picture->xml, "<text id=\"title\" x=\"%d\" y=\"24\">", MARGIN);
    buffer_append_text(&picture->text, graph->title);
    flush_text(picture, 0, CAPTION_CHARACTERS / 2);
    buffer_append_text(&picture->xml, "</text>\n");
    uint32_t y = append_caption(picture, 28, graph->subtitle);

    SCOPED(buffer_deinit) struct buffer legend = {0};
    buffer_printf(&legend, "%s Italic: inlined. Left out: boxes up to %.2g%%",
                  graph->changes ? "Red: regression. Blue: improvement. Grey: no clear change."
                                 : "Warm: user code. Green: JIT. Teal: kernel. Grey: unnamed.",
                  100 * MAX_OF(dropped_share, least_share));
    if (picture->layout.is_too_deep)
        buffer_printf(&legend, ", and rows after the first %d", MOST_ROWS);
    buffer_append_char(&legend, '.');
    // The script shows what a search found in a further line.
    return append_caption(picture, y, buffer_text(&legend)) + CAPTION_HEIGHT + 8;
}

void flame_write_svg(const struct flame_graph *graph, FILE *out)
{
    SCOPED(buffer_deinit) struct buffer index = {0};
    struct picture picture = {.graph = graph, .labels = search_index_append(&index, graph->tree)};
    flame_layout_init(&picture.layout, graph, least_share, MOST_ROWS);
    size_t room = MOST_BYTES - MIN_OF(index.size, (size_t)MOST_BYTES - LEAST_BOX_BYTES);
    uint32_t top = append_head(&picture, fit_boxes(&picture, room));
    char *head = buffer_take(&picture.xml);
    uint32_t row_count = picture.layout.row_count, height = top + row_count * ROW_HEIGHT + MARGIN;
    buffer_printf(&picture.xml,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\""
                  " viewBox=\"0 0 %d %u\">\n<style>\n"
                  "text { font: 12px sans-serif; fill: #59616e }\n"
                  "#title { font-size: 17px; font-weight: bold; fill: #1d2129 }\n"
                  "#status { fill: #1d2129 }\n"
                  "#boxes { cursor: pointer }\n"
                  "#boxes text { font-family: monospace; fill: #1d2129 }\n"
                  "#boxes rect { rx: 2px; stroke: #fff; stroke-width: 0.3 }\n"
                  "#boxes .inlined text { font-style: italic }\n"
                  "#boxes .found rect { fill: #c993f5 }\n"
                  "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                  "<g id=\"boxes\">\n",
                  WIDTH, height, WIDTH, height);
    vector_each (box, &picture.layout.boxes) {
        uint32_t row = graph->is_inverted ? box->depth : row_count - 1 - box->depth;
        append_box(&picture, box, top + row * ROW_HEIGHT);
    }
    fprintf(out,
            "%s</g>\n<g id=\"head\"><rect width=\"100%%\" height=\"%u\" fill=\"#fff\"/>\n%s"
            "<text id=\"status\" x=\"%d\" y=\"%u\"/></g>\n"
            "<metadata id=\"index\">%s</metadata>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
            buffer_text(&picture.xml), top, head, MARGIN, top - 8, buffer_text(&index),
            picture_script);
    free(head);
    free(picture.labels);
    flame_layout_deinit(&picture.layout);
    buffer_deinit(&picture.xml);
    buffer_deinit(&picture.text);
}
