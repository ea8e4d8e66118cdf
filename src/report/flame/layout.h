// Places the boxes of one view. Only boxes that are wide enough are ever built, so an inverted view
// does not cost the sum of all stacks' depths in memory.
#pragma once

#include "report/flame/flame.h"

struct flame_box {
    uint64_t start; // in periods from the left edge
    struct cost total[SIDE_COUNT];
    uint32_t depth;
    uint32_t frame; // the costliest of the frames that share the box
};

// The widest boxes come first, and a box before its children. So the first is the root's.
struct flame_layout {
    VECTOR(struct flame_box) boxes;
    uint32_t row_count;
    bool is_too_deep; // boxes that are wide enough lie beyond the last row
};

void flame_layout_init(struct flame_layout *layout, const struct flame_graph *graph,
                       double least_share, uint32_t most_rows);
void flame_layout_deinit(struct flame_layout *layout);
