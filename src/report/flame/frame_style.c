#include "report/flame/frame_style.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>

struct named_frame {
    const char *name, *dso, *file;
    uint32_t line, frame;
    bool is_group;
};

static int compare_named_frames(const void *left, const void *right)
{
    const struct named_frame *a = left, *b = right;
    int order = a->name == b->name ? 0 : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->dso, b->dso);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : COMPARE(a->line, b->line);
    return order ? order : COMPARE(a->is_group, b->is_group);
}

// Builds differ in their folders and often in their binaries' names, so those do not count.
uint32_t *frame_box_keys(const struct flame_graph *graph, bool by_line)
{
    const struct frame_tree *tree = graph->tree;
    bool compares = graph->selection->request->compares;
    VECTOR(struct named_frame) named = {0};
    vector_each (frame, &tree->frames) {
        bool has_file = by_line && frame->file;
        vector_push(
            &named,
            (struct named_frame){
                .name = interner_text(&tree->texts, frame->name),
                .dso = frame->dso && !compares ? interner_text(&tree->texts, frame->dso) : "",
                .file = has_file ? path_last_part(interner_text(&tree->texts, frame->file)) : "",
                .line = has_file ? frame->line : 0,
                .frame = (uint32_t)named.count,
                .is_group = frame->kind == FRAME_GROUP,
            });
    }
    vector_sort(&named, compare_named_frames);
    uint32_t *keys = xcalloc(named.count, sizeof *keys), key = 0;
    vector_each (item, &named) {
        key += item == named.items || compare_named_frames(item - 1, item) != 0;
        keys[item->frame] = key;
    }
    vector_deinit(&named);
    return keys;
}

static uint32_t color_from_hsl(double hue, double saturation, double lightness)
{
    double reach = saturation * fmin(lightness, 1 - lightness);
    uint32_t color = 0;
    for (int offset = 12; offset > 0; offset -= 4) {
        double phase = fmod(offset + hue / 30, 12);
        double channel = lightness - reach * fmax(-1, fmin(1, fmin(phase - 3, 9 - phase)));
        color = color << 8 | (uint32_t)lround(channel * 255);
    }
    return color;
}

// Red for a regression and blue for an improvement, and the larger the deeper.
static uint32_t change_color(const struct function_change *change)
{
    if (!change || !change->direction)
        return color_from_hsl(215, 0.08, 0.88);
    double ratio = 1 + change->change_pct / 100; // doubling is as large as halving
    double size = isnan(ratio) ? 1 : 1 - fmin(ratio, 1 / ratio);
    return color_from_hsl(change->direction > 0 ? 4 : 215, 0.85, 0.86 - 0.24 * sqrt(size));
}

uint32_t frame_color(const struct flame_graph *graph, uint32_t frame)
{
    if (graph->changes)
        return change_color(flame_change_of(graph->changes, frame));
    const struct frame_tree *tree = graph->tree;
    const struct tree_frame *styled = &tree->frames.items[frame];
    uint64_t hash = 0;
    for (const char *at = interner_text(&tree->texts, styled->name); *at; at++)
        hash = hash_pair(hash, (uint8_t)*at);
    double shade = (double)(hash & 0xff) / 0xff, glow = (double)(hash >> 8 & 0xff) / 0xff;
    double lightness = (styled->is_inlined ? 0.83 : 0.63) + 0.05 * glow;
    if (styled->kind == FRAME_USER)
        return color_from_hsl(12 + 34 * shade, 0.9, lightness);
    if (styled->kind == FRAME_JIT)
        return color_from_hsl(75 + 35 * shade, 0.55, lightness);
    if (styled->kind == FRAME_KERNEL)
        return color_from_hsl(175 + 25 * shade, 0.5, lightness);
    return styled->kind == FRAME_UNNAMED ? color_from_hsl(30, 0.08, 0.74 + 0.06 * glow)
                                         : color_from_hsl(225, 0.22, 0.86);
}

uint32_t frame_name_last_part(const char *name)
{
    uint32_t last_part = 0, count = 0;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        bool is_after_separator = at > name && (strchr("./", at[-1]) ||
                                                (at > name + 1 && at[-1] == ':' && at[-2] == ':'));
        if (!depth && is_after_separator && (isalpha((unsigned char)*at) || strchr("_~", *at)))
            last_part = count;
        depth += strchr("<([{", *at) != NULL;
        depth -= strchr(")]}", *at) || (*at == '>' && (at == name || at[-1] != '-'));
        count += (*at & 0xc0) != 0x80;
    }
    return last_part;
}
