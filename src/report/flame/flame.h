// Draws a call tree as a flame graph. The caller checks `out` for errors.
#pragma once

#include "report/flame/changes.h"
#include "report/flame/timeline.h"

#include <stdio.h>

struct flame_graph {
    const struct frame_tree *tree;   // with DETAIL_EVERYTHING
    const struct timeline *timeline; // of the same costs; only the page needs it
    const struct selection *selection;
    const struct flame_changes *changes; // NULL unless the graph compares
    const char *title, *subtitle;
    bool is_inverted, by_line;
};

// One page that holds the whole tree, and draws any view of it.
void flame_write_html(const struct flame_graph *graph, FILE *out);
// A picture of one view, without the frames that are too narrow to see.
void flame_write_svg(const struct flame_graph *graph, FILE *out);
