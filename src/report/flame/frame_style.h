// Which frames share a box, and how a box looks.
#pragma once

#include "report/flame/flame.h"

// A number for each frame, from 1, that sorts by name. Neighbours with one number share a box. The
// caller frees the array.
uint32_t *frame_box_keys(const struct flame_graph *graph, bool by_line);

// As 0xRRGGBB. A function has the same colour in every graph, unless the graph compares.
uint32_t frame_color(const struct flame_graph *graph, uint32_t frame);

// How many characters come before the last part of a qualified name. Such names start alike, so a
// narrow box drops those first.
uint32_t frame_name_last_part(const char *name);
